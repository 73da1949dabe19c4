// Draws what nlq identify found: each signal as measured, and as simulated.

function drawFit(canvas, signal, interval) {
  const line = (label, tint) => series(label, sampled(signal[label], interval), tint);
  const datasets = [...(signal.simulated ? [line("simulated", "--result")] : []), line("measured", "--start")];
  // A simulation that runs away must not flatten the measurements.
  const [low, high] = [Math.min(...signal.measured), Math.max(...signal.measured)];
  const margin = (high - low) / 5 || 1;
  drawLines(canvas, datasets, {
    x: axis("time (s)", { max: (signal.measured.length - 1) * interval }),
    y: axis("", { min: low - margin, max: high + margin }),
  });
}

document.title = `${runs.name}: nlq identify`;
byId("title").textContent = runs.name;
byId("summary").append(...runs.summary.flatMap(([label, text]) => [element("dt", label), element("dd", text)]));
for (const { title, interval, signals } of runs.parts) {
  byId("parts").append(element("h2", title));
  for (const signal of signals) {
    const canvas = element("canvas");
    const frame = Object.assign(element("div", canvas), { className: signal.simulated ? "chart tall" : "chart" });
    byId("parts").append(element("figure", element("figcaption", signal.name), frame));
    drawFit(canvas, signal, interval);
  }
}
