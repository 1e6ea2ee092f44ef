"""Writes values for the TOML files that people edit."""

import msgspec


def toml_value(value: str | float | list[str]) -> str:
    # For these types JSON is TOML, but for the delete character.
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode().replace("\x7f", "\\u007f")
