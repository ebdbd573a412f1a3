// How long an item has been shown. The clock runs only in a visible tab, and carries on after a reload.

const HALF_A_FRAME_MS = 8;

/** Unlike performance.now(), it can be compared with a time from before a reload. */
function clock() {
  return performance.timeOrigin + performance.now();
}

export class Exposure {
  #note;
  #record;
  #limit;
  #nextFrame;

  /** `seenBefore` says that the item has been on screen, though perhaps not in this browser. */
  constructor(note, seenBefore) {
    this.#note = note;
    this.#record = note.read() ?? { ms: 0, since: null, endsAt: null, exact: !seenBefore };
    if (this.#record.since) {
      // The last page could not note when it closed. All the time since then counts against the limit.
      this.#record.exact = false;
      this.#pause();
    }
  }

  /** Null if a part of the time went unmeasured. */
  get shownMs() {
    return this.#record.exact ? this.#elapsed() : null;
  }

  get timeIsUp() {
    return this.#record.endsAt !== null && this.#elapsed() >= this.#record.endsAt - HALF_A_FRAME_MS;
  }

  /** Count from the next frame. A `limit` has `ms`, which run from when `isWhole()` first holds, and `hide()`. */
  start(limit) {
    this.#limit = limit;
    document.addEventListener("visibilitychange", this.#followTab);
    this.#followTab();
  }

  stop() {
    document.removeEventListener("visibilitychange", this.#followTab);
    this.#pause();
  }

  #followTab = () => {
    this.#pause();
    if (!document.hidden) this.#nextFrame = requestAnimationFrame(this.#onFrame);
  };

  // A timer could fire anywhere between two frames. This hides the item in the frame that is nearest to its limit.
  #onFrame = () => {
    if (this.#record.since === null) this.#update({ since: clock() });
    if (!this.#limit) return;
    if (this.#record.endsAt === null && this.#limit.isWhole()) {
      this.#update({ endsAt: this.#elapsed() + this.#limit.ms });
    } else if (this.timeIsUp) {
      this.stop();
      this.#limit.hide();
      return;
    }
    this.#nextFrame = requestAnimationFrame(this.#onFrame);
  };

  #pause() {
    cancelAnimationFrame(this.#nextFrame);
    if (this.#record.since) this.#update({ ms: this.#elapsed(), since: null });
  }

  #elapsed() {
    const { ms, since } = this.#record;
    return since ? ms + Math.max(0, clock() - since) : ms;
  }

  #update(changes) {
    Object.assign(this.#record, changes);
    this.#note.write(this.#record);
  }
}
