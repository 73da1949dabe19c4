// Draws the outputs and actions of recorded episodes.

function drawSignal(canvas, run, signal) {
  const interval = run.traces.stride * (run.dt || 1);
  const lines = (policy) =>
    signal[policy].map((values, episode) =>
      series(`${policy}, episode ${episode + 1}`, sampled(values, interval, signal.rest), `--${policy}`));
  const datasets = [...lines("result"), ...lines("start")];
  const points = datasets.flatMap(({ data }) => data).filter(({ y }) => y !== null);
  const end = Math.max(...points.map(({ x }) => x));
  // A limit that nothing comes near would only flatten the traces.
  for (const limit of signal.limits.filter((value) => value !== null)) {
    if (!points.some(({ y }) => (y - signal.rest) / (limit - signal.rest) >= 0.5)) continue;
    datasets.push(series("limit", sampled([limit, limit], end), "--limit", { borderDash: [4, 3] }));
  }
  // Nor may a start that runs away flatten a result that doesn't.
  const own = lines("result").flatMap(({ data }) => data.map(({ y }) => y ?? signal.rest));
  const [low, high] = [Math.min(signal.rest, ...own), Math.max(signal.rest, ...own)];
  const room = high - low;
  const far = room > 0 && points.some(({ y }) => y < low - 3 * room || y > high + 3 * room);
  const y = axis("", far ? { min: low - room, max: high + room } : {});
  drawLines(canvas, datasets, { x: axis(timeAxis(run), { min: 0, max: end }), y });
}

function showTraces(run) {
  byId("traces").hidden = !run.traces;
  if (!run.traces) return;
  const { omitted } = run.traces;
  byId("start-key").hidden = !run.start;
  byId("traces-note").textContent =
    (run.start ? "Both policies run on the same seeds." : "") +
    (omitted ? ` ${omitted} signals are left out to keep the page small.` : "");
  for (const kind of ["states", "actions"]) {
    showGrid(kind, run.traces[kind], "figcaption", (canvas, signal) => drawSignal(canvas, run, signal));
  }
}
