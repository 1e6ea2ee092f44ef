"""Reads and writes the TOML files that people edit: the configuration, layouts and import recipes."""

import re
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from controld.errors import InputError

T = TypeVar("T")
MAX_BYTES = 1 << 20

_PLAIN_WORDS = {
    r"Object contains unknown field": "there is no key",
    r"Object missing required field": "it lacks the key",
    r" - at `\$\.?([^`]*)`": r" (at `\1`)",
    r"`str( \| null)?`": "text in quotes",
    r"`int( \| null)?`": "a whole number",
    r"`float( \| null)?`": "a number",
    r"`bool`": "true or false",
    r"`object( \| null)?`": "a table",
    r"^Expected": "expected",
    r"^Invalid (enum )?value": "there is no choice called",
}


def read_toml(path: Path, kind: type[T], what: str) -> T:
    """`what` names the file in errors, as in "configuration"."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no {what}. Check the path.")
        return msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), kind, strict=False, dec_hook=_path)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The {what} {path} is not valid TOML: {error}. Correct that line.") from error
    except msgspec.ValidationError as error:
        cause = str(error)
        for pattern, words in _PLAIN_WORDS.items():
            cause = re.sub(pattern, words, cause)
        raise InputError(f"In the {what} {path}, {cause.rstrip('.')}. Correct it and try again.") from error


def toml_value(value: str | float | list[str]) -> str:
    # For these types JSON is TOML, but for the delete character.
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode().replace("\x7f", "\\u007f")


def _path(kind: type, value: object) -> Path:
    if kind is not Path or not isinstance(value, str) or not value:
        raise TypeError("expected a path in quotes")
    return Path(value).expanduser()
