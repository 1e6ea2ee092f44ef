"""Which subsets of the columns may be chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from controld.errors import InputError

Block = tuple[int, ...]


@dataclass(frozen=True)
class Constraints:
    keep: Block
    blocks: tuple[Block, ...]
    """Columns that are taken together. They may overlap, and cover all that is not excluded."""
    limit: int

    @property
    def allowed(self) -> list[int]:
        return sorted(set().union(*self.blocks))

    def candidates(self, chosen: Iterable[int]) -> list[Block]:
        """What each block would add to `chosen`, if it fits."""
        taken = set(chosen)
        additions = (tuple(column for column in block if column not in taken) for block in self.blocks)
        return [block for block in dict.fromkeys(additions) if 0 < len(block) <= self.limit - len(taken)]

    def steps(self, ranking: Iterable[int]) -> list[Block]:
        """A ranking of columns as additions: the kept ones, then each block in the place of its best column."""
        places = {column: place for place, column in enumerate(ranking)}
        steps, taken = [self.keep] if self.keep else [], set(self.keep)
        for block in sorted(self.blocks, key=lambda block: sorted(places.get(it, len(places)) for it in block)):
            new = tuple(column for column in block if column not in taken)
            if new and len(taken) + len(new) <= self.limit:
                steps.append(new)
                taken.update(new)
        return steps


def constrain(
    width: int,
    max_channels: int | None = None,
    keep: Sequence[int] = (),
    exclude: Sequence[int] = (),
    blocks: Sequence[Sequence[int]] | None = None,
) -> Constraints:
    """A column in no block stands alone. A kept column that lies in just one block brings that block with it."""
    blocks = () if blocks is None else blocks
    grouped = {column for block in blocks for column in block}
    if not {*keep, *exclude, *grouped} <= set(range(width)):
        raise ValueError(f"keep, exclude and blocks must hold column numbers from 0 to {width - 1}")
    if set(keep) & set(exclude):
        raise InputError("A channel is both kept and excluded. Take it off one of the lists.")
    every = [*blocks, *([column] for column in range(width) if column not in grouped)]
    usable = sorted({tuple(int(column) for column in block if column not in exclude) for block in every} - {()})
    if not usable:
        raise InputError("Every channel is excluded. Leave at least one to choose.")
    kept: list[int] = []
    for column in keep:
        homes = [block for block in usable if column in block]
        kept += homes[0] if len(homes) == 1 else [int(column)]
    kept = list(dict.fromkeys(kept))
    limit = width if max_channels is None else max_channels
    if limit < (least := len(kept) or min(map(len, usable))):
        raise InputError(
            f"What must be kept or taken together comes to {least} channels, and the limit is {limit}. Raise the limit."
        )
    return Constraints(tuple(kept), tuple(usable), limit)
