// Shows the linearised loop: its margins, Bode plots, poles and step responses.

const unlimited = (value, digits = 3) => (value === null ? "∞" : number(value, digits));
const frequencyUnit = (run) => (run.dt ? "rad/s" : "rad/step");
const timeUnit = (run) => (run.dt ? "s" : "steps");

// Writes the caption of each line that has one beside its first point.
const captions = {
  id: "captions",
  afterDatasetsDraw({ ctx, data, chartArea, scales }) {
    ctx.save();
    ctx.font = `600 12px ${Chart.defaults.font.family}`;
    ctx.textBaseline = "middle";
    Object.assign(ctx, { fillStyle: colour("--limit"), strokeStyle: "#fff", lineWidth: 3 });
    for (const { caption, data: points } of data.datasets.filter(({ caption }) => caption)) {
      const x = scales.x.getPixelForValue(points[0].x);
      const middle = scales.y.getPixelForValue((points[0].y + points.at(-1).y) / 2);
      const y = Math.min(Math.max(middle, chartArea.top + 8), chartArea.bottom - 8);
      const left = x + ctx.measureText(caption).width + 8 > chartArea.right;
      ctx.textAlign = left ? "right" : "left";
      for (const paint of ["strokeText", "fillText"]) ctx[paint](caption, x + (left ? -6 : 6), y);
    }
    ctx.restore();
  },
};

function showMargins(run) {
  const { actuators, range, plant_varies: varies, range_plants: plants } = run.analysis;
  const columns = {
    gain_fall_db: "gain margin, down (dB)",
    gain_rise_db: "gain margin, up (dB)",
    phase_margin_deg: "phase margin (°)",
    delay_margin: `delay margin (${timeUnit(run)})`,
    disk_margin: "disk margin",
    peak_sensitivity: "peak sensitivity",
  };
  const cell = (of, key) => {
    const [least, most] = (of.range?.[key] ?? [null, null]).map((value) => unlimited(value));
    return unlimited(of[key]) + (least === most ? "" : ` (${least} to ${most})`);
  };
  const row = (name, of) => [name, ...Object.keys(columns).map((key) => cell(of, key))];
  const rows = actuators.map((of) => row(of.name, of));
  if (rows.length > 1) rows.unshift(row("worst", run.analysis));
  fillTable(byId("margins"), ["actuator", ...Object.values(columns)], rows);
  const source = varies ? "linear fits to single episodes, as the plant varies" : "other models that the data allow";
  byId("margins-note").textContent =
    "Each loop is broken at one actuator, with the others closed." +
    (range ? ` Ranges in brackets are over ${plants} ${source}.` : "");
}

function drawBode(run, actuator) {
  const { frequency, magnitude, phase, sensitivity, complementary } = actuator.bode;
  const curve = (values) => values.map((y, k) => ({ x: frequency[k], y }));
  const [min, max] = [frequency[0], frequency.at(-1)];
  const level = (y) => series("", [min, max].map((x) => ({ x, y })), "--faint", { borderWidth: 0.8 });
  const mark = (caption, x, from, to) =>
    series("", [from, to].map((y) => ({ x: Math.min(Math.max(x, min), max), y })), "--limit",
      { caption, borderWidth: 2, clip: 4 });
  const scales = (text, more) => ({
    x: {
      ...axis(`frequency (${frequencyUnit(run)})`, { type: "logarithmic", min, max }),
      afterBuildTicks: (scale) => {
        scale.ticks = scale.ticks.filter(({ value }) => value.toExponential(3).startsWith("1.000"));
      },
    },
    y: axis(text, { afterFit: (scale) => (scale.width = 56), ...more }),
  });
  const options = { plugins: [captions] };

  const gains = actuator.crossovers
    .filter(({ gain_db: change }) => change === actuator.gain_rise_db || -change === actuator.gain_fall_db)
    .map(({ frequency: at, gain_db: change }) => mark(`${change > 0 ? "+" : "−"}${number(Math.abs(change), 3)} dB`, at, 0, -change));
  const depth = Math.max(40, (actuator.gain_rise_db ?? 0) + 5);
  const floor = Math.min(...magnitude) < -depth ? { min: -depth } : {};
  drawLines(byId("magnitude"), [...gains, series("|L|", curve(magnitude), "--result"), level(0)],
    scales("magnitude (dB)", floor), options);

  const phases = actuator.crossovers
    .filter(({ phase_deg: change }) => Math.abs(change) === actuator.phase_margin_deg)
    .flatMap(({ frequency: at, phase_deg: change }) => {
      const near = phase[Math.max(frequency.findIndex((value) => value >= at), 0)];
      const critical = 360 * Math.round((near - change + 180) / 360) - 180;
      return [mark(`${number(Math.abs(change), 3)}°`, at, critical, critical + change), level(critical)];
    });
  // Dead time turns the phase many times at frequencies that don't matter.
  const turns = Math.min(...phase) < -720 ? { min: -720 } : {};
  drawLines(byId("phase"), [...phases, series("phase of L", curve(phase), "--result"), level(-180)],
    scales("phase (°)", { ticks: { stepSize: 90, maxTicksLimit: 9 }, ...turns }), options);

  const lines = [series("S", curve(sensitivity), "--result"), series("T", curve(complementary), "--start"), level(0)];
  if (run.analysis.stable) {
    const peak = Math.max(...sensitivity);
    lines.unshift(mark(`peak ${number(actuator.peak_sensitivity, 3)}`, frequency[sensitivity.indexOf(peak)], 0, peak));
  }
  const lowest = Math.min(...sensitivity, ...complementary) < -30 ? { min: -30 } : {};
  drawLines(byId("sensitivity"), lines, scales("magnitude (dB)", lowest), { ...options, legend: true });
}

