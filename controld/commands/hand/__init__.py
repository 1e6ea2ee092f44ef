"""controld hand: what a fitter does with the hand itself."""

from pathlib import Path
from typing import TYPE_CHECKING

from controld.cli import LazyGroup
from controld.errors import InputError

if TYPE_CHECKING:
    from controld.config import Config
    from drivers.hands import AnyHandSettings
    from drivers.hands.two_site import TwoSiteSettings

command = LazyGroup(__name__, help="Test the hand's wiring, or measure and resynchronise a two-site hand.")


def fitted_hand(config: "Config", config_path: Path) -> "AnyHandSettings":
    if not config.hand:
        raise InputError(f"There is no [hand] table in {config_path}. Add one, with the hand's model and port.")
    return config.hand


def two_site_hand(config: "Config", config_path: Path) -> "TwoSiteSettings":
    from drivers.hands.two_site import TwoSiteSettings

    if not isinstance(settings := fitted_hand(config, config_path), TwoSiteSettings):
        raise InputError(f'Only a hand with model = "two-site" needs this, and {config_path} has another model.')
    return settings
