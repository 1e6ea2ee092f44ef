import json

import pytest


@pytest.fixture(scope="session")
def vectors(test_data):
    """Bytes from the makers' own code, and from a real Ability Hand."""
    return json.loads((test_data / "reference" / "hand-vectors.json").read_text())
