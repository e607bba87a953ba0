"""Finds installed fonts for the scripts that matplotlib's own font lacks."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font

_OWN_FONT = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


class Cover(NamedTuple):
    families: list[str]  # in the order in which they are tried
    missing: set[str]  # the characters that none has
    truetype: bool  # whether all are; some OpenType fonts have CFF outlines instead


def covering(text: str) -> Cover:
    own = FT2Font(str(_OWN_FONT))
    used, missing = [own], _lacking(own, set(text))
    # matplotlib's own list is cached for good, so it lacks any font that was installed later.
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        with suppress(OSError, RuntimeError):  # damaged, or made of bitmaps
            font = FT2Font(path)
            if (left := _lacking(font, missing)) != missing and "Resort" not in font.family_name:
                _register(font)
                used.append(font)
                missing = left
        if not missing:
            break
    profiles = [font.get_sfnt_table("maxp") for font in used]
    truetype = all(profile and profile["version"] == (1, 0) for profile in profiles)
    return Cover([font.family_name for font in used], missing, truetype)


def _register(font: FT2Font) -> None:
    """For bold text too, since few such fonts have a bold face."""
    known, entry = font_manager.fontManager.ttflist, font_manager.ttfFontProperty(font)
    faces = [replace(entry, weight=weight) for weight in (400, 700)]
    known += [face for face in faces if face not in known]


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {x for x in characters if not font.get_char_index(ord(x))}


def _preference(path: str) -> tuple[bool, bool, bool, str]:
    name = Path(path).name.lower()
    return not name.endswith(".ttf"), "sans" not in name, "regular" not in name, name
