"""Fits the ultrasound decoder: the paper's templates, or by default a gated LDA that tolerates a slip of the probe."""

import numpy as np

from calibration.fitting.components import Rows, fit_components
from calibration.fitting.gate import fit_gate
from calibration.fitting.options import Options, rest_of
from controld.decoding.pictures import MIN_ECHO, change, coarsen, echo, standardise
from controld.decoding.templates import Templates
from controld.errors import InputError
from controld.recordings.track import Track
from controld.sources.ultrasound import FROZEN_AFTER_S, Liveness, UltrasoundModel

PIECE_ROWS = 500
CHANGE_RANGE = 0.1, 0.8  # grey levels, from rounding alone to more than an analogue cable's noise


def fit(track: Track, labels: list[str], actions: list[str], options: Options) -> UltrasoundModel:
    coarse = np.concatenate([coarsen(piece) for piece in np.array_split(track.values, 1 + len(track) // PIECE_ROWS)])
    codes, classes = track.codes(labels), len(labels)
    live, liveness = _live_frames(coarse, track.time, codes >= 0)
    if lost := [labels[code] for code in np.setdiff1d(codes[codes >= 0], codes[live])]:
        raise InputError(
            f"The ultrasound picture was frozen or showed no tissue during {', '.join(lost)}. Check the scanner, the "
            "probe and the crop (controld preview), and record again."
        )
    rows = Rows(track.values, standardise(coarse), np.where(live, codes, -1), track.repetition)
    looks = Templates.of(rows.looks, rows.codes, classes).templates
    if options.published:
        return UltrasoundModel(decoder=_templates(rows, classes), setup=track.setup, looks=looks, liveness=liveness)
    fitted = fit_components(rows, classes, rest_of(actions))
    usual = fitted.usual_unlikeness
    return UltrasoundModel(
        decoder=fitted.lda,
        setup=track.setup,
        looks=looks,
        liveness=liveness,
        components=fitted.components,
        gate=fit_gate(fitted.held_out, fitted.truth, rest_of(actions)),
        # An unrelated picture is near 1, so the limit goes no more than a third of the way there.
        max_unlikeness=usual + min(usual / 2 + fitted.slip_unlikeness, (1 - usual) / 3),
    )


def _live_frames(coarse: np.ndarray, time: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, Liveness]:
    """Which labelled frames show live tissue, and how little echo and change is too little on this arm."""
    earlier = np.searchsorted(time, time - FROZEN_AFTER_S, "right") - 1
    echoes, changes = echo(coarse), np.where(earlier < 0, CHANGE_RANGE[1] * 10, change(coarse, coarse[earlier]))
    live = labelled & (echoes >= MIN_ECHO) & (changes > CHANGE_RANGE[0])
    if not live.any():
        return live, Liveness()
    least_echo, least_change = (float(np.quantile(it[live], 0.05)) / 3 for it in (echoes, changes))
    return live, Liveness(max(least_echo, MIN_ECHO), float(np.clip(least_change, *CHANGE_RANGE)))


def _templates(rows: Rows, classes: int) -> Templates:
    """Piece by piece, since standardised pictures take four times the memory."""
    used, total = np.flatnonzero(rows.codes >= 0), np.zeros((classes, rows.pictures[0].size))
    for piece in np.array_split(used, 1 + len(used) // PIECE_ROWS):
        means = Templates.of(standardise(rows.pictures[piece]), rows.codes[piece], classes).templates
        total += means * np.bincount(rows.codes[piece], minlength=classes)[:, None]
    counts = np.maximum(np.bincount(rows.codes[used], minlength=classes), 1)
    return Templates(templates=(total / counts[:, None]).astype(np.float32))
