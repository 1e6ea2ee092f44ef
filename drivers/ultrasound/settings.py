"""The [ultrasound] table. Importing this stays cheap, since reading the configuration needs it."""

from msgspec import Struct


class UltrasoundSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    device: str
