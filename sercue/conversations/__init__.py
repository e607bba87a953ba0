"""Speech of several utterances, recorded or live, each judged in the light of the earlier ones."""
