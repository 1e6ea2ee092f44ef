"""The [leap] table. Importing this stays cheap, since reading the configuration needs it."""

from msgspec import Struct


class LeapSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str = ""
