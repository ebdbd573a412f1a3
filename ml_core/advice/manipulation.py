"""The manipulation check of RCPS-LD: whether its sets really are more alike, or less, than plain ones would be."""

from dataclasses import dataclass

# Under any of these, people would see much the same sets as with RCPS.
LEAST_CHANGED, LEAST_SHIFT = 0.2, 0.125
LEAST_ITEMS_CHANGED = 0.1
# Over this, a difference in size would be the likelier cause of any effect.
MOST_GROWTH = 1.5


@dataclass(frozen=True)
class SimilarityCheck:
    """`changed` and `shift` are as in `ml_core.sets.measure_shaping`."""

    mu: float
    several: float  # the share of items whose set has two or more labels
    changed: float
    shift: float
    size_ratio: float  # mean size, over that of RCPS with the same keys

    def finding(self, condition: str) -> str:
        if not self.several:
            return f'No set of "{condition}" has two or more labels.'
        return (
            f'In "{condition}", {self.several:.0%} of the sets have two or more labels. Of those, {self.changed:.0%} '
            f"differ from the equally long list of the most probable labels, and they are {abs(self.shift):.2f} SD "
            f"{'less' if self.shift > 0 else 'more'} alike than it on average. Mean size is {self.size_ratio:.2f} "
            "times that of plain RCPS."
        )

    def concern(self, condition: str) -> str | None:
        as_meant = -self.shift if self.mu > 0 else self.shift
        weak = f'The similarity of the labels in "{condition}" is manipulated too weakly to study.'
        if self.changed < LEAST_CHANGED or as_meant < LEAST_SHIFT:
            return f"{weak} Move mu further from 0, lower alpha, or use distances that vary more."
        if self.several * self.changed < LEAST_ITEMS_CHANGED:
            return f"{weak} It changes the set of only {self.several * self.changed:.0%} of items. Lower alpha."
        if self.size_ratio > MOST_GROWTH:
            return (
                f'The sets of "{condition}" are {self.size_ratio:.1f} times as large as those of plain RCPS, so an '
                "effect may be one of size. Move mu nearer to 0."
            )
        return None
