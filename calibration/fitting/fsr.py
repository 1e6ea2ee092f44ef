"""Fits the FSR decoder: paper A's LDA on a subset of channels, tuned and gated unless asked for as published."""

from dataclasses import replace

import numpy as np

from calibration.fitting.fsr_habits import learn_habits
from calibration.fitting.fsr_tuning import Candidate, choose_channels, choose_conditioning, transforms, with_channels
from calibration.fitting.gate import fit_lda_gate
from calibration.fitting.options import Options, rest_of
from calibration.selection import make_selector
from calibration.selection.options import Limits, channel_limits
from controld.decoding.gate import Gate
from controld.decoding.lda import Lda
from controld.errors import InputError
from controld.recordings.track import Track
from controld.sources.fsr import FsrModel, Transform

MAX_TUNING_ROWS = 3000  # neighbouring samples at a high rate tell the tuning nothing new


def fit(track: Track, labels: list[str], actions: list[str], options: Options) -> FsrModel:
    rows = track.labelled()
    whole = Candidate(Transform(), rows.values, rows.codes(labels), rows.repetition, len(labels))
    limits = channel_limits(
        track.channels,
        options.layout,
        max_channels=options.max_channels,
        keep=options.keep,
        exclude=options.exclude,
        together=options.together,
    )
    allowed = [channel for channel in range(len(track.channels)) if channel not in limits["exclude"]]
    varying = [channel for channel in allowed if np.ptp(rows.values[:, channel]) > 0]
    if not varying:
        raise InputError("No channel changes at all. Check that the socket is on and the strips are connected.")

    if options.published:
        lda, gate = Lda(statistics=whole.statistics, used=allowed), Gate()
        lda = with_channels(lda, _select(options.select or "sfs", whole, allowed, limits, options.seed))
    else:
        few = _thinned(whole)
        candidates = [replace(few, transform=transform) for transform in transforms(rows.values)]
        candidate, shrinkage = choose_conditioning(candidates, varying)
        if options.select:
            used = _select(options.select, candidate, allowed, limits, options.seed)
        else:
            used = choose_channels(candidate, candidate.lda(varying, shrinkage), limits)
        whole = candidate if few is whole else replace(whole, transform=candidate.transform)
        lda = with_channels(whole.lda(varying, shrinkage), [*{*used, *limits["keep"]}])
        gate = fit_lda_gate(lda, whole.features, whole.codes, whole.repetitions, rest_of(actions))
    return FsrModel(
        decoder=lda,
        gate=gate,
        channels=track.channels,
        setup=track.setup,
        transform=whole.transform,
        habits=learn_habits(track),
        spares=[channel for channel in varying if channel not in lda.used],
    )


def _thinned(whole: Candidate) -> Candidate:
    """Every hold keeps at least its first row."""
    stride = len(whole.codes) // MAX_TUNING_ROWS
    if stride < 2:
        return whole
    rows = np.arange(len(whole.codes)) % stride == 0
    rows[1:] |= (np.diff(whole.codes) != 0) | (np.diff(whole.repetitions) != 0)
    return replace(whole, values=whole.values[rows], codes=whole.codes[rows], repetitions=whole.repetitions[rows])


def _select(method: str, candidate: Candidate, allowed: list[int], limits: Limits, seed: int) -> list[int]:
    if method == "none":
        if limits["max_channels"] is not None and limits["max_channels"] < len(allowed):
            raise InputError(
                "--select none keeps every channel, which is more than --channels allows. Drop one of them."
            )
        return allowed
    selector = make_selector(method, **limits, seed=seed)
    return selector.fit(candidate.features, candidate.codes, groups=candidate.repetitions).get_support(indices=True)
