"""Whisper-KAN: a Whisper embedding into a Kolmogorov-Arnold network."""
