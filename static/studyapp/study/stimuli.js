// Fetching and decoding images ahead of their trials, so that the next one appears at once.

import { el, say } from "./page.js";
import { pauseAfter } from "./server.js";

const AHEAD = 30;
const SMALL_SIDE = 150;
const ENLARGED_SIDE = 290;
const STALLED_MS = 30000;

export class Stimuli {
  #loading = new Map();

  constructor(trials, protocol) {
    this.trials = trials;
    this.protocol = protocol;
    if (!trials.length) return;
    // In the order of need: the first trial waits for its item and for the example pictures.
    this.examples = this.#load(trials[0]).then(() => loadExamples(protocol.examples));
    this.examples.then(() => this.#loadAhead(0));
  }

  /** The trial's element, ready to paint. A load that fails is tried again, and never becomes an answer. */
  async take(trial) {
    const element = await this.#load(trial);
    this.#loading.set(trial, Promise.resolve(null)); // lets go of the decoded image once its trial is over
    this.examples.then(() => setTimeout(() => this.#loadAhead(this.trials.indexOf(trial)), 50));
    return element;
  }

  #loadAhead(position) {
    for (const trial of this.trials.slice(position, position + AHEAD)) this.#load(trial);
  }

  #load(trial) {
    if (!this.#loading.has(trial)) {
      this.#loading.set(trial, this.#element(trial));
    }
    return this.#loading.get(trial);
  }

  async #element({ stimulus }) {
    if (this.protocol.stimulus_kind === "text") return el("p", { class: "text", dir: "auto" }, stimulus);
    return this.#enlarged(await loadImage(stimulus, say("image_description")));
  }

  /** A small image grows by a whole factor, so that every pixel becomes an equal square. */
  #enlarged(image) {
    const side = Math.max(image.naturalWidth, image.naturalHeight);
    if (side < SMALL_SIDE) {
      const factor = Math.floor(ENLARGED_SIDE / side);
      image.width = image.naturalWidth * factor;
      image.height = image.naturalHeight * factor;
      image.classList.toggle("pixels", !this.protocol.smooth);
    }
    return image;
  }
}

/** Resolves with a map from labels to their pictures. Every trial uses these same elements, so none is fetched twice. */
async function loadExamples(addresses) {
  const loading = Object.entries(addresses).map(async ([label, address]) => [label, await loadImage(address, "")]);
  return new Map(await Promise.all(loading));
}

async function loadImage(address, alt) {
  for (let failures = 0; ; failures++) {
    const image = el("img", { alt, draggable: "false", src: address });
    const patience = STALLED_MS * (failures + 1);
    const loaded = await new Promise((resolve) => {
      image.onload = () => resolve(true);
      image.onerror = () => resolve(false);
      setTimeout(resolve, patience, false);
    });
    if (loaded) {
      await image.decode().catch(() => {}); // short of memory, a browser decodes it later instead
      return image;
    }
    image.removeAttribute("src");
    await pauseAfter(failures);
  }
}
