"""See how a voice carries emotion, and why a model got it wrong."""

__version__ = "0.5.0"
