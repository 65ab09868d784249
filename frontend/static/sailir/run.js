// The totals of a reduction and their history.

import { byId, duration, fill, html, number, say } from "./dom.js";
import { isOver, waitingFor } from "./follow.js";
import { ladder, pair, plot } from "./plots.js";

// Each stage's name, and what is done and counted in it.
const STAGES = {
  masters: ["Masters", "Finding each sector's masters", "sectors"],
  sweep: ["Sweep", "Lowering the integrals, sector by sector", "sectors"],
  jobs: ["Episodes", "Lowering each integral by a search of its own", "integrals"],
  confirm: ["Check", "Checking the rules against a second sweep, at a fresh point and prime", ""],
  sample: ["Samples", "Rebuilding exact coefficients from their values at many points", "samples"],
  reconstruct: ["Samples", "Rebuilding exact coefficients from their values at many points", "samples"],
  parts: ["Parts", "Waiting for the other workers", "parts"],
  export: ["Results", "Writing the results", ""],
  certify: ["Certificate", "Writing the certificate", "sectors"],
  record: ["Tape", "Recording the tape", "sectors"],
};
const SOURCES = ["model", "exact", "book"];
const TONES = ["accent", "rise", "good", "model"];

const attempts = []; // each with its worker, samples, stages and weights
const helpers = new Map(); // the same for the other workers, whose samples hold only memory

export function record(event) {
  if (event.type === "start") {
    const before = attempts.at(-1);
    attempts.push({ worker: event.worker, from: before ? before.from + (before.samples.at(-1)?.seconds ?? 0) : 0, samples: [], stages: [], weights: [] });
    if (before) note(`The run started again, on worker ${event.worker}.`);
  }
  if (event.type === "sample") {
    const { from, samples } = attempts.at(-1);
    samples.push(event);
    for (const [worker, megabytes] of Object.entries(event.helpers ?? {})) {
      if (!helpers.has(worker)) helpers.set(worker, { worker, from: 0, samples: [] });
      helpers.get(worker).samples.push({ seconds: from + event.seconds, memory_mb: megabytes });
    }
  }
  const { stages, weights } = attempts.at(-1);
  if (event.type === "stage" && !stages.some(({ name }) => name === STAGES[event.stage]?.[0])) stages.push({ name: STAGES[event.stage]?.[0] ?? event.stage, ...event });
  if (event.type === "weights") weights.push(...event.weights);
  if (event.type === "note") note(event.text);
}

function note(text) {
  byId("notes").hidden = false;
  byId("notes").append(html("li", {}, text));
}

function headline(status) {
  const { state, progress, error, seconds } = status;
  if (state === "queued") return waitingFor(status);
  if (state === "done") return `Finished in ${duration(seconds)}.`;
  if (state === "failed") return `Failed: ${error}`; // it may start with a symbol, whose case matters
  if (state === "gone") return error;
  if (state === "cancelled") return "Cancelled.";
  if (!progress.stage) return "Starting…";
  const [, doing, unit] = STAGES[progress.stage] ?? [0, progress.stage, ""];
  if (!progress.total) return progress.done ? `${doing}: ${number(progress.done)} ${unit} so far` : `${doing}…`;
  const left = progress.seconds_left == null ? "" : `, about ${progress.seconds_left < 60 ? `${Math.ceil(progress.seconds_left)} s` : duration(progress.seconds_left)} left`;
  return `${doing}: ${number(progress.done)} of ${unit === "samples" ? "about " : ""}${number(progress.total)} ${unit}`.trim() + left;
}

function showStages({ state, seconds, progress }) {
  const stages = attempts.at(-1)?.stages ?? [];
  const stage = ({ name, seconds: began }, n) => {
    const now = state === "running" && name === STAGES[progress.stage]?.[0];
    return html("li", { "aria-current": now && "step" }, name, " ", html("small", {}, duration(Math.max(0, (stages[n + 1]?.seconds ?? seconds) - began))));
  };
  fill(byId("stages"), stages.map(stage));
  const explained = stages.filter(({ stage }) => STAGES[stage]);
  if (byId("meanings").childElementCount !== explained.length) fill(byId("meanings"), explained.map(({ name, stage }) => [html("dfn", {}, name), `: ${STAGES[stage][1].toLowerCase()}. `]));
}

export function showRun(status) {
  const { state, progress } = status;
  say(byId("headline"), headline(status));
  showStages(status);
  const bar = byId("progress");
  if (state === "running" && !progress.total) bar.removeAttribute("value");
  else bar.value = state === "done" ? 1 : progress.total ? progress.done / progress.total : 0;

  const samples = attempts.flatMap((attempt) => attempt.samples);
  const peak = (name) => Math.max(0, progress[name] ?? 0, ...samples.map((sample) => sample[name]));
  say(byId("episodes"), number(progress.episodes ?? 0));
  say(byId("frontier"), number(progress.frontier ?? 0));
  say(byId("frontier-peak"), `integrals ${isOver(status) ? "left" : "waiting"}; peak ${number(peak("frontier"))}`);
  say(byId("memory"), `${number(state === "running" ? (progress.memory_mb ?? 0) : peak("memory_mb"))} MB`);
  say(byId("memory-note"), state === "running" ? `peak ${number(peak("memory_mb"))} MB` : "at its peak");
  say(byId("seconds"), duration(status.seconds ?? 0));
  say(byId("worker"), status.worker && `on ${status.worker}${helpers.size ? ` and ${number(helpers.size)} more` : ""}`);
  for (const source of SOURCES) {
    const plans = progress[`plans_from_${source}`] ?? 0;
    say(byId(`plans-${source}`), number(plans));
    byId(`share-${source}`).style.flexGrow = plans;
  }
  plotHistory(byId("frontier-plot"), attempts, "frontier", "integrals");
  plotHistory(byId("memory-plot"), [...attempts, ...helpers.values()], "memory_mb", "MB");
  plotWeight(status);
}

function plotHistory(element, workers, name, title) {
  const series = workers.map(({ from, samples }, place) => ({
    tone: TONES[place % TONES.length],
    line: "straight",
    shape: samples.length < 12 ? "dot" : null,
    points: samples.map((sample) => [from + sample.seconds, sample[name]]),
  }));
  plot(element, { series, x: { title: "seconds", include: [0] }, y: { title, include: [0, 1], least: 1 } });
}

// Each weight lasts until the next, and the last until now.
function plotWeight(status) {
  const { from = 0, weights = [] } = attempts.at(-1) ?? {};
  const last = weights.at(-1);
  const points = last?.[1] ? [...weights, [Math.max(last[0], status.seconds), ...last.slice(1)]] : weights;
  const heights = points.map((point) => point.slice(1));
  const { heightOf, axis } = ladder(heights);
  const series = [{ tone: "accent", line: "steps", points: points.map(([seconds], n) => [from + seconds, heightOf(heights[n])]) }];
  plot(byId("left-plot"), { series, x: { title: "seconds" }, y: axis });
  byId("left-plot").setAttribute("aria-label", `The highest weight left, in turn: ${heights.slice(0, 50).map(pair).join(", ")}`);
}
