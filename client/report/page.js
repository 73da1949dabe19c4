// Fills in the summary and the tables, and shows the page.

function showSummary(run) {
  byId("summary-title").textContent = run.name;
  byId("plant-id").textContent = run.plantId || "none";
  byId("summary").dataset.outcome = run.outcome;
  byId("command").textContent = run.command;
  byId("summary").replaceChildren(
    ...run.summary.flatMap(([label, text]) => {
      const value = element("dd", text);
      value.classList.toggle("failed", label === "verdict" && ["untried", "fails"].includes(run.outcome));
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
  for (const label of table.querySelectorAll("tbody th")) label.title = label.textContent;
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
  byId("structure").textContent = run.structure;
  byId("equations").replaceChildren(...run.equations.map((line) => element("div", line)));
  const policies = ["result", "start"].filter((policy) => run.gains[policy]);
  offer(byId("gains-of"), policies, (i) => fillGains(run.gains[policies[i]]));
}

function show(run) {
  showSummary(run);
  showBehaviour(run);
  showGains(run);
  showLoop(run);
  showTraces(run);
  showModel(run);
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
  const head = ["show", "plant", "method", "verdict", "plant steps", "cost", "ended early", "settling time"];
  fillTable(byId("runs"), head, rows);
}

const plants = [...new Set(runs.map((run) => run.plant))].join(", ");
document.title = runs.length > 1 ? `${plants}: ${runs.length} runs of nlq` : `${plants}: nlq ${runs[0].method}`;
byId("title").textContent = document.title;
byId("overlay").hidden = runs.length === 1;
listRuns();
drawCurves();
show(runs[0]);
