"""The calibrate command, from its arguments to an installed profile."""

import contextlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rich.console import Console

from calibration import terminal
from calibration.capture import captured_tracks, capturing
from calibration.evaluation import calibrate
from calibration.fitting.options import Options
from calibration.protocols import GESTURE_ACTIONS, PROTOCOLS, Protocol, usual_protocol
from calibration.verdict import note_hand
from controld.actions import actions_for, label_key
from controld.cli import print_json
from controld.config import Config, read_config
from controld.errors import Failure, InputError
from controld.installing import install, switch_wearer
from controld.launch import service_for
from controld.layout import read_layout
from controld.profile import Wearer, write_profile
from controld.store import Store


@dataclass(frozen=True)
class Arguments:
    inputs: tuple[Path, ...]
    config_path: Path
    output: Path | None
    wearer: str | None
    side: str | None
    socket: str | None
    mapping: tuple[str, ...]
    select: str | None
    max_channels: int | None
    keep: tuple[str, ...]
    exclude: tuple[str, ...]
    together: str | None
    layout_path: Path | None
    published: bool
    seed: int
    crop: tuple[int, ...] | None
    mirror: bool
    protocol: str | None
    grips: str | None
    repetitions: int | None
    hold_s: float | None
    ready_s: float | None
    trace: bool
    report: Path | None
    as_json: bool


def run(given: Arguments, config_given: bool) -> None:
    config = read_config(given.config_path) if config_given or not given.inputs else None
    _check_outputs(given, config)
    options, mapping, wearer = _options(given, config), _mapping(given.mapping), _wearer(given, config)
    progress, inputs = Console(stderr=True), list(given.inputs)
    with contextlib.ExitStack() as stack:
        if config and not inputs:
            protocol = _protocol(given, config)
            mapping = {it: GESTURE_ACTIONS[it] for it in protocol.labels if it in GESTURE_ACTIONS} | mapping
            actions_for([*protocol.labels, "rest"], mapping)
            stack.enter_context(service_for(given.config_path))
            inputs = [_capture(config, protocol, wearer, progress, given.trace)]
        with terminal.fitting(progress) as show:
            tracks = captured_tracks(inputs, given.mirror, given.crop or ())
            profile, verdict = calibrate(tracks, options, mapping, wearer, show)
        if config and config.hand:
            note_hand(verdict, profile, config.hand.actions())
        if given.output:
            write_profile(given.output, profile)
        installed = install(config, profile) if config and verdict.wearable and verdict.result != "failed" else None
    if given.report:
        from calibration.report.calibration import write_calibration_report

        write_calibration_report(given.report, profile, verdict, options.layout)

    places = {"profile": given.output or installed, "installed": bool(installed), "report": given.report}
    if given.as_json:
        print_json(asdict(verdict) | places | {"recording": None if given.inputs else inputs[0]})
    else:
        console = Console()
        terminal.print_verdict(console, verdict)
        endings = [
            given.output and f"The profile is in {given.output}.",
            installed and "The profile is installed. The hand obeys once the wearer has relaxed.",
            given.report and f"The report is in {given.report}.",
        ]
        console.out("\n".join(["", *filter(None, endings)]), highlight=False)
    if config and verdict.result == "failed":
        raise Failure(
            f"The profile was not installed. Follow the advice and calibrate again; the data are in {inputs[0]}."
        )


def _check_outputs(given: Arguments, config: Config | None) -> None:
    """Before the wearer has spent minutes on it."""
    if not (config or given.output):
        raise InputError("Say where the profile goes: --output FILE, or --config FILE to install it.")
    for path in filter(None, (given.output, given.report)):
        if not path.absolute().parent.is_dir():
            raise InputError(f"There is no folder {path.parent} for {path.name}. Make it, or choose another.")
        if any(path.resolve() == it.resolve() for it in (*given.inputs, given.config_path)):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")
    if given.output and given.report and given.output.resolve() == given.report.resolve():
        raise InputError("--output and --report name the same file. Give each its own.")


def _options(given: Arguments, config: Config | None) -> Options:
    layout_path = given.layout_path or (config.fsr.layout if config and config.fsr else None)
    shared = {name: getattr(given, name) for name in Options.__dataclass_fields__ if name != "layout"}
    return Options(**shared, layout=read_layout(layout_path) if layout_path else None)


def _mapping(texts: tuple[str, ...]) -> dict[str, str]:
    mapping = {}
    for text in texts:
        label, _, action = text.rpartition("=")
        if not (label.strip() and action.strip()):
            raise InputError(f"--map {text} is not LABEL=ACTION. Write it as in: --map finger1=open")
        if label_key(mapping.setdefault(label_key(label), action)) != label_key(action):
            raise InputError(f"--map gives {label} two actions. Keep one.")
    return mapping


def _wearer(given: Arguments, config: Config | None) -> Wearer:
    """What is not given stays as in that wearer's present profile."""
    store = Store(config.state_dir if config else Path())
    known = Wearer(given.wearer if given.wearer is not None else store.wearer() if config else Wearer().id)
    store.folder(known.id)
    with contextlib.suppress(InputError):
        if config and (active := store.active(known.id)):
            known = active.profile.wearer
    return Wearer(known.id, given.side or known.side, given.socket or known.socket)  # type: ignore[arg-type]


def _protocol(given: Arguments, config: Config) -> Protocol:
    if not config.sensors():
        raise InputError("The configuration has no sensor to calibrate. Add one, or run: controld setup")
    changes = {name: it for name in ("repetitions", "hold_s", "ready_s") if (it := getattr(given, name)) is not None}
    if given.grips is not None:
        changes["labels"] = [label.strip() for label in given.grips.split(",")]
    protocol = replace(PROTOCOLS[given.protocol or usual_protocol(list(config.sensors()))], **changes)
    if len({prompt.label for prompt in protocol.prompts() if prompt.phase == "hold"}) < 2:
        raise InputError("Calibration needs at least two grips. Name them as in: --grips rest,open,power")
    return protocol


def _capture(config: Config, protocol: Protocol, wearer: Wearer, console: Console, trace: bool) -> Path:
    prompts = protocol.prompts()
    minutes = sum(prompt.seconds for prompt in prompts) / 60
    console.out(f"{protocol.about}: {', '.join(protocol.labels)}; {protocol.repetitions} times.", highlight=False)
    console.out(f"It takes {minutes:.1f} minutes, with the hand paused. Ctrl-C breaks off.", highlight=False)
    switch_wearer(config, wearer.id)
    folder = Store(config.state_dir).new_folder(wearer.id, "calibrations")
    try:
        with capturing(config, folder) as capture, terminal.guiding(console, trace) as show:
            capture.play(prompts, show)
    except KeyboardInterrupt:
        raise Failure(
            f"Broken off; the profile is unchanged. To use what was recorded: controld calibrate {folder} --config FILE"
        ) from None
    return folder
