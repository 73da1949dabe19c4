// Draws the runs that report.cc put in the page. Their text only ever becomes
// text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
const PALETTE = [colour("--result"), "#d55e00", "#009e73", "#a64d9b", "#8a6d00", "#3aa3d9", "#555"];
const CHARTS_PER_PAGE = 12;

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function number(value, digits = 4) {
  if (value === null) return "not finite";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential() : String(rounded);
}

const percent = (share) => `${number(100 * share, 3)}%`;
const count = (value) => value.toLocaleString("en-US");

function fillTable(table, head, rows) {
  const line = (cells, tag) =>
    element("tr", ...cells.map((cell, i) => element(i === 0 ? "th" : tag, cell)));
  table.replaceChildren(
    element("thead", line(head, "th")),
    element("tbody", ...rows.map((cells) => line(cells, "td"))),
  );
}

// Offers a choice, if there is one, and shows the first option.
function offer(select, labels, show) {
  select.replaceChildren(...labels.map((label) => element("option", label)));
  select.hidden = labels.length < 2;
  select.onchange = () => show(select.selectedIndex);
  show(0);
}

const errorBars = {
  id: "errorBars",
  beforeDatasetDraw({ ctx, scales: { x, y }, chartArea, data }, { index }) {
    const { data: points, borderColor } = data.datasets[index];
    const height = (value) =>
      Math.min(Math.max(y.getPixelForValue(Math.max(value, y.min)), chartArea.top), chartArea.bottom);
    ctx.save();
    ctx.strokeStyle = borderColor;
    ctx.globalAlpha = 0.45;
    ctx.beginPath();
    for (const point of points.filter(({ error }) => error > 0)) {
      const at = x.getPixelForValue(point.x);
      const ends = [height(point.y - point.error), height(point.y + point.error)];
      ctx.moveTo(at, ends[0]);
      ctx.lineTo(at, ends[1]);
      for (const end of ends) {
        ctx.moveTo(at - 3, end);
        ctx.lineTo(at + 3, end);
      }
    }
    ctx.stroke();
    ctx.restore();
  },
};

// The closing assessment has episodes of its own, so it stands apart from the curve.
function datasetsOf(run, i) {
  const dataset = (label, data, tint, more) => ({ label, data, borderColor: tint, backgroundColor: tint, ...more });
  const tint = PALETTE[i % PALETTE.length];
  const name = runs.length > 1 ? `${run.name} (${run.method})` : run.method;
  const diamond = { pointStyle: "rectRot", pointRadius: 7 };
  const assessed = run.result && run.curve.at(-1)?.x === run.plantSteps;
  const during = assessed ? run.curve.slice(0, -1) : run.curve;
  const datasets = [dataset(name, during, tint, { showLine: true, borderWidth: 1.5, pointRadius: 2 })];
  if (assessed) datasets.push(dataset(runs.length > 1 ? name : "result", run.curve.slice(-1), tint, diamond));
  if (runs.length === 1 && run.start?.cost != null) {
    const start = { x: run.plantSteps, y: run.start.cost, error: run.start.error };
    datasets.push(dataset("start, on the same seeds", [start], colour("--start"), diamond));
  }
  return datasets;
}

