// Images: as a part of an item, and as examples of the labels.

import { el, say } from "./page.js";
import { pauseAfter } from "./server.js";

const SMALL_SIDE = 150;
const ENLARGED_SIDE = 290;
const STALLED_MS = 30000;

export const image = {
  load: ({ value: address }) => loadImage(address),

  /** A small image grows by a whole factor, so that every pixel becomes an equal square. */
  draw({ loaded: element }, { step }) {
    element.alt = say("image_description");
    const side = Math.max(element.naturalWidth, element.naturalHeight);
    if (side < SMALL_SIDE) {
      const factor = Math.floor(ENLARGED_SIDE / side);
      element.width = element.naturalWidth * factor;
      element.height = element.naturalHeight * factor;
      element.classList.toggle("pixels", !step.smooth);
    }
    return element;
  },
};

/** Resolves with a map from labels to their pictures. Every trial uses these same elements, so none is fetched twice. */
export async function loadExamples(addresses) {
  const loading = Object.entries(addresses).map(async ([label, address]) => [label, await loadImage(address)]);
  return new Map(await Promise.all(loading));
}

/** A load that fails is tried again, and never becomes an answer. */
async function loadImage(address) {
  for (let failures = 0; ; failures++) {
    const element = el("img", { alt: "", draggable: "false", src: address });
    const patience = STALLED_MS * (failures + 1);
    const loaded = await new Promise((resolve) => {
      element.onload = () => resolve(true);
      element.onerror = () => resolve(false);
      setTimeout(resolve, patience, false);
    });
    if (loaded) {
      await element.decode().catch(() => {}); // short of memory, a browser decodes it later instead
      return element;
    }
    element.removeAttribute("src");
    await pauseAfter(failures);
  }
}
