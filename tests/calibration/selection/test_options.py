import pytest

from calibration.selection.constraints import constrain
from calibration.selection.options import channel_limits
from controld.errors import InputError
from controld.layout import Layout, Place

NAMES = ["A0", "A1", "A2", "B0", "B1", "x[0], top"]
SPOTS = [(0, 0), (0, 1), (0, 2), (3, 0), (3, 1), (3, 7)]
LAYOUT = Layout([Place(name, at, *spot) for at, (name, spot) in enumerate(zip(NAMES, SPOTS, strict=True))][::-1])


def test_names_come_in_lists_and_patterns_in_any_case():
    limits = channel_limits(NAMES, keep=["a2, A0", "x[0], top"], exclude=["b*"])
    assert (limits["keep"], limits["exclude"]) == ([2, 0, 5], [3, 4])


def test_strips_follow_the_layout_and_a_kept_sensor_brings_its_own():
    limits = channel_limits(NAMES, LAYOUT, keep=["B1"], exclude=["B0"], together="strips")
    assert limits["blocks"] == [(0, 1, 2), (4, 5)]
    assert constrain(6, **limits).keep == (4, 5)


def test_without_a_layout_a_strip_is_sixteen_channels():
    blocks = channel_limits([f"s{number}" for number in range(20)], together="strips")["blocks"]
    assert blocks == [tuple(range(16)), (16, 17, 18, 19)]


def test_a_sensor_with_no_usable_neighbour_is_not_offered():
    limits = channel_limits(NAMES, LAYOUT, exclude=["B0"], together="neighbours")
    assert constrain(6, **limits).blocks == ((0, 1), (1, 2))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"exclude": ["A0,C7"]}, "--exclude names 'C7'"),
        ({"keep": ["A1"], "exclude": ["A*"]}, "Both --keep and --exclude name A1"),
        ({"exclude": ["?1"], "together": "neighbours"}, "No two sensors"),
        ({"max_channels": 2, "together": "strips"}, "the limit is 2"),
    ],
)
def test_a_mistake_is_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        channel_limits(NAMES, LAYOUT, **options)
