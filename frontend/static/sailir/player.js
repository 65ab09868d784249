// Play, pause, step and scrub. It sets the pace of the page only: a run never waits for it.

import { byId, say } from "./dom.js";

const STEP_MILLISECONDS = 1200;

export class Player {
  // `onStep(step)` shows a step, `onEnd()` is called while play rests on the last, and `onHand()` when the user moves.
  constructor({ onStep, onEnd, onHand = () => {} }) {
    Object.assign(this, { onStep, step: 0, last: 0, slider: byId("scrub"), button: byId("play") });
    const byHand = (step) => {
      this.play(false);
      this.go(step);
      onHand();
    };
    byId("back").onclick = () => byHand(this.step - 1);
    byId("forward").onclick = () => byHand(this.step + 1);
    this.slider.oninput = () => byHand(this.slider.valueAsNumber);
    this.button.onclick = () => {
      if (!this.playing && this.step === this.last) this.go(0);
      this.play(!this.playing);
    };
    this.tick = () => (this.step < this.last ? this.go(this.step + 1) : onEnd());
    this.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  load(last, step) {
    this.last = this.slider.max = last;
    this.go(step);
    this.play(this.playing);
  }

  go(step) {
    this.step = this.slider.value = Math.max(0, Math.min(this.last, step));
    say(byId("position"), `Step ${this.step} of ${this.last}`);
    this.onStep(this.step);
  }

  play(playing) {
    this.playing = playing;
    say(this.button, playing ? "Pause" : "Play");
    clearInterval(this.timer);
    if (playing) this.timer = setInterval(this.tick, STEP_MILLISECONDS);
  }
}