function drawCurves() {
  const datasets = runs.flatMap(datasetsOf);
  const points = datasets.flatMap(({ data }) => data);
  byId("learning").hidden = points.length === 0;
  const extent = (values) => [Math.min(...values), Math.max(...values)];
  const [first, last] = extent(points.map(({ x }) => Math.max(x, 1)));
  // One wild iterate would flatten the rest, so it runs off the top instead.
  const ends = datasets.flatMap(({ data }) => data.slice(0, 1));
  const [lowestEnd, highestEnd] = extent(ends.flatMap(({ y, error }) => [y - error, y + error]));
  const inView = points.filter(({ y }) => y <= highestEnd + 5 * (highestEnd - lowestEnd));
  const [low, high] = extent(inView.map(({ y }) => y));
  const [bottom, top] = extent(inView.flatMap(({ y, error }) => [y - error, y + error]));
  const logarithmic = low > 0 && high > 20 * low;
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  const isRound = (value) => (last > 1000 * first ? /^1e/ : /^[125]e/).test(value.toExponential());
  const x = {
    type: "logarithmic",
    min: first / 1.3,
    max: last * 1.3,
    title: { display: true, text: "plant steps" },
    afterBuildTicks: (axis) => {
      if (last > 5 * first) axis.ticks = axis.ticks.filter(({ value }) => isRound(value));
    },
    ticks: { callback: (value) => compact.format(value), maxRotation: 0 },
  };
  const y = {
    type: logarithmic ? "logarithmic" : "linear",
    suggestedMin: logarithmic ? low : bottom,
    [inView.length < points.length ? "max" : "suggestedMax"]: top,
    title: { display: true, text: "cost" },
    ticks: { callback: (value) => number(value, 6), maxTicksLimit: 8, includeBounds: false },
  };
  const label = ({ raw, dataset }) =>
    `${dataset.label}: ${number(raw.y, 5)} ± ${number(raw.error, 2)} at ${count(raw.x)} steps`;
  new Chart(byId("curve"), {
    type: "scatter",
    data: { datasets },
    options: {
      scales: { x, y },
      plugins: {
        // With several runs, their table is the legend.
        legend: { display: runs.length === 1, labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: { callbacks: { label } },
      },
    },
    plugins: [errorBars],
  });
}

function showSummary(run) {
  byId("summary-title").textContent = runs.length > 1 ? `Summary of ${run.name}` : "Summary";
  byId("command").textContent = run.command;
  byId("summary").replaceChildren(
    ...run.summary.flatMap(([label, text]) => {
      const value = element("dd", text);
      value.classList.toggle("failed", label === "stopped" && run.outcome !== "done");
      return [element("dt", label), value];
    }),
  );
}

function settlingTime(run, { settlingSteps: steps }) {
  if (steps === null) return "not reached";
  return run.dt ? `${number(steps * run.dt)} s (${steps} steps)` : `${steps} steps`;
}

function showBehaviour(run) {
  byId("response").hidden = !run.result;
  if (!run.result) return;
  const policies = ["start", "result"].filter((policy) => run[policy]);
  const row = (label, cell) => [label, ...policies.map((policy) => cell(run[policy]))];
  fillTable(byId("behaviour"), ["", ...policies], [
    row("cost of whole episodes", (of) => of.costText),
    row("episodes (recorded)", (of) => `${count(of.episodes)} (${of.recorded})`),
    row("diverged", (of) => percent(of.diverged / of.episodes)),
    row("ended early otherwise", (of) => percent((of.endedEarly - of.diverged) / of.episodes)),
    row("settling time", (of) => settlingTime(run, of)),
    row("time in saturation", (of) => percent(of.saturated)),
    ...run.result.peaks.map(([name], j) => row(`peak action: ${name}`, (of) => number(of.peaks[j][1]))),
  ]);
}

function fillGains({ actions, rows, whole }) {
  const table = byId("gains");
  byId("gains-cut").hidden = whole;
  fillTable(table, ["", ...actions],
    rows.map(([block, name, ...gains]) => [`${block}: ${name}`, ...gains.map((gain) => number(gain))]));
  actions.forEach((_, j) => {
    const column = rows.map((row) => row[2 + j]);
    const largest = Math.max(...column.map(Math.abs));
    column.forEach((gain, i) => {
      const shade = `rgba(${gain < 0 ? "217, 130, 43" : "31, 102, 193"}, ${0.3 * Math.abs(gain / largest || 0)})`;
      table.tBodies[0].rows[i].cells[1 + j].style.background = shade;
    });
  });
}

function showGains(run) {
  byId("policy").hidden = !run.gains;
  if (!run.gains) return;
  const policies = ["result", "start"].filter((policy) => run.gains[policy]);
  offer(byId("gains-of"), policies, (i) => fillGains(run.gains[policies[i]]));
}

function drawSignal(canvas, run, signal) {
  const interval = run.traces.stride * (run.dt || 1);
  const lines = (policy) =>
    signal[policy].map((values, episode) => ({
      label: `${policy}, episode ${episode + 1}`,
      data: values.map((value, k) => ({ x: k * interval, y: value === null ? null : signal.rest + value })),
      borderColor: colour(`--${policy}`),
    }));
  const datasets = [...lines("result"), ...lines("start")];
  const points = datasets.flatMap(({ data }) => data).filter(({ y }) => y !== null);
  const end = Math.max(...points.map(({ x }) => x));
  // A limit that nothing comes near would only flatten the traces.
  for (const limit of signal.limits.filter((value) => value !== null)) {
    if (!points.some(({ y }) => (y - signal.rest) / (limit - signal.rest) >= 0.5)) continue;
    const data = [0, end].map((x) => ({ x, y: limit }));
    datasets.push({ label: "limit", data, borderColor: colour("--limit"), borderDash: [4, 3] });
  }
  const label = ({ raw, dataset }) => `${dataset.label}: ${number(raw.y, 6)}`;
  const ticks = { maxTicksLimit: 6, maxRotation: 0, includeBounds: false, callback: (value) => number(value, 8) };
  new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    options: {
      showLine: true,
      elements: { point: { radius: 0 }, line: { borderWidth: 1.3 } },
      interaction: { mode: "nearest", intersect: false },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label } } },
      scales: {
        x: { min: 0, max: end, ticks, title: { display: true, text: run.dt ? "time (s)" : "step", padding: 0 } },
        y: { ticks },
      },
    },
  });
}

