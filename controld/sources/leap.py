"""Features and health of the leap source."""

from controld.sources.source import SourceModel


class LeapModel(SourceModel, tag="leap", frozen=True, kw_only=True):
    pass
