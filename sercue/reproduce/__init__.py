"""The comparisons of the SpeechCueLLM and Whisper-KAN papers, on any corpus."""
