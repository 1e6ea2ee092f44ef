"""One answer from the latest readings of several sensors."""

from collections.abc import Mapping, Sequence

from controld.sources.source import Reading, Source

MAX_LEAD = 2.0  # in usual margins, so that one overconfident sensor cannot drown the others


def fuse(team: Sequence[str], readings: Mapping[str, Reading], sources: Mapping[str, Source]) -> Reading:
    """The summed scores name the label. Most of the members whose gates accept anything must accept that one."""
    members = [readings[source] for source in team]
    best = members[0].best
    if any(member.best != best for member in members):
        leads = [_leads(readings[source].scores, sources[source].gate.usual_margin) for source in team]
        sums = list(map(sum, zip(*leads, strict=True)))
        best = sums.index(max(sums))
    sure = [member for member in members if member.accepted]
    efforts = [member.effort for member in sure if member.best == best]
    accepted = 2 * len(efforts) > len(sure)
    effort = sum(efforts) / len(efforts) if accepted else 0.0
    return Reading(max(member.time for member in members), None, best, [], accepted, effort)


def _leads(scores: list[float], margin: float) -> list[float]:
    top = max(scores)
    return [max((score - top) / margin, -MAX_LEAD) for score in scores]
