"""The two classifiers, and the rule that combines their verdicts."""
