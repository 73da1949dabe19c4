// The runs that report.cc put in the page, and what the other scripts share.
// The runs' text only ever becomes text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
const PALETTE = [colour("--result"), "#d55e00", "#009e73", "#a64d9b", "#8a6d00", "#3aa3d9", "#555"];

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

// Offers a choice, if there is one, and shows the option `first`.
function offer(select, labels, show, first = 0) {
  select.replaceChildren(...labels.map((label) => element("option", label)));
  select.hidden = labels.length < 2;
  select.onchange = () => show(select.selectedIndex);
  select.selectedIndex = first;
  show(first);
}

const CHARTS_PER_PAGE = 12;

const timeAxis = (run) => (run.dt ? "time (s)" : "step");
const sampled = (values, interval, offset = 0) =>
  values.map((value, k) => ({ x: k * interval, y: value === null ? null : offset + value }));
const series = (label, data, tint, more) => ({ label, data, borderColor: colour(tint), ...more });

function axis(text, more) {
  const ticks = { maxTicksLimit: 6, maxRotation: 0, includeBounds: false, callback: (value) => number(value, 8) };
  return { ticks, title: { display: Boolean(text), text, padding: 0 }, ...more };
}

// Replaces whatever the canvas shows with these lines.
function drawLines(canvas, datasets, scales, { legend = false, plugins = [] } = {}) {
  Chart.getChart(canvas)?.destroy();
  const label = ({ raw, dataset }) => `${dataset.label}: ${number(raw.y, 6)} at ${number(raw.x, 6)}`;
  const labels = { usePointStyle: true, boxHeight: 7, filter: ({ text }) => text !== "" };
  new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    options: {
      showLine: true,
      elements: { point: { radius: 0 }, line: { borderWidth: 1.3 } },
      interaction: { mode: "nearest", intersect: false },
      plugins: { legend: { display: legend, labels }, tooltip: { callbacks: { label } } },
      scales,
    },
    plugins,
  });
}

// Fills the grid `id` with a chart for each item, a page at a time, under a heading of `tag`.
function showGrid(id, items, tag, draw) {
  const pages = [];
  for (let i = 0; i < items.length; i += CHARTS_PER_PAGE) pages.push(items.slice(i, i + CHARTS_PER_PAGE));
  const labels = pages.map((page) => `${page[0].name} to ${page.at(-1).name} (${page.length} of ${items.length})`);
  offer(byId(`${id}-page`), labels, (i) => {
    const grid = byId(id);
    for (const canvas of grid.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    const page = pages[i] ?? [];
    const frame = () => Object.assign(element("div", element("canvas")), { className: "chart" });
    grid.replaceChildren(...page.map(({ name }) => element("figure", element(tag, name), frame())));
    grid.querySelectorAll("canvas").forEach((canvas, k) => draw(canvas, page[k]));
  });
}
