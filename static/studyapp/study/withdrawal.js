// Withdrawing. The request outlasts an outage and a reload, and the page says that nothing is erased until it is.

import { preventCarryOver } from "./carryover.js";
import { actions, button, el, say, stop, unstop } from "./page.js";

export function offerWithdrawal(outbox, notes) {
  const ask = async () => {
    if (await confirmed()) await withdraw(outbox, notes);
  };
  document.querySelector("footer").replaceChildren(button(say("withdraw"), ask, "link"));
}

/** Whether an earlier visit asked to withdraw, and ended before the server had replied. */
export function isWithdrawing(notes) {
  return notes.about("withdrawing").read() === true;
}

export async function withdraw(outbox, notes) {
  unstop();
  stop("withdrawing");
  outbox.discard();
  notes.clear();
  notes.about("withdrawing").write(true);
  await outbox.send("withdraw", {});
  notes.clear();
  notes.releaseStorage();
  location.reload(); // someone who had finished still gets their code
}

function confirmed() {
  return new Promise((resolve) => {
    const close = (answer) => {
      dialog.close(answer);
      preventCarryOver();
    };
    const stay = button(say("withdraw_no"), () => close("no"), "secondary");
    const leave = button(say("withdraw_yes"), () => close("yes"), "danger");
    const question = el("p", {}, say("withdraw_confirm"));
    const dialog = el("dialog", { "aria-label": say("withdraw") }, question, actions(stay, leave));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
    preventCarryOver(dialog);
  });
}
