// A model's or a benchmark's text, with highlights. A long one is folded down to the parts that matter.

const escapedPattern = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const FOLD = { characters: 420, lines: 7, opening: 140, around: 70 };
const MOST_HITS = 200;

// Where the words of a search are. Text that matches only once it is normalised is found but not highlighted.
function searchHits(text, words) {
  if (!words.length) return [];
  const pattern = new RegExp(words.map(escapedPattern).join("|"), "giu");
  const found = [...text.matchAll(pattern)].slice(0, MOST_HITS);
  return found.map(({ index, 0: word }) => ({ from: index, to: index + word.length, kind: "hit" }));
}

// The text between `from` and `to`. Where two highlights overlap, the earlier one wins.
function highlighted(text, highlights, from = 0, to = text.length) {
  const pieces = [];
  let at = from;
  for (const each of highlights) {
    const [start, end] = [Math.max(each.from, at), Math.min(each.to, to)];
    if (start >= end) continue;
    pieces.push(text.slice(at, start), el("mark", { class: each.kind }, text.slice(start, end)));
    at = end;
  }
  return [...pieces, text.slice(at, to)];
}

// The opening, the first word searched for, and the answer or else the ending.
function excerpt(text, highlights, answer, firstHit) {
  const { opening, around } = FOLD;
  const near = ({ from, to }) => [from - around, Math.min(to, from + around) + around];
  const windows = [[0, opening], firstHit && near(firstHit), answer ? near(answer) : [text.length - opening, Infinity]];
  // A cut must not split a character that takes two units.
  const boundary = (at) => (/[\udc00-\udfff]/.test(text[at] ?? "") ? at + 1 : at);
  const pieces = [];
  let at = 0;
  for (const [from, to] of windows.filter(Boolean).sort((a, b) => a[0] - b[0])) {
    const [start, end] = [boundary(Math.max(from, at)), boundary(Math.min(to, text.length))];
    if (start >= end) continue;
    pieces.push(start > at && " […] ", highlighted(text, highlights, start, end));
    at = end;
  }
  return [pieces, at < text.length && " […]"];
}

// `view` has the text's `language` and the search's `words`. `span` is where the answer was read.
function quote(view, kind, text, { span, folds = true } = {}) {
  const hits = searchHits(text, view.words);
  const answer = span && { from: span[0], to: span[1] };
  const highlights = nodes(answer, hits).sort((a, b) => a.from - b.from);
  const box = el("div", { class: `text ${kind}`, lang: view.language });
  const isLong = text.length > FOLD.characters || text.split("\n").length > FOLD.lines;
  if (!(folds && isLong)) return fill(box, {}, highlighted(text, highlights));

  const toggle = button({ class: "unfold" }, () => {
    draw(toggle.ariaExpanded !== "true");
    if (box.classList.contains("folded")) toggle.scrollIntoView({ block: "nearest" });
  });
  function draw(isOpen) {
    box.replaceChildren(...nodes(isOpen ? highlighted(text, highlights) : excerpt(text, highlights, answer, hits[0])));
    box.classList.toggle("folded", !isOpen);
    toggle.ariaExpanded = isOpen;
    toggle.textContent = isOpen ? t("Show less") : t("Show all ({n} characters)", { n: count(text.length) });
  }
  draw(false);
  return [box, toggle];
}