function showPoles(run) {
  const { poles, damping, natural_frequencies: frequencies, plant_poles: open } = run.analysis;
  const along = (point) => Array.from({ length: 121 }, (_, k) => point((Math.PI * (k - 60)) / 60));
  const ofDamping = (zeta) => along((angle) => {
    const radius = Math.exp((-zeta * Math.abs(angle)) / Math.sqrt(1 - zeta ** 2));
    return { x: radius * Math.cos(angle), y: radius * Math.sin(angle) };
  });
  const marks = (label, places, tint, pointStyle) =>
    series(label, places.map(([x, y]) => ({ x, y })), tint,
      { showLine: false, pointStyle, pointRadius: 5, pointBorderWidth: 1.5, backgroundColor: "transparent" });
  const reach = Math.max(1.1, ...[...poles, ...open].map((pole) => 1.1 * Math.hypot(...pole)));
  // The canvas is square, so axes of one thickness keep the circle round.
  const side = (text, thickness) => axis(text, { min: -reach, max: reach, afterFit: (scale) => (scale[thickness] = 48) });
  drawLines(byId("poles"), [
    marks("closed loop", poles, "--result", "crossRot"),
    marks("plant", open, "--start", "circle"),
    series("unit circle", ofDamping(0), "--faint"),
    series("damping 0.5", ofDamping(0.5), "--faint", { borderDash: [3, 3], borderWidth: 0.8 }),
  ], { x: side("real", "height"), y: side("imaginary", "width") });
  const rows = poles.map(([re, im], k) => im < 0 ? null : [
    number(re, 6) + (im > 0 ? ` ± ${number(im, 3)}i` : ""),
    number(Math.hypot(re, im), 6), number(damping[k], 3), unlimited(frequencies[k]),
  ]);
  fillTable(byId("modes"), ["closed-loop pole", "modulus", "damping", `frequency (${frequencyUnit(run)})`],
    rows.filter(Boolean));
}

function showSteps(run) {
  const steps = (run.analysis?.steps ?? []).map((step) => ({
    ...step,
    name: step.kind === "setpoint" ? `setpoint of ${step.input}`
      : `${step.kind === "load" ? "load on" : "reference"} ${step.input} → ${step.output}`,
  }));
  byId("stepping").hidden = steps.length === 0;
  // What is left after a response has died away is rounding.
  const error = ({ final_error: left, peak }) => (Math.abs(left) < 1e-6 * Math.abs(peak) ? "0" : number(left, 3));
  fillTable(byId("step-figures"), ["step", "peak", "overshoot", `settling time (${timeUnit(run)})`, "final error"],
    steps.map((step) => [
      step.name, number(step.peak, 3), step.overshoot === null ? "" : `${(100 * step.overshoot).toFixed(1)}%`,
      step.settling_time === null ? "not reached" : number(step.settling_time, 3), error(step),
    ]));
  showGrid("steps", steps, "h4", (canvas, { values, stride, target, output }) => {
    const data = sampled(values, stride * (run.dt || 1));
    const end = data.at(-1).x;
    const aim = series("target", sampled([target, target], end), "--faint", { borderDash: [4, 3] });
    drawLines(canvas, [series(output, data, "--result"), aim], { x: axis(timeAxis(run), { min: 0, max: end }), y: axis("") });
  });
}

function showLoop(run) {
  const { analysis } = run;
  byId("stability").hidden = !run.gains;
  byId("loop").hidden = !analysis;
  const note = byId("stability-note");
  note.classList.toggle("failed", analysis?.stable === false);
  note.textContent = !analysis
    ? "This run has no model of the plant near its setpoint, so it has no margins, poles or step responses. Its verdict rests on the episodes below."
    : `Linearised at the setpoint on the fitted model, the loop is ${analysis.stable ? "stable" : "unstable, so it has no margins"}.` +
      (analysis.marginal_poles > 0 ? " A pole that the data can't tell from the unit circle is taken for a lasting disturbance, such as a load." : "");
  showSteps(run);
  if (!analysis) return;
  byId("margins").hidden = byId("margins-note").hidden = !analysis.stable;
  showMargins(run);
  const names = analysis.actuators.map(({ name }) => name);
  byId("bode-at").textContent = names.length > 1 ? "at" : `at ${names[0]}`;
  const weakest = analysis.actuators.findIndex(({ disk_margin: margin }) => margin === analysis.disk_margin);
  offer(byId("bode-of"), names, (j) => drawBode(run, analysis.actuators[j]), Math.max(weakest, 0));
  showPoles(run);
}
