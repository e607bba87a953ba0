"""Whisper: one encoder pass gives both the transcript and the embedding."""
