// A second tap or a held key was meant for the screen that has just gone, and must not act on the next one.

const DOUBLE_PRESS_MS = 500;
const RECENT_TAP_MS = 1000;
const PRESSING_KEYS = ["Enter", " "];

let lastInput = null;
let carriedKey = null;
let changedAt = 0;
let lifting;

// It covers only the place of the last tap, so that a quick answer elsewhere on the screen still counts.
const shield = document.createElement("div");
shield.className = "shield";
shield.addEventListener("pointerdown", liftShieldSoon);
shield.addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays where it is

function liftShieldSoon() {
  clearTimeout(lifting);
  lifting = setTimeout(() => shield.remove(), DOUBLE_PRESS_MS);
}

/** Call it whenever the controls change. An open dialog lies above the page, so it has to hold the shield itself. */
export function preventCarryOver(layer = document.body) {
  changedAt = performance.now();
  if (PRESSING_KEYS.includes(lastInput?.key)) carriedKey = lastInput.key;
  if (lastInput?.type === "pointerup" && changedAt - lastInput.timeStamp < RECENT_TAP_MS) {
    shield.style.left = `${lastInput.clientX}px`;
    shield.style.top = `${lastInput.clientY}px`;
    layer.append(shield);
    liftShieldSoon();
  }
}

function onKeyDown(event) {
  lastInput = event;
  const tooSoon = event.repeat || event.timeStamp - changedAt < DOUBLE_PRESS_MS;
  if (event.key === carriedKey && tooSoon) {
    event.preventDefault();
    event.stopPropagation();
  } else carriedKey = null;
}

function onKeyUp(event) {
  if (event.key === carriedKey) event.preventDefault(); // the space bar presses a button as it comes up
}

function onPointerUp(event) {
  lastInput = event;
  carriedKey = null;
}

window.addEventListener("keydown", onKeyDown, { capture: true });
window.addEventListener("keyup", onKeyUp, { capture: true });
window.addEventListener("pointerup", onPointerUp, { capture: true });
