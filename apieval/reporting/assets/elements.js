// Building blocks. Text only ever enters the page as a text node, so no question or reply can become markup.

const byId = (id) => document.getElementById(id);
const readData = (id) => JSON.parse(byId(id).textContent);
const count = (number) => number.toLocaleString("en-US");
const distinct = (values) => [...new Set(values)];
const present = (child) => child != null && child !== false && child !== "";

// `style` goes through the style object because the page's policy forbids style attributes.
function fill(node, { style = {}, onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  if (onclick) node.addEventListener("click", onclick);
  node.append(...children.flat(Infinity).filter(present));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Fills a section, or hides it and its link if there is nothing to show.
function showSection(id, ...children) {
  const content = children.flat(Infinity).filter(present);
  byId(id)
    .querySelector(".content")
    .replaceChildren(...content);
  for (const node of document.querySelectorAll(`#${id}, nav a[href="#${id}"]`)) node.hidden = !content.length;
}

function goTo(id) {
  byId(id).scrollIntoView();
  byId(id).querySelector("h2").focus({ preventScroll: true });
}

// A run keeps its number and colour in every section.
const colour = (run) => ({ "--run": `var(--run-${(run.number - 1) % 8})` });
const badge = (run) => el("span", { class: "badge", style: colour(run) }, String(run.number));
const runName = (run) => el("span", { class: "run" }, badge(run), el("bdi", {}, run.label));
const marks = (run) => run.marks.map((mark) => el("span", { class: "tag warn" }, mark));

function formatScore(value, asPercent, digits = 2) {
  if (value == null) return "–";
  const text = asPercent ? (100 * value).toFixed(digits) : value.toFixed(digits + 1);
  return text.replace(/^-(?=[0.]+$)/, "");
}

const td = (...children) => el("td", {}, children);
const rowHead = (...children) => el("th", { scope: "row" }, children);
const detail = (...children) => el("span", { class: "detail" }, children);
const rate = (share) => (share == null ? "–" : share ? `${(100 * share).toFixed(2)}%` : "0%");
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
const uniqueBy = (things, key) => [...new Map(things.map((thing) => [key(thing), thing])).values()];

function formatInterval({ low, high }, asPercent) {
  return low == null
    ? "–"
    : `${formatScore(low, asPercent)}${low < 0 ? " to " : "–"}${formatScore(high, asPercent)}`;
}

// Round steps that cover low to high.
function roundTicks(low, high, about) {
  const rough = (high - low || Math.abs(high) || 1) / about;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: steps + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

const tickText = (tick, asPercent) => String(Number((asPercent ? 100 * tick : tick).toPrecision(10)));

function compareKeys(a, b) {
  if (Array.isArray(a)) return compareKeys(a[0], b[0]) || compareKeys(a[1], b[1]);
  return typeof a === "string" ? a.localeCompare(b, "ko", { numeric: true }) : a - b;
}

// A column has a `title`, a `cell(row)` that makes its td or th and, if it sorts, a `key(row)`.
// Each of `groups` has `rows` and perhaps a `title` or a `head` row; rows are sorted within their group.
function table(label, columns, groups, sortedBy) {
  const bodies = groups.map(() => el("tbody"));
  const line = (row) =>
    el(
      "tr",
      { class: row.kind },
      columns.map((column) => column.cell(row)),
    );
  const heads = columns.map((column) => {
    const title = column.key
      ? el("button", { type: "button", onclick: () => sort(column) }, column.title)
      : column.title;
    return el("th", { scope: "col", class: column.class }, title);
  });

  function sort(column) {
    const head = heads[columns.indexOf(column)];
    const before = head?.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column?.ascending;
    for (const other of heads) other.removeAttribute("aria-sort");
    head?.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const order = (first, second) => {
      const [a, b] = [column.key(first), column.key(second)];
      // What is unknown goes last in both directions.
      if (a == null || b == null) return (a == null) - (b == null);
      return ascending ? compareKeys(a, b) : compareKeys(b, a);
    };
    groups.forEach(({ title, head: top, rows }, at) => {
      const lines = [...(top ? [top] : []), ...(column ? [...rows].sort(order) : rows)];
      bodies[at].replaceChildren(...lines.map(line));
      if (title && rows.length) {
        bodies[at].prepend(
          el("tr", { class: "group" }, el("th", { scope: "rowgroup", colspan: columns.length }, title)),
        );
      }
    });
  }

  sort(sortedBy);
  const grid = el("table", {}, el("thead", {}, el("tr", {}, heads)), bodies);
  return el("div", { class: "scroll", role: "region", "aria-label": label, tabindex: 0 }, grid);
}
