// The leaderboard: measured runs, those that cannot be set against them, and cited scores.

const citedIn = (benchmark) =>
  uniqueBy(
    benchmark.runs.flatMap((run) => run.cited),
    ({ name, source }) => `${name}\n${source}`,
  );

// Scores and intervals drawn on one axis.
function plotColumn(rows, asPercent) {
  const ends = rows.flatMap(({ score }) => [score.low, score.value, score.high]).filter(present);
  if (!ends.length) return null;
  const ticks = roundTicks(Math.min(...ends), Math.max(...ends), 5);
  const at = (value) => (100 * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const put = (kind, value, text) => el("span", { class: kind, style: { left: `${at(value)}%` } }, text);
  const track = (style, ...children) => el("div", { class: "track", "aria-hidden": true, style }, children);
  const bar = ({ low, high }) => fill(put("bar", low), { style: { width: `${at(high) - at(low)}%` } }, []);
  const cell = ({ score, ...row }) =>
    track(
      row.kind ? {} : colour(row),
      ticks.map((tick) => put("rule", tick)),
      score.low != null && bar(score),
      score.value != null && put("dot", score.value),
    );
  return {
    class: "plot",
    title: track(
      {},
      ticks.map((tick) => put("tick", tick, tickText(tick, asPercent))),
    ),
    cell: (row) => el("td", { class: "plot" }, cell(row)),
  };
}

function leaderboardTable(benchmark, cited) {
  const { runs, metric, percent: asPercent } = benchmark;
  const rows = [...runs, ...cited.map((each) => ({ ...each, kind: "cited", label: each.name, score: each }))];
  const measured = (title, key, text, ascending) => ({
    title,
    ascending,
    key: (row) => (row.kind ? null : key(row)),
    cell: (row) => !row.kind && td(text(row)),
  });
  const others = uniqueBy(
    runs.flatMap((run) => run.metrics),
    (each) => each.metric,
  )
    .filter((each) => each.metric !== metric)
    // With one subject, the kinds of accuracy only repeat each other.
    .filter((each) =>
      runs.some((run) =>
        run.metrics.some((its) => its.metric === each.metric && its.value !== run.score.value),
      ),
    )
    .map((each) => {
      const value = (run) => run.metrics.find((its) => its.metric === each.metric)?.value;
      return measured(each.metric, value, (run) => formatScore(value(run), each.percent));
    });
  const name = (row) =>
    row.kind
      ? rowHead(row.label, " ", el("span", { class: "tag plain" }, "cited"))
      : rowHead(
          runName(row),
          detail(
            [row.name && row.model, row.provider, row.protocol].filter(Boolean).join(" · "),
            " ",
            marks(row),
          ),
        );
  const score = {
    title: metric,
    key: (row) => row.score.value,
    cell: (row) => el("td", { class: "score" }, formatScore(row.score.value, asPercent)),
  };
  const figures = [
    ...others,
    measured(
      "Questions",
      (run) => run.answered,
      (run) => run.questions,
    ),
    measured(
      "Unparsed",
      (run) => run.unparsed,
      (run) => rate(run.unparsed),
      true,
    ),
    measured(
      "Cost",
      (run) => (run.cost == null ? null : [run.currency, run.cost]),
      (run) => run.price,
      true,
    ),
  ];
  // A cited score has none of these figures, so its source takes their place.
  const [first, ...rest] = figures;
  const source = (row) => el("td", { class: "source", colspan: figures.length }, row.source);
  const columns = [
    { title: "Model", ascending: true, key: (row) => row.label, cell: name },
    score,
    { title: "95% interval", cell: (row) => td(!row.kind && formatInterval(row.score, asPercent)) },
    plotColumn(rows, asPercent),
    { ...first, cell: (row) => first.cell(row) || source(row) },
    ...rest,
  ].filter(Boolean);
  // Only like is ranked with like.
  const groups = [
    { rows: runs.filter((run) => !run.marks.length) },
    { rows: runs.filter((run) => run.marks.length), title: "Not directly comparable" },
    { rows: rows.slice(runs.length), title: "From papers, under their own protocols" },
  ];
  return table("Leaderboard", columns, groups, score);
}

// Each remark once, with the runs that it is about unless it is about all of them.
function remarks(runs, of) {
  const items = distinct(runs.flatMap(of)).map((text) => {
    const about = runs.filter((run) => of(run).includes(text));
    return el("li", {}, about.length < runs.length && about.map((run) => [badge(run), " "]), text);
  });
  return el("ul", { class: "quiet" }, items);
}

const sharedNotes = (runs) => runs[0].notes.filter((note) => runs.every((run) => run.notes.includes(note)));

function showLeaderboard(benchmark) {
  const { runs, percent: asPercent } = benchmark;
  const { chance } = runs[0];
  const shared = [
    ...(chance == null ? [] : [`Guessing scores ${formatScore(chance, asPercent)}.`]),
    ...sharedNotes(runs),
  ];
  byId("leaderboard").querySelector("h2").textContent = `Leaderboard: ${benchmark.name}`;
  showSection(
    "leaderboard",
    leaderboardTable(benchmark, citedIn(benchmark)),
    remarks(runs, (run) => [...shared, ...run.warnings]),
  );
}
