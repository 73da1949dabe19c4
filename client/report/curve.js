// Draws the learning curves.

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
