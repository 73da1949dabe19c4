// Shows the fitted model: its form, its cost, and how it follows measured episodes.

function drawReplay(canvas, run, { measured, simulated, rest }) {
  const interval = run.model.stride * (run.dt || 1);
  const datasets = [
    series("simulated", sampled(simulated, interval, rest), "--model", { borderDash: [5, 3], borderWidth: 1.6 }),
    series("measured", sampled(measured, interval, rest), "--result"),
  ];
  drawLines(canvas, datasets, { x: axis(timeAxis(run), { min: 0, max: (measured.length - 1) * interval }), y: axis("") });
}

function showModel(run) {
  const { model } = run;
  byId("model").hidden = !model;
  if (!model) return;
  byId("model-form").textContent = model.form;
  fillTable(byId("weights"), ["term", "weight"], model.weights.map(([term, weight]) => [term, number(weight)]));
  byId("weights-note").textContent = model.weightsNote;
  byId("validation").hidden = byId("replay").hidden = model.outputs.length === 0;
  fillTable(byId("errors"), ["output", "distance from setpoint", "simulation error", "one-step error"],
    model.outputs.map(({ name, errors }) => [name, ...errors.map((error) => number(error, 2))]));
  showGrid("replays", model.outputs, "h4", (canvas, output) => drawReplay(canvas, run, output));
}
