// Score against cost. Currencies are never converted, so each has a chart of its own.

const CHART = { height: 320, left: 44, right: 14, top: 24, bottom: 44 };

const unitCost = (run) => (run.cost == null || !run.answered ? null : (1000 * run.cost) / run.answered);

function formatMoney(amount, currency) {
  const figure = amount.toLocaleString("en-US", { maximumSignificantDigits: 3 });
  return currency === "USD" ? `$${figure}` : `${figure} ${currency}`;
}

// Prices span orders of magnitude, but a free run has no place on a log scale.
function costAxis(costs, most) {
  const [low, high] = [Math.min(...costs), Math.max(...costs)];
  if (low === 0 || high / low < 10)
    return { ticks: roundTicks(0, high * 1.05, most - 1), scale: (cost) => cost };
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const decades = Array.from({ length: last - first + 1 }, (_, at) => 10 ** (first + at));
  const fine = decades.flatMap((decade) => [decade, 3 * decade]);
  const near = fine.slice(
    fine.findLastIndex((tick) => tick <= low),
    fine.findIndex((tick) => tick >= high) + 1,
  );
  return { ticks: near.length <= most ? near : decades, scale: Math.log10, log: true };
}

// Puts a name at the first place beside its point that is inside the chart and covers nothing.
// Where there is none, the point's number has to do.
function placeLabel(label, point, taken, width) {
  const size = label.getComputedTextLength();
  const places = [0, -18, 18].flatMap((down) => [
    [14, down],
    [-14 - size, down],
  ]);
  for (const [across, down] of [...places, [-size / 2, -22], [-size / 2, 22]]) {
    const box = { x: point.x + across, y: point.y + down, size };
    const covers = (other) =>
      box.x < other.x + other.size && other.x < box.x + size && Math.abs(box.y - other.y) < 16;
    if (box.x >= CHART.left && box.x + size <= width && !taken.some(covers)) {
      taken.push(box);
      return fill(label, { x: box.x, y: box.y }, []);
    }
  }
  label.remove();
}

function drawChart(chart, benchmark, runs, up, width) {
  const { height, left, right, top, bottom } = CHART;
  const { currency } = runs[0];
  const across = costAxis(
    runs.map((run) => unitCost(run)),
    Math.min(8, Math.floor(width / 70)),
  );
  const share = (value, ticks, scale = Number) =>
    (scale(value) - scale(ticks[0])) / (scale(ticks.at(-1)) - scale(ticks[0]));
  const x = (cost) => left + 14 + share(cost, across.ticks, across.scale) * (width - left - right - 28);
  const y = (score) => height - bottom - 12 - share(score, up) * (height - top - bottom - 24);
  const points = runs.map((run) => ({ run, x: x(unitCost(run)), y: y(run.score.value) }));

  // Runs on other questions, or unfinished ones, cannot beat the rest.
  const rivals = points.filter(({ run }) => !run.marks.length);
  const best = rivals.filter((a) => !rivals.some((b) => b.x <= a.x && b.y < a.y)).sort((a, b) => a.x - b.x);

  fill(chart, { viewBox: `0 0 ${width} ${height}` }, [
    up.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { class: "axis end", x: left - 6, y: y(tick) }, tickText(tick, benchmark.percent)),
    ]),
    across.ticks.map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: height - bottom }),
      svg(
        "text",
        { class: "axis middle", x: x(tick), y: height - bottom + 12 },
        formatMoney(tick, currency).replace(/ .*/, ""),
      ),
    ]),
    svg("text", { class: "axis", x: 0, y: 9 }, benchmark.metric),
    svg(
      "text",
      { class: "axis middle", x: (left + width) / 2, y: height - 9 },
      `${currency} per 1,000 questions${across.log ? " (log scale)" : ""}`,
    ),
    svg("polyline", { class: "frontier", points: best.map((point) => `${point.x},${point.y}`).join(" ") }),
    points
      .filter(({ run }) => run.score.low != null)
      .map(({ run, x }) =>
        svg("line", {
          class: "bar",
          style: colour(run),
          x1: x,
          x2: x,
          y1: y(run.score.low),
          y2: y(run.score.high),
        }),
      ),
    points.map(({ run, ...at }) =>
      svg(
        "g",
        { class: run.marks.length ? "point marked" : "point", style: colour(run) },
        svg(
          "title",
          {},
          `${run.label}: ${formatScore(run.score.value, benchmark.percent)} at ${formatMoney(unitCost(run), currency)}`,
        ),
        svg("circle", { cx: at.x, cy: at.y, r: 9 }),
        svg("text", { class: "middle", ...at }, String(run.number)),
      ),
    ),
  ]);
  const taken = points.map((point) => ({ x: point.x - 10, y: point.y, size: 20 }));
  for (const point of points) {
    const label = svg("text", { class: "name", style: colour(point.run) }, point.run.label);
    placeLabel(chart.appendChild(label), point, taken, width);
  }
}

function showCost(benchmark) {
  const plotted = benchmark.runs.filter((run) => unitCost(run) != null && run.score.value != null);
  const left = benchmark.runs.filter((run) => !plotted.includes(run));
  const currencies = distinct(plotted.map((run) => run.currency));
  const charts = currencies.map((currency) =>
    svg("svg", {
      role: "img",
      "aria-label": `${benchmark.metric} against cost in ${currency}; the leaderboard has the figures`,
    }),
  );
  const note = (...words) => el("p", { class: "quiet" }, words);
  showSection(
    "cost",
    charts,
    plotted.some((run) => run.marks.length) &&
      note("Hollow points are unfinished runs, or runs on other questions."),
    left.length > 0 &&
      note(`Not drawn, for want of a price or a score: ${left.map((run) => run.label).join(", ")}.`),
  );
  const ends = plotted.flatMap(({ score }) => [score.low ?? score.value, score.high ?? score.value]);
  // Text can be measured only once its chart is in the page.
  charts.forEach((chart, at) => {
    const runs = plotted.filter((run) => run.currency === currencies[at]);
    const up = roundTicks(Math.min(...ends), Math.max(...ends), 6);
    drawChart(chart, benchmark, runs, up, Math.max(280, chart.parentNode.clientWidth));
  });
}
