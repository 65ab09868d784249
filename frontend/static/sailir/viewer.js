// The live viewer: a run's totals, and the episodes that were stored with it.

import { byId, count, duration, fill, html, number, say } from "./dom.js";
import { beam, options, plotWeights, showStep } from "./episode.js";
import { follow, isOver } from "./follow.js";
import { Player } from "./player.js";
import { record, showRun } from "./run.js";

const root = byId("viewer");
const modelNames = new Map(Object.entries(JSON.parse(byId("model-names").textContent)));
const [picker, following] = [byId("picker"), byId("following")];
const episodes = [];
let current = -1;
let status = null;

// An episode and step chosen by hand are kept in the address, for a reload or a bookmark.
const [, markedEpisode, markedStep] = location.hash.match(/^#episode-(\d+)-step-(\d+)$/) ?? [];
const player = new Player({ onStep: show, onEnd: advance, onHand: stayHere });

function stayHere() {
  following.checked = false;
  history.replaceState(null, "", `#episode-${current + 1}-step-${player.step}`);
  label();
}

function open(index, step = 1) {
  current = picker.selectedIndex = index;
  player.load(episodes[index].steps.length, step);
  label();
}

// A live run outpaces any reader, so following it means jumping to its newest episode.
function advance() {
  if (!status || current < 0) return;
  if (following.checked && current + 1 < episodes.length) open(isOver(status) ? current + 1 : episodes.length - 1);
  else if (!following.checked || isOver(status)) player.play(false);
}

function finderName(episode) {
  if (episode.finder === "exact") return "exact search";
  return `beam search with “${modelNames.get(episode.finder) ?? episode.finder}”`;
}

function show(at) {
  const episode = episodes[current];
  if (!episode) return;
  const step = episode.steps[at - 1];
  showStep(root, episode, at);
  plotWeights(byId("weight-plot"), episode, at);
  const scored = Boolean(step?.options.length);
  byId("scores").hidden = !scored;
  byId("no-scores").hidden = scored;
  fill(byId("options"), scored && options(step));
  fill(byId("beam"), scored && beam(step));
  say(byId("beam-note"), `${count(step?.beam_size ?? 0, "state")} in the search for I[${episode.origin}]`);
  if (episode.finder === "exact") say(byId("no-scores"), "Exact search found this plan, so it has no scores and no beam.");
  else say(byId("no-scores"), step ? "No scores were kept for this step." : "Scores and the beam appear from step 1.");
}

function label() {
  const episode = episodes[current];
  if (!status) return;
  const live = status.state === "running" && following.checked;
  byId("mode").className = `badge ${live ? "running" : "queued"}`;
  say(byId("mode"), live ? "Live" : "Playback");
  byId("stage").hidden = !episode;
  byId("mode").hidden = !episode;
  byId("no-episode").hidden = Boolean(episode);
  say(byId("no-episode"), isOver(status) ? "This run stored no episode." : "Episodes appear here as the engine works.");
  if (!episode) return;
  const sample = `${count(episodes.length, "episode")} of ${number(Math.max(episodes.length, status.progress.episodes ?? 0))}`;
  say(byId("sample"), isOver(status) ? `${sample}, recorded in a run of ${duration(status.seconds)}` : `${sample} so far`);
  const shifted = episode.origin !== episode.integral ? `, for I[${episode.origin}], and is replayed here` : "";
  const cut = episode.step_count > episode.steps.length ? ` The first ${episode.steps.length} of its ${episode.step_count} steps are kept.` : "";
  const found = episode.from_book ? "This plan comes from the plan book. It was found in an earlier run" : "This plan was found in this run";
  say(byId("provenance"), `${found} by ${finderName(episode)}${shifted}. Coefficients are modulo ${episode.prime}.${cut}`);
}

function add(episode) {
  episodes.push(episode);
  const source = [episode.finder === "exact" ? "exact search" : "model", episode.from_book && "from the book"];
  const facts = [count(episode.step_count, "step"), ...source].filter(Boolean).join(", ");
  picker.append(html("option", {}, `${episodes.length}. ${episode.family}[${episode.integral}] · ${facts}`));
  if (episodes.length === Number(markedEpisode) && (current < 0 || following.checked)) {
    following.checked = false;
    player.play(false);
    open(episodes.length - 1, Number(markedStep));
  }
}

function update(events, latest) {
  for (const event of events) (event.type === "episode" ? add : record)(event);
  if (!latest) return;
  status = latest;
  root.dataset.state = status.state;
  byId("state").className = `badge ${status.state}`;
  say(byId("state"), status.state);
  for (const element of document.querySelectorAll("[data-when]")) element.hidden = !element.dataset.when.includes(status.state);
  showRun(status);
  if (current < 0 && episodes.length) open(isOver(status) ? 0 : episodes.length - 1);
  label();
}

picker.onchange = () => {
  open(picker.selectedIndex);
  stayHere();
};
following.onchange = () => {
  if (!following.checked) return stayHere();
  history.replaceState(null, "", location.pathname);
  player.play(true);
  label();
};
follow(root.dataset.job, update, (trouble) => say(byId("link"), trouble));
