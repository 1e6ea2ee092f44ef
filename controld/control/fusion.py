"""One answer from the latest readings of several sensors."""

from collections.abc import Mapping, Sequence

from controld.sources.source import Reading, Source

MAX_LEAD = 2.0  # in usual margins, so that one overconfident sensor cannot drown the others


def fuse(team: Sequence[str], readings: Mapping[str, Reading], sources: Mapping[str, Source]) -> Reading:
    """The summed scores name the label. Most of the members whose gates accept anything must accept that one."""
    if len(team) == 1:
        return readings[team[0]]
    members = [readings[source] for source in team]
    scores = [0.0] * len(members[0].scores)
    for source, member in zip(team, members, strict=True):
        top, margin = max(member.scores), sources[source].gate.usual_margin
        for label, score in enumerate(member.scores):
            scores[label] += max((score - top) / margin, -MAX_LEAD)
    best = scores.index(max(scores))
    sure = [member for member in members if member.accepted]
    efforts = [member.effort for member in sure if member.best == best]
    accepted = 2 * len(efforts) > len(sure)
    effort = sum(efforts) / len(efforts) if accepted else 0.0
    return Reading(max(member.time for member in members), None, best, scores, accepted, effort)
