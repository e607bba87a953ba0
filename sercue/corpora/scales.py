"""Which headings name a rating scale."""

import re
import unicodedata

from sercue.corpora.sheets import plain

_USUAL = {
    **dict.fromkeys(("valence", "emoval"), "valence"),
    **dict.fromkeys(("activation", "arousal", "emoact"), "activation"),
    **dict.fromkeys(("dominance", "emodom"), "dominance"),
    "intensity": "intensity",
}
_MARKED = re.compile(r"(?:mean )?(?:ratings? (.+)|(.+?) (?:mean )?ratings?)")


def find_scale(heading: str) -> str | None:
    """`Arousal` is activation; `stress_rating` and `Rating: stress` are stress."""
    words = re.sub(r"[\s_:.()\[\]-]+", " ", unicodedata.normalize("NFC", heading)).strip().lower()
    if words == "rating":
        return words
    if not (marked := _MARKED.fullmatch(words)):
        return _USUAL.get(plain(words))
    name = marked[1] or marked[2]
    return _USUAL.get(plain(name), name)
