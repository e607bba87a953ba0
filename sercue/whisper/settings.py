"""What decides an embedding. Nothing here loads a network."""

from dataclasses import dataclass

from sercue.storage import cache

ENCODER_VERSION = 4  # part of the cache's keys: raise it when the encoder's arithmetic changes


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
