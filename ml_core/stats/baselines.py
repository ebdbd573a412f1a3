"""Which unaided trials show what people would have answered alone. Answers to other items do not."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Baselines:
    blocks: Mapping[str, frozenset[str]]  # of each condition
    unaided: Collection[str]  # the conditions without advice
    item_pools: Mapping[str, Hashable]  # by block; equal where two blocks draw on the same items in the same way

    @property
    def unaided_blocks(self) -> frozenset[str]:
        return frozenset(block for name in self.unaided for block in self.blocks[name])

    def blocks_for(self, conditions: Collection[str], blocks: frozenset[str]) -> frozenset[str]:
        """The blocks whose unaided trials match these conditions' trials in `blocks`. There may be none."""
        shared = blocks & self.unaided_blocks
        if all(blocks <= shared & self.blocks[name] for name in conditions):
            return blocks
        pools = {self._pool(block) for block in blocks}
        if len(pools) > 1:
            return frozenset()
        return shared or frozenset(block for block in self.unaided_blocks if self._pool(block) in pools)

    def have_same_items(self, a: str, b: str) -> bool:
        """Whether two conditions share a block, or else their blocks draw on the same items."""
        pools_a, pools_b = ({self._pool(block) for block in self.blocks[name]} for name in (a, b))
        return bool(self.blocks[a] & self.blocks[b]) or pools_a == pools_b

    def _pool(self, block: str) -> Hashable:
        """A block of which nothing is known matches only itself."""
        return self.item_pools.get(block, block)
