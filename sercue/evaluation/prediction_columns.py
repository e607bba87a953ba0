"""What the headings of another tool's table of predictions mean."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sercue.corpora import fields, segments
from sercue.corpora.corpus import CUE_COLUMNS, Corpus
from sercue.corpora.scales import find_scale
from sercue.corpora.sheets import plain
from sercue.errors import SercueError
from sercue.labels import find_label, label_name

NAMING = {
    *fields.HEADINGS["file"].split(),
    *("id", "clipid", "fileid", "audioid", "uttid", "utt", "utteranceid", "segmentid"),
    *("sampleid", "key", "name", "stem", "fname", "wavname"),
}
STARTS = set(segments.HEADINGS["start"].split())
_PREDICTED = re.compile(r"pred(s|icted|ictions?)?|hyp(othesis)?|hat|yhat|outputs?|guess|top1")
_TRUE = re.compile(r"true|truth|gold|gt|targets?|ref(erence)?|actual|expected|votes?")
_LOGITS = re.compile(r"log(its?|p|probs?|probability|probabilities|softmax)?|ll")
_SHARES = re.compile(r"p|pr|probs?|proba|probability|probabilities|posteriors?|pct|percent(age)?")
_FILLERS = re.compile(r"scores?|label|class|emotion|conf(idence)?|y|of")
_RARER_LABELS = {"oth": "other", "unk": "unknown"} | {
    name: name for name in ("other", "unknown", "contempt", "xxx")
}
# Numbers that describe a row, and are no label's score.
_DESCRIPTIVE = {
    *NAMING,
    *(plain(name) for name in CUE_COLUMNS),
    *" ".join([*fields.HEADINGS.values(), *segments.HEADINGS.values()]).split(),
    *("", "confidence", "conf", "score", "loss", "entropy", "margin", "time", "seconds", "length"),
    *("maxprob", "prob", "probability"),
}
_SHORTEST_ABBREVIATION = 3


class Scores(NamedTuple):
    """The headings that hold a number for each label."""

    labels: Mapping[str, str]  # by heading, before merging
    logits: bool | None  # None: the headings do not say whether they are
    are_bare: bool  # nothing but the label's name


class Headings:
    """Reads headings, and predicted labels, in the terms of one corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self._labels = {*corpus.all_labels, *corpus.labels}
        self._by_words = {" ".join(words): x for x in self._labels if (words := _words(x))}
        self._scales = {plain(scale): scale for scale in corpus.scales}
        if len(self._scales) == 1 and not self._labels:  # a bare `prediction` can only be that
            self._scales[""] = corpus.scales.columns[0]

    def label(self, text: str) -> str | None:
        """The corpus's label, or the usual emotion, that `text` spells or abbreviates."""
        if (name := label_name(text)) in self._labels or find_label(name):
            return name
        if numbered := re.fullmatch(r"(?:label|class)[_ ]?(\d+)", name):
            return numbered[1] if numbered[1] in self._labels else None
        if (name[:1] + name[-1:]).isalnum() and (
            spaced := self._by_words.get(" ".join(_words(name)))
        ):
            return spaced
        longer = [label for label in self._labels if label.startswith(name)]
        abbreviates = len(name) >= _SHORTEST_ABBREVIATION and name.isalpha() and len(longer) == 1
        return longer[0] if abbreviates and not is_descriptive(name) else _RARER_LABELS.get(name)

    def mentions_label(self, heading: str) -> bool:
        return self._split(heading) is not None

    def scores(self, headings: Sequence[str], table: str) -> Scores | None:
        """The columns named after labels, all in one way, as `ang` or `prob_angry` are."""
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for heading in headings:
            if (found := self._split(heading)) and not _mentions(_TRUE, "".join(found[0])):
                groups[found[0]][heading] = found[1]
        # One column alone may well be something else, such as `speaker_1`.
        kinds = {affixes: _are_logits(*affixes) for affixes, x in groups.items() if len(x) > 1}
        if sorted(kinds.values(), key=str) == [False, True]:
            kinds = {affixes: logits for affixes, logits in kinds.items() if not logits}
        if len(kinds) > 1:
            firsts = " and ".join(repr(next(iter(groups[affixes]))) for affixes in kinds)
            raise SercueError(
                f"{table} has several sets of scores ({firsts}). Give each its own table."
            )
        for (before, after), logits in kinds.items():
            labels = groups[before, after]
            if before or after:  # what is named like the others is a label too
                alike = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
                named = (
                    x for x in map(alike.fullmatch, headings) if x and not is_descriptive(x[0])
                )
                labels = {x[0]: label_name(x[1]) for x in named if x[1] != "max"} | labels
            return Scores(labels, logits, are_bare=not (before or after))
        return None

    def scale(self, heading: str) -> str | None:
        """The scale of `arousal`, `pred_valence` or `stress`, if the corpus is rated for stress."""
        rest = " ".join(word for word in _words(heading) if not _PREDICTED.fullmatch(word))
        short = {"val": "valence", "aro": "activation", "act": "activation", "dom": "dominance"}
        found = self._scales.get(plain(rest)) or find_scale(rest) or short.get(rest)
        return found if rest or is_prediction(heading) else None

    def _split(self, heading: str) -> tuple[tuple[str, str], str] | None:
        """What stands before and after the longest label in a heading, and that label."""
        if label := self.label(heading):
            return ("", ""), label
        if len(heading) > 200:
            return None
        gaps = list(re.finditer(r"[\s_.:/()\[\]%]+|(?<=[a-z])(?=[A-Z\d])|(?<=[a-z])-", heading))[:8]
        starts, ends = [0, *(x.end() for x in gaps)], [len(heading), *(x.start() for x in gaps)]
        pieces = sorted(((a, b) for a in starts for b in ends if a < b), key=lambda x: x[0] - x[1])
        for start, end in pieces:
            if (end - start) < len(heading) and (label := self._whole_label(heading[start:end])):
                return (heading[:start], heading[end:]), label
        return None

    def _whole_label(self, piece: str) -> str | None:
        is_affix = any(x.fullmatch(piece.lower()) for x in (_PREDICTED, _SHARES, _LOGITS, _FILLERS))
        return None if is_affix and label_name(piece) not in self._labels else self.label(piece)


def is_prediction(heading: str) -> bool:
    return _mentions(_PREDICTED, heading) or plain(heading).startswith(("predicted", "predlabel"))


def is_truth(heading: str) -> bool:
    return _mentions(_TRUE, heading) or plain(heading) == "groundtruth"


def is_label(heading: str) -> bool:
    return plain(heading) in fields.HEADINGS["label"].split()


def is_descriptive(heading: str) -> bool:
    return plain(heading) in _DESCRIPTIVE


def _are_logits(before: str, after: str) -> bool | None:
    if _mentions(_LOGITS, f"{before} {after}"):
        return True
    return False if "%" in before + after or _mentions(_SHARES, f"{before} {after}") else None


def _mentions(pattern: re.Pattern[str], heading: str) -> bool:
    return any(map(pattern.fullmatch, _words(heading)))


def _words(heading: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:/()\[\]-]+", " ", heading).lower().split()
