// What the steps share: where the participant stood when the page was opened, and what goes with the request to finish.

import { Bookmark } from "./memory.js";
import { Preloader } from "./preloading.js";

export class Session {
  automation = false;
  screenedOut = false;
  survey = {};
  #outbox;

  /** `state` is the server's record. */
  constructor(state, participant, outbox, notes) {
    this.state = state;
    this.protocol = state.protocol;
    this.notes = notes;
    this.#outbox = outbox;
    this.bookmark = new Bookmark(participant);
    this.remaining = state.trials.filter(
      (trial) => !state.answered.includes(trial.number) || this.#owesFeedback(trial),
    );
    this.preloader = new Preloader(this.remaining, state.protocol.examples);
  }

  send(path, body) {
    return this.#outbox.send(path, body);
  }

  /** Whether an earlier visit is known to have got as far as this trial. */
  wasBegun({ number }) {
    const { answered, answered_first } = this.state;
    return number <= this.bookmark.before || answered.includes(number) || answered_first.includes(number);
  }

  /** Someone known only by their id has lost the bookmark, and had probably seen what came right after their last answer. */
  wasProbablySeen(trial) {
    const { may_withdraw, answered, trials } = this.state;
    if (may_withdraw || this.bookmark.before) return this.wasBegun(trial);
    const previous = trials[trials.indexOf(trial) - 1];
    return this.wasBegun(trial) || (previous?.step === trial.step && answered.includes(previous.number));
  }

  /** It holds the trial's answer until the feedback has come, so that a reload in between does not skip that. */
  awaitingFeedback(trial) {
    return this.notes.about("awaiting_feedback", trial.number);
  }

  #owesFeedback(trial) {
    return this.awaitingFeedback(trial).read() !== null;
  }
}
