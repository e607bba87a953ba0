"""Trains Whisper-KAN's head."""
