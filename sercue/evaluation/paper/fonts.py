"""Finds installed fonts for the scripts that matplotlib's own font lacks."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font

_OWN_FONT = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def covering(text: str) -> tuple[list[str], set[str]]:
    """The font families that draw `text`, in order, and the characters that none has."""
    own = FT2Font(str(_OWN_FONT))
    families, missing = [own.family_name], _lacking(own, set(text))
    # matplotlib's own list is cached for good, so it lacks any font that was installed later.
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        with suppress(OSError, RuntimeError):  # damaged, or made of bitmaps
            font = FT2Font(path)
            if (left := _lacking(font, missing)) != missing and "Resort" not in font.family_name:
                _register(font)
                families.append(font.family_name)
                missing = left
        if not missing:
            break
    return families, missing


def _register(font: FT2Font) -> None:
    """For bold text too, since few such fonts have a bold face."""
    known, entry = font_manager.fontManager.ttflist, font_manager.ttfFontProperty(font)
    faces = [replace(entry, weight=weight) for weight in (400, 700)]
    known += [face for face in faces if face not in known]


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {x for x in characters if not font.get_char_index(ord(x))}


def _preference(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name.lower()
    return "sans" not in name, "regular" not in name, name
