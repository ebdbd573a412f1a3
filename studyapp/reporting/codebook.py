"""The columns of an export, in order, and what each means."""

TRIALS = {
    "participant": "A pseudonym. It joins this file to participants.csv.",
    "condition": "The condition that the participant was randomised to.",
    "trial": "Position in the participant's list, from 1. Attention checks take a number but have no row.",
    "practice": "1 for a practice trial. These are not analysed.",
    "item": "The item's id in the researcher's own files.",
    "label": "The item's true label.",
    "answer": "The participant's final answer. A trial without one has no row.",
    "correct": "1 if answer equals label.",
    "advice": "The labels shown, in their order on screen, joined by |. Blank if none were shown.",
    "deferred": "1 if this condition leaves the item to the participant.",
    "confidence": "Confidence in the final answer, 1 to 10. Blank where it was not asked.",
    "utility": "How useful the advice was, 1 to 10. Blank where it was not asked.",
    "ms": "Milliseconds from the paint of the item (or of advice that follows a first answer) to the final answer.",
    "difficulty": "difficult if entropy is above the median of the study's items, and otherwise easy.",
    "deferred_by": "Every condition that would defer this item, joined by |.",
    "model_label": "The model's likeliest label.",
    "entropy": "Entropy of the model's probabilities for the item, in nats.",
    "answer_in": "Every condition whose advice on this item holds the answer, joined by |.",
    "initial_answer": "The answer given before the advice, in conditions that ask for one.",
    "initial_confidence": "Confidence in that answer, 1 to 10.",
    "initial_ms": "Milliseconds from the paint of the item to that answer.",
    "advice_requested": "Where advice is on request: 1 if the participant asked for it.",
    "focus_losses": "How often the window lost focus during the trial.",
    "repeated": "1 if the trial had been on screen before a reload.",
    "simulated": "1 for a simulated participant. These are never evidence about people.",
    "shown_ms": "Milliseconds for which the item was shown in a visible tab, until its time limit or the final answer, "
    "over both stages and any reloads. Blank where it was not measured.",
}

PARTICIPANTS = {
    "participant": "A pseudonym. Everyone who was randomised has a row.",
    "condition": TRIALS["condition"],
    "version": "The version of the study.",
    "status": "started (and not finished), finished, screened-out or withdrawn. Withdrawal erases the answers.",
    "excluded": "1 if the researcher excluded them. The report applies the analysis plan's rules on top of this.",
    "trust": "Trust in the advice, 1 to 10. Blank where it was not asked.",
    "exclusion_reason": "Why the researcher excluded them.",
    "simulated": TRIALS["simulated"],
    "seconds": "From enrolment to the finish.",
    "checks_failed": "Attention checks failed, counted at the finish.",
    "flags": "Signs of poor quality, joined by |: too-fast, same-answer, failed-check, automation, resumed-by-id, "
    "repeated-trials, unconfirmed-arrival, address-burst.",
}

OVERALL_RATINGS = {
    "confidence": "Overall confidence, 1 to 10, asked once at the end.",
    "utility": "Overall usefulness of the advice, 1 to 10, asked once at the end.",
}

PLACE = {"place_freed": "Why their place went to someone else, if it did: voided, replaced or returned."}

IDENTIFYING = {
    "platform": "Where the participant came from.",
    "platform_id": "Their id there. This identifies a person: do not publish it.",
    "assignment": "The platform's id for their piece of work.",
    "code": "Their completion code.",
}
