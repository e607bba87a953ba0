"""What describes a Whisper and an embedding. Nothing here loads a network."""

from dataclasses import dataclass

from sercue.storage import cache

ENCODER_VERSION = 5  # part of the cache's keys: raise it when the encoder's arithmetic changes


@dataclass(frozen=True)
class EncoderSettings:
    """Everything that decides an embedding, apart from the number format."""

    name: str
    fingerprint: str
    layers: tuple[int, ...]
    exact: bool = False  # padded to 30 s, instead of with the padding remembered

    @property
    def embedding_space(self) -> str:
        """Users' calibrations hold this, so the text that is hashed can never change."""
        values = f"fingerprint={self.fingerprint!r}, layers={self.layers!r}, exact={self.exact!r}"
        return cache.key(f"EncoderSettings(name='', {values})".encode())[:16]


@dataclass(frozen=True)
class Specification:
    """What is known of a Whisper beside its weights: its size, and its special tokens."""

    fingerprints: list[str]  # of the encoder's weights up to each layer, from layer 0
    decoder_layers: int
    heads: int
    head_width: int
    languages: dict[str, int]  # empty for a model of English alone
    start: int
    task: list[int]
    no_timestamps: int | None  # None: it was saved without what transcribing needs
    end: int
    suppressed: list[int]
    suppressed_first: list[int]
    alignment_heads: list[list[int]]
