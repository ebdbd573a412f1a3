"""What a condition's participants are told before the trials. The page and the write-up both take it from here."""

from studyapp.design.conditions import ConditionDesign
from studyapp.design.definition import Design
from studyapp.design.languages import money_text, number_text
from studyapp.design.wording import fill


def instructions(design: Design, condition: ConditionDesign, coverage: float | None) -> list[str]:
    """Paragraphs of Markdown. `coverage` is the condition's, as the build measured it."""
    words, trials, pay = design.wording, design.trials, design.recruitment
    advised, hit_rate = condition.shows_labels, stated_hit_rate(design, condition, coverage)
    paragraphs = [
        (words.instructions, True),
        (words.instructions_advice, advised),
        (words.instructions_hit_rate, _tells_of_hits(design, condition, coverage)),
        # Every advised condition is told, so that the warning is not one more difference between them.
        (words.instructions_deferral, advised and any(other.defers for other in design.conditions)),
        (words.instructions_on_request, condition.timing == "on-request"),
        (words.instructions_after_answer, condition.timing == "after-answer"),
        (words.instructions_from_set, condition.answer_from == "set"),
        (words.instructions_time_limit, trials.seconds),
        (words.instructions_bonus, pay.bonus_per_correct),
        (words.instructions_practice, trials.practice),
    ]
    values = {
        "count": trials.count + trials.attention_checks,
        "bonus": money_text(pay.bonus_per_correct, pay.currency, words.language),
        "hit_rate": hit_rate,
        "seconds": number_text(trials.seconds or 0, words.language),
    }
    return [fill(text, **values) for text, applies in paragraphs if text and applies]


def stated_hit_rate(design: Design, condition: ConditionDesign, coverage: float | None) -> int | None:
    """The percentage that the instructions give, if any. Advice that sometimes misses is never rounded to 100."""
    has_figure = "{hit_rate}" in design.wording.instructions_hit_rate
    if coverage is None or not has_figure or not _tells_of_hits(design, condition, coverage):
        return None
    return 100 if coverage == 1 else min(round(100 * coverage), 99)


def _tells_of_hits(design: Design, condition: ConditionDesign, coverage: float | None) -> bool:
    return condition.shows_labels and coverage is not None and not design.trials.hand_picked
