"""Chooses columns: FSR channels or Leap features.

scikit-learn takes over a second to import, so `constraints`, `folds` and `forward` do without it,
and each selector's module is loaded only when asked for.
"""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from controld.errors import InputError

if TYPE_CHECKING:
    from calibration.selection.base import Selector

_MAKERS: dict[str, tuple[str, str, dict[str, bool]]] = {
    "sfs-rii": ("sfs", "Sfs", {"stop_early": True}),
    "sfs": ("sfs", "Sfs", {}),
    "mrmr": ("mrmr", "Mrmr", {}),
    "ga": ("genetic", "Genetic", {}),
    "boruta": ("boruta", "Boruta", {}),
    "nca": ("nca", "Nca", {"tuned": False}),
    "nca-tuned": ("nca", "Nca", {"tuned": True}),
    "relieff": ("relieff", "ReliefF", {}),
    "tree": ("tree", "TreeRanker", {}),
}
METHODS = tuple(_MAKERS)


def make_selector(
    name: str,
    *,
    max_channels: int | None = None,
    keep: Sequence[int] = (),
    exclude: Sequence[int] = (),
    blocks: Sequence[Sequence[int]] | None = None,
    seed: int = 0,
    **settings: Any,
) -> "Selector":
    """`settings` are the method's own parameters."""
    if name not in _MAKERS:
        raise InputError(f"There is no selection method named {name!r}. Choose from {', '.join(METHODS)}.")
    module, kind, fixed = _MAKERS[name]
    maker = getattr(importlib.import_module(f"{__name__}.{module}"), kind)
    return maker(max_channels=max_channels, keep=keep, exclude=exclude, blocks=blocks, seed=seed, **fixed, **settings)
