// Draws the states and actions of recorded episodes.

const CHARTS_PER_PAGE = 12;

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
