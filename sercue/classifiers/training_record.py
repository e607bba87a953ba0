"""What a classifier was trained on, so that scores on the same voices can be marked."""

from collections.abc import Iterable
from dataclasses import dataclass, field

DIGEST_DIGITS = 12


@dataclass(frozen=True)
class TrainingData:
    corpus: str
    format: str
    clips: int
    speakers: list[str]  # those of the validation clips too
    digests: str = field(default="", repr=False)  # of those clips' audio, with spaces between


class Familiarity:
    def __init__(self, records: Iterable[TrainingData]) -> None:
        self._records = list(records)
        self._digests = {digest for data in self._records for digest in data.digests.split()}

    def speakers_of(self, corpus: str) -> set[str]:
        """Those that were trained on, in the corpus of this name or format.

        Two corpora may share a name, so it counts only where the audio is not on record.
        """
        return {
            name
            for data in self._records
            if corpus == data.format or (corpus == data.corpus and not data.digests)
            for name in data.speakers
        }

    def has_heard(self, digest: str | None) -> bool:
        """Whether this audio was trained on, under whatever name."""
        return digest is not None and digest[:DIGEST_DIGITS] in self._digests
