import numpy as np
import pytest

from controld.decoding.window_features import FEATURES, FeatureSettings, window_features

WINDOW = np.array([0.1, 0.4, 0.2, 0.8, 0.5, 0.5, 0.9, 0.3, 0.01, 0.6])[:, None]
WORKED = {
    "MAV": 0.431,
    "EMAV": 0.53574,
    "MMAV": 0.3605,
    "MMAV2": 0.3016,
    "VAR": 0.29001,
    "RMS": 0.51089,
    "DASDV": 0.41261,
    "SD": 0.28915,
    "MV": 0.431,
    "AAC": 0.328,
    "WL": 3.28,
    "EWL": 4.28286,
    "LD": 0.27629,
    "SSC": 5,
    "MYOP": 0.9,
    "WA": 8,
    "SSI": 2.6101,
}


def test_all_17_features_give_their_worked_values():
    assert dict(zip(FEATURES, window_features(WINDOW)[:, 0], strict=True)) == pytest.approx(WORKED, abs=5e-6)


def test_the_thresholds_and_the_taper_can_be_changed():
    settings = FeatureSettings(ssc_threshold=0.5, myop_threshold=0.45, wa_threshold=0.35, positive_taper=True)
    assert window_features(WINDOW, ["SSC", "MYOP", "WA", "MMAV2"], settings)[:, 0] == pytest.approx([4, 0.5, 4, 0.3504])


def test_a_batch_gives_what_each_window_and_channel_gives_alone():
    windows = np.random.default_rng(0).normal(size=(3, 4, 20, 5))
    batch = window_features(windows)
    for trial, window, channel in np.ndindex(3, 4, 5):
        alone = window_features(windows[trial, window][:, [channel]])
        assert batch[trial, window, :, channel] == pytest.approx(alone[:, 0])


@pytest.mark.filterwarnings("error")
def test_a_window_of_zeros_gives_zeros_without_a_warning():
    assert not window_features(np.zeros((20, 18))).any()
