from typing import NamedTuple


class Tense(NamedTuple):
    was: str
    were: str


PAST, FUTURE = Tense("was", "were"), Tense("will be", "will be")