function showSignals(run, kind) {
  const signals = run.traces[kind];
  const pages = [];
  for (let i = 0; i < signals.length; i += CHARTS_PER_PAGE) pages.push(signals.slice(i, i + CHARTS_PER_PAGE));
  const labels = pages.map((page) => `${page[0].name} to ${page.at(-1).name} (${page.length} of ${signals.length})`);
  offer(byId(`${kind}-page`), labels, (i) => {
    const grid = byId(kind);
    for (const canvas of grid.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    grid.replaceChildren();
    const page = pages[i] ?? [];
    for (const { name } of page) {
      const frame = Object.assign(element("div", element("canvas")), { className: "chart" });
      grid.append(element("figure", element("figcaption", name), frame));
    }
    grid.querySelectorAll("canvas").forEach((canvas, k) => drawSignal(canvas, run, page[k]));
  });
}

function showTraces(run) {
  byId("traces").hidden = !run.traces;
  if (!run.traces) return;
  const { omitted } = run.traces;
  byId("start-key").hidden = !run.start;
  byId("traces-note").textContent =
    (run.start ? "Both policies run on the same seeds." : "") +
    (omitted ? ` ${omitted} signals are left out to keep the page small.` : "");
  showSignals(run, "states");
  showSignals(run, "actions");
}

function show(run) {
  showSummary(run);
  showBehaviour(run);
  showGains(run);
  showTraces(run);
}

function listRuns() {
  const rows = runs.map((run, i) => {
    const choice = Object.assign(element("input"), { type: "radio", name: "run", checked: i === 0 });
    choice.onchange = () => show(run);
    const label = element("label", choice, " ", run.name);
    label.style.color = PALETTE[i % PALETTE.length];
    const { result } = run;
    const measured = result
      ? [result.costText, percent(result.endedEarly / result.episodes), settlingTime(run, result)]
      : ["", "", ""];
    return [label, run.plant, run.method, run.outcome, count(run.plantSteps), ...measured];
  });
  const head = ["show", "plant", "method", "outcome", "plant steps", "cost", "ended early", "settling time"];
  fillTable(byId("runs"), head, rows);
}

const plants = [...new Set(runs.map((run) => run.plant))].join(", ");
document.title = runs.length > 1 ? `${plants}: ${runs.length} runs of nlq` : `${plants}: nlq ${runs[0].method}`;
byId("title").textContent = document.title;
byId("overlay").hidden = runs.length === 1;
listRuns();
drawCurves();
show(runs[0]);
