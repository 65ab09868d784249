// The totals of a reduction and their history.

import { byId, count, duration, fill, html, number, say } from "./dom.js";
import { waitingFor } from "./follow.js";
import { colour, plain, plot } from "./plots.js";

const STAGES = {
  masters: "Finding the masters",
  sweep: "Sweeping sectors",
  jobs: "Running episodes as jobs",
  sample: "Sampling coefficients",
  reconstruct: "Reconstructing coefficients",
  confirm: "Confirming at a fresh point",
  parts: "Waiting for the other workers' parts",
  certify: "Writing the certificate",
  export: "Writing the results",
};
const SOURCES = ["model", "exact", "book"];
const PLOT_PAUSE = 700;

const attempts = []; // each with its worker and its samples
const helpers = new Map(); // the same for the other workers, whose samples hold only memory

export function record(event) {
  if (event.type === "start") {
    const before = attempts.at(-1);
    attempts.push({ worker: event.worker, from: before ? before.from + (before.samples.at(-1)?.seconds ?? 0) : 0, samples: [] });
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
  if (state === "failed" || state === "gone") return error;
  if (state === "cancelled") return "Cancelled.";
  if (!progress.stage) return "Starting…";
  const stage = STAGES[progress.stage] ?? progress.stage;
  return progress.total ? `${stage}: ${number(progress.done)} of ${number(progress.total)}` : `${stage}…`;
}

export function showRun(status) {
  const { state, progress } = status;
  say(byId("headline"), headline(status));
  const bar = byId("progress");
  if (state === "running" && !progress.total) bar.removeAttribute("value");
  else bar.value = state === "done" ? 1 : progress.total ? progress.done / progress.total : 0;

  const samples = attempts.flatMap((attempt) => attempt.samples);
  const peak = (name) => Math.max(0, progress[name] ?? 0, ...samples.map((sample) => sample[name]));
  say(byId("episodes"), number(progress.episodes ?? 0));
  say(byId("frontier"), number(progress.frontier ?? 0));
  say(byId("frontier-peak"), `largest sampled: ${number(peak("frontier"))}`);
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
  plotSectors(progress);
}

function plotHistory(element, workers, name, title) {
  const colours = ["accent", "rise", "good", "model"];
  const figure = () => ({
    traces: workers.map(({ worker, from, samples }, place) => ({
      name: plain(worker),
      x: samples.map((sample) => from + sample.seconds),
      y: samples.map((sample) => sample[name]),
      mode: samples.length < 12 ? "lines+markers" : "lines",
      line: { color: colour(colours[place % colours.length]), width: 2 },
    })),
    x: { title: "seconds", rangemode: "tozero", showgrid: false },
    y: { title, rangemode: "nonnegative", autorangeoptions: { include: [0, 1] } },
    showlegend: name === "memory_mb",
  });
  plot(element, figure, PLOT_PAUSE);
}

function plotSectors({ sectors = [], sector_count: total = 0 }) {
  const several = new Set(sectors.map(([family]) => family)).size > 1;
  fill(byId("sector-note"), total > sectors.length ? `the busiest ${sectors.length} of ${number(total)}` : count(total, "sector"));
  const figure = () => ({
    traces: [
      {
        type: "bar",
        x: sectors.map(([family, sector]) => (several ? `${plain(family)} ${sector}` : String(sector))),
        y: sectors.map((entry) => entry[2]),
        marker: { color: colour("accent") },
        hovertemplate: "sector %{x}: %{y:,} episodes<extra></extra>",
      },
    ],
    x: { title: "sector", type: "category", showgrid: false },
    y: { title: "episodes", rangemode: "nonnegative" },
  });
  plot(byId("sector-plot"), figure, PLOT_PAUSE);
}
