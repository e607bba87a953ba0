"""Trains SpeechCueLLM's adapter."""
