"""Corpora: one reader for each layout, all giving one table."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from sercue.corpora.corpus import Corpus
    from sercue.corpora.opening import find_corpora, open_corpus

__all__ = ["Corpus", "find_corpora", "open_corpus"]
# The readers need pandas, and one clip, whose sidecars are looked for here, does not.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__, submod_attrs={"corpus": ["Corpus"], "opening": ["find_corpora", "open_corpus"]}
)
