"""What a classifier is told about a clip: its words, its dialogue and its speaker's usual voice."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from sercue.protocols.requests import (
        PROTOCOLS,
        default_protocol,
        plan,
        requests_for,
        with_context_cues,
    )

__all__ = ["PROTOCOLS", "default_protocol", "plan", "requests_for", "with_context_cues"]
# These need pandas, and a calibration does not.
__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"requests": __all__})
