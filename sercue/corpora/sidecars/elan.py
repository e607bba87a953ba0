"""An ELAN file's tiers, dependent ones too."""

from pathlib import Path
from xml.etree import ElementTree

from sercue.corpora.sidecars.tiers import Tier
from sercue.corpora.sidecars.timed_text import TimedText
from sercue.errors import SercueError

_MOST_LEVELS = 20  # of tiers that depend on each other


def read_tiers(path: Path) -> list[Tier]:
    try:
        return _tiers(ElementTree.parse(path).getroot())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SercueError(f"{path} is not a readable ELAN file. Save it again in ELAN.") from error


def _tiers(document: ElementTree.Element) -> list[Tier]:
    if document.tag != "ANNOTATION_DOCUMENT":
        raise ValueError(document.tag)
    # ELAN's times count from this point of the recording, where that was trimmed or synchronised.
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    media.sort(key=lambda medium: not medium.get("MIME_TYPE", "").startswith("audio"))
    origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    seconds = {
        slot.get("TIME_SLOT_ID"): (int(slot.attrib["TIME_VALUE"]) + origin) / 1000
        for slot in document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    }
    annotations = {x.get("ANNOTATION_ID"): x for x in document.iterfind("TIER/ANNOTATION/*")}

    def timed(annotation: ElementTree.Element) -> TimedText | None:
        """None for the parts of a time subdivision that have no times of their own."""
        text = " ".join(annotation.findtext("ANNOTATION_VALUE", "").split())
        for _ in range(_MOST_LEVELS):
            if parent := annotation.get("ANNOTATION_REF"):
                annotation = annotations[parent]
        start, end = (seconds.get(annotation.get(f"TIME_SLOT_REF{n}")) for n in (1, 2))
        return None if start is None or end is None else TimedText(start, end, text=text or None)

    return [
        Tier(
            tier.attrib["TIER_ID"],
            list(filter(None, map(timed, tier.iterfind("ANNOTATION/*")))),
            tier.get("PARTICIPANT", "").strip(),
            tier.get("PARENT_REF"),
        )
        for tier in document.iterfind("TIER")
    ]
