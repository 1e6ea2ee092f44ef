"""The hands that controld can drive. Importing this stays cheap, since reading the configuration needs it."""

from drivers.hands.ability import AbilitySettings

AnyHandSettings = AbilitySettings
