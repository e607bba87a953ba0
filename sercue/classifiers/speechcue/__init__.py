"""SpeechCueLLM: an LLM reads the transcript and the cues in words."""
