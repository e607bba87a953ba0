"""How far the cues describe the voice and not the room, on validation speakers.

python benchmarks/cues.py $SERCUE_CORPORA
"""

import argparse
import re
from pathlib import Path

import pandas as pd
from accuracy import ravdess
from channels import CHANGES

from sercue import audio
from sercue.classifiers.models import open_model
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.cues import CUES, Thresholds, measuring
from sercue.cues.measuring import MeasuredClip
from sercue.runtime import parallel

CLIPS = 60  # of each corpus


def syllables(text: str) -> int:
    """Groups of vowel letters, less a silent final e."""
    words = re.findall(r"[a-z']+", text.lower())
    spoken = (re.sub(r"(?<=[^aeiouyl])e$|(?<=[^aeiouytd])ed$", "", word) for word in words)
    return sum(max(1, len(re.findall(r"[aeiouy]+", word))) for word in spoken)


def read(clips: list[audio.Samples], thresholds: Thresholds) -> pd.DataFrame:
    """Each clip's values, and its categories; NaN where it has no speech."""
    rows = []
    for clip in measuring.measure_many(clips):
        readings = thresholds.read(clip.measurements) if isinstance(clip, MeasuredClip) else ()
        values = {("value", x.cue): x.value for x in readings}
        rows.append(values | {("category", x.cue): x.category for x in readings})
    table = pd.DataFrame(rows)
    return table.set_axis(pd.MultiIndex.from_tuples(table.columns), axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    sets = {
        "everyday": make_split(open_corpus(corpora / "everyday")).validation.dropna(subset="text"),
        "CREMA-D": make_split(open_corpus(corpora / "crema-d")).validation,
        "RAVDESS": ravdess(corpora, range(1, 9)).clips,
    }
    clips = pd.concat({name: own.sample(CLIPS, random_state=0) for name, own in sets.items()})
    measured = measuring.measure_many([Path(x) for x in clips.path])
    clips = clips[[isinstance(clip, MeasuredClip) for clip in measured]]
    originals, thresholds = [audio.load(Path(x)) for x in clips.path], open_model().thresholds
    before = read(originals, thresholds)

    table = {}
    for name, change in CHANGES.items():
        after = read(parallel.on_all_cores(change, originals), thresholds)
        table[name] = {
            cue: f"{before.value[cue].corr(after.value[cue]):.2f} / "
            f"{(before.category[cue] == after.category[cue]).mean():.0%}"
            for cue in CUES
        }
    print("Correlation with the unchanged clip / same category")
    print(pd.DataFrame(table).T.to_string())

    found = [len(measuring.measure_one(x).contours.syllables) for x in originals]
    counts = pd.DataFrame({"found": found, "written": clips.text.map(syllables)})
    for name, own in counts.groupby(level=0):
        ratio, near = (own.found / own.written).median(), (own.found - own.written).abs() <= 1
        print(f"Syllables, {name}: median ratio {ratio:.2f}, within one on {near.mean():.0%}")


if __name__ == "__main__":
    main()
