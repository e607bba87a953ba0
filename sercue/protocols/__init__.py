"""What a classifier is told about a clip: its words, its dialogue and its speaker's usual voice."""

from sercue.protocols.requests import (
    PROTOCOLS,
    default_protocol,
    plan,
    requests_for,
    with_context_cues,
)

__all__ = ["PROTOCOLS", "default_protocol", "plan", "requests_for", "with_context_cues"]
