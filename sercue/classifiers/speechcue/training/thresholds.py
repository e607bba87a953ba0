"""Fits the thresholds that a lone clip is read by: those of people who just talk."""

from dataclasses import replace

import pandas as pd

from sercue.cues import Thresholds
from sercue.cues.thresholds import FEWEST_CLIPS
from sercue.cues.voice import fit_effort, fit_groups
from sercue.errors import SercueError

CHILD_YEARS = 13  # about when boys' voices break
CLIPS_PER_SPEAKER = 5  # so that no few talkative people set the standard


def fit_lone_thresholds(acted: pd.DataFrame, everyday: pd.DataFrame) -> Thresholds:
    """Both are clips with a column of `cues`. The acted ones share one microphone gain.

    They teach what effort sounds like, and that a woman who shouts is no child.
    """
    acted, everyday = (c[[bool(cues.voice) for cues in c.cues]] for c in (acted, everyday))
    if acted.empty or everyday.empty:
        raise SercueError("Thresholds need clips with audio of voiced speech.")
    effort = fit_effort([cues.voice for cues in acted.cues], [cues.volume for cues in acted.cues])

    everyday = everyday.groupby(everyday.speaker.fillna(everyday.id)).head(CLIPS_PER_SPEAKER)
    clips = pd.concat([acted, everyday], ignore_index=True)
    clips["group"] = clips.gender.mask(clips.age < CHILD_YEARS, "child")
    groups = clips.group[len(acted) :]
    thresholds = Thresholds.fit(list(everyday.cues), groups=list(groups), effort=effort)
    known = clips[clips.group.isin(thresholds.groups)]
    if (known.group.value_counts() >= FEWEST_CLIPS).sum() < 2:
        return thresholds
    scores = fit_groups([cues.voice for cues in known.cues], list(known.group))
    return replace(thresholds, group_scores=scores)
