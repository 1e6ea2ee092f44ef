import pytest

from tests.firmware.emulator import Emulator, build


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def board(images):
    with Emulator(images, "fsr") as emulator:
        yield emulator


@pytest.fixture
def bridge(images):
    with Emulator(images, "bridge") as emulator:
        yield emulator
