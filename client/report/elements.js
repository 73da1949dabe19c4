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

// Offers a choice, if there is one, and shows the first option.
function offer(select, labels, show) {
  select.replaceChildren(...labels.map((label) => element("option", label)));
  select.hidden = labels.length < 2;
  select.onchange = () => show(select.selectedIndex);
  show(0);
}
