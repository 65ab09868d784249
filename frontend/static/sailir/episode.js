// Shows one step of one episode. Step 0 is the integral before anything is done to it.

import { count, fill, html, number } from "./dom.js";
import { factor, identity, indices, integral } from "./math.js";
import { colour, plot } from "./plots.js";

const LONGEST_RESIDUE = 11;

const I = (text) => integral(`I[${text}]`);
const pair = (weight) => (weight[0] ? `(${weight[0]}, ${weight[1]})` : "none");
const signs = (text) => text.split(",").map((index) => index > 0).join();
const compare = (a, b) => a[0] - b[0] || a[1] - b[1];

function term([list, residue, isNew], place, episode, next) {
  const classes = ["term", isNew && "new", list === next && "next", signs(list) !== signs(episode.integral) && "lower"];
  const short = residue.length > LONGEST_RESIDUE ? `${residue.slice(0, 4 + (residue[0] === "-"))}…` : residue;
  return html("span", { class: classes.filter(Boolean).join(" "), title: residue }, factor(short, place === 0), I(list));
}

function expression(episode, at, most = Infinity) {
  const step = episode.steps[at - 1];
  const terms = (step?.terms ?? [[episode.integral, "1", 0]]).slice(0, most);
  const hidden = (step?.term_count ?? 1) - terms.length;
  return [
    terms.map((entry, place) => term(entry, place, episode, episode.steps[at]?.target)),
    step?.term_count === 0 && html("span", { class: "term" }, factor("0", true)),
    hidden > 0 && html("span", { class: "more" }, `and ${count(hidden, "lower term")}`),
  ];
}

function action(episode, at) {
  const step = episode.steps[at - 1];
  const entry = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  if (!step) return [entry("To be lowered", I(episode.integral)), entry("Weight (r, s)", pair(episode.weight))];
  return [
    entry("Target", I(step.target)),
    entry("Identity", identity(step.identity)),
    entry("Seed", indices(step.seed, "()")),
    entry("Weight (r, s)", pair(step.weight)),
  ];
}

function changes(episode, at) {
  const step = episode.steps[at - 1];
  if (!step) return "Each step eliminates one integral, until only lower ones are left in the sector.";
  const unlisted = step.cancelled_count - step.cancelled.length;
  return [
    `${count(step.term_count, "term")}, ${number(step.in_sector)} in this sector. `,
    `${number(step.appeared_count)} appeared and ${number(step.cancelled_count)} cancelled`,
    step.cancelled.length ? ": " : ".",
    step.cancelled.map((list) => [html("s", {}, I(list)), " "]),
    step.cancelled.length > 0 && unlisted > 0 && `and ${number(unlisted)} more`,
  ];
}

export function options(step) {
  return step.options.map(([name, seed, probability]) => {
    const taken = name === step.identity && seed === step.seed;
    const bar = html("span", { class: "bar" }, html("span", { style: `width: ${100 * probability}%` }));
    return html(
      "tr",
      { class: taken && "taken" },
      html("td", {}, identity(name)),
      html("td", {}, indices(seed, "()"), taken && html("span", { class: "mark" }, "taken")),
      html("td", { class: "probability" }, bar, `${(100 * probability).toFixed(1)}%`),
    );
  });
}

export function beam(step) {
  return step.beam.map(([place, score, r, s, obstacles, winner]) =>
    html(
      "tr",
      { class: Boolean(winner) && "taken" },
      html("td", {}, String(place), Boolean(winner) && html("span", { class: "mark" }, "won")),
      [pair([r, s]), String(obstacles), score.toFixed(2).replace("-", "−")].map((text) => html("td", { class: "figure" }, text)),
    ),
  );
}

// Weights are compared by r, then s, so each one that occurs gets a rung on one ladder.
export function plotWeights(element, episode, at, among = [episode]) {
  const path = (of) => [of.weight, ...of.steps.map((step) => step.weight)];
  const weights = path(episode);
  const rungs = [...new Set(among.flatMap(path).sort(compare).map(pair))];
  const y = weights.map((weight) => rungs.indexOf(pair(weight)));
  const marks = (name, test, marker) => {
    const x = y.map((_, step) => step).filter(test);
    return { name, x, y: x.map((step) => y[step]), mode: "markers", marker, hoverinfo: "x+name" };
  };
  const stride = Math.ceil(rungs.length / 8);
  const ticks = rungs.map((_, rung) => rung).filter((rung) => rung % stride === 0);
  plot(element, () => ({
    traces: [
      { y, mode: "lines", line: { color: colour("accent"), width: 2 }, showlegend: false, hoverinfo: "skip" },
      marks("rise", (step) => y[step] > y[step - 1], { symbol: "triangle-up", size: 11, color: colour("rise") }),
      marks("plateau", (step) => y[step] === y[step - 1], { symbol: "square", size: 7, color: colour("muted") }),
      marks("fall", (step) => y[step] < y[step - 1], { symbol: "triangle-down", size: 11, color: colour("good") }),
      { ...marks("now", (step) => step === at, { symbol: "circle-open", size: 19, color: colour("ink") }), showlegend: false },
    ],
    shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: y[0], y1: y[0], line: { dash: "dot", width: 1, color: colour("muted") } }],
    x: { title: "step", dtick: Math.ceil(y.length / 10), range: [-0.04 * y.length - 0.1, 1.04 * y.length - 0.9], showgrid: false },
    y: { tickvals: ticks, ticktext: ticks.map((rung) => rungs[rung]), range: [-0.6, rungs.length - 0.4] },
    showlegend: true,
  }));
  element.setAttribute("aria-label", `Weight after each step: ${weights.map(pair).join(", ")}`);
}

export function showStep(root, episode, at, most) {
  fill(root.querySelector(".action"), action(episode, at));
  fill(root.querySelector(".expression"), expression(episode, at, most));
  fill(root.querySelector(".changes"), changes(episode, at));
}
