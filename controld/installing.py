"""Changes the stored profile, and has the running service follow without a restart."""

from pathlib import Path

from controld.client import ask, is_running
from controld.config import Config
from controld.control.controller import Controller
from controld.profile import Profile
from controld.requests import Reload
from controld.settings import Settings
from controld.store import Store, require_wearable


def check_fit(config: Config, profile: Profile) -> None:
    """Raises InputError unless this socket can be worn with it."""
    require_wearable(profile)
    Controller(Settings.of(config), profile)


def install(config: Config, profile: Profile) -> Path:
    check_fit(config, profile)
    path = Store(config.state_dir).install(profile)
    reload(config)
    return path


def switch_wearer(config: Config, wearer: str) -> None:
    """From now on, recordings are this wearer's, and nobody else's profile drives the hand."""
    store = Store(config.state_dir)
    if wearer != store.wearer():
        store.use(wearer)
        reload(config)


def reload(config: Config) -> None:
    if is_running(config.run_dir):
        ask(config.run_dir, Reload())
