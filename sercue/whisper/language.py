"""The languages that Whisper knows, and which of them a text is written in."""

from collections import Counter
from collections.abc import Collection, Sequence

from sercue.errors import SercueError

_CODES_AND_NAMES = """
en English, af Afrikaans, sq Albanian, am Amharic, ar Arabic, hy Armenian, as Assamese,
az Azerbaijani, ba Bashkir, eu Basque, be Belarusian, bn Bengali, bs Bosnian, br Breton,
bg Bulgarian, my Burmese, yue Cantonese, ca Catalan, zh Chinese, hr Croatian, cs Czech, da Danish,
nl Dutch, et Estonian, fo Faroese, fi Finnish, fr French, gl Galician, ka Georgian, de German,
el Greek, gu Gujarati, ht Haitian, ha Hausa, haw Hawaiian, he Hebrew, hi Hindi, hu Hungarian,
is Icelandic, id Indonesian, it Italian, ja Japanese, jw Javanese, kn Kannada, kk Kazakh, km Khmer,
ko Korean, lo Lao, la Latin, lv Latvian, ln Lingala, lt Lithuanian, lb Luxembourgish,
mk Macedonian, mg Malagasy, ms Malay, ml Malayalam, mt Maltese, mi Maori, mr Marathi, mn Mongolian,
ne Nepali, no Norwegian, nn Nynorsk, oc Occitan, ps Pashto, fa Persian, pl Polish, pt Portuguese,
pa Punjabi, ro Romanian, ru Russian, sa Sanskrit, sr Serbian, sn Shona, sd Sindhi, si Sinhala,
sk Slovak, sl Slovenian, so Somali, es Spanish, su Sundanese, sw Swahili, sv Swedish, tl Tagalog,
tg Tajik, ta Tamil, tt Tatar, te Telugu, th Thai, bo Tibetan, tr Turkish, tk Turkmen, uk Ukrainian,
ur Urdu, uz Uzbek, vi Vietnamese, cy Welsh, yi Yiddish, yo Yoruba
"""
NAMES = dict(entry.split() for entry in _CODES_AND_NAMES.split(","))
_DOUBT = 4.0  # in log-likelihood: a short line fits many languages nearly as well
_LINES_AT_ONCE, _RAREST_SHARE = 10, 0.05


def parse(text: str) -> str:
    """The code for "de", "DE", "de-AT" or "German"."""
    word = text.strip().casefold().replace("_", "-").partition("-")[0]
    for code, name in NAMES.items():
        if word in (code, name.casefold()):
            return code
    raise SercueError(f"Whisper knows no language {text[:40]!r}. Give a code such as en, de or zh.")


def may_be_written_in(text: str, languages: Collection[str]) -> bool:
    import py3langid

    ranked = py3langid.rank(text)
    return any(code in languages and score >= ranked[0][1] - _DOUBT for code, score in ranked)


def of_texts(texts: Sequence[str]) -> tuple[str, ...]:
    """The languages of a corpus's lines, judged several at a time for certainty."""
    import py3langid

    texts = [text for text in texts if text]
    starts = range(0, len(texts), _LINES_AT_ONCE)
    found = Counter(py3langid.classify(" ".join(texts[n : n + _LINES_AT_ONCE]))[0] for n in starts)
    return tuple(code for code in NAMES if found[code] > _RAREST_SHARE * len(starts))
