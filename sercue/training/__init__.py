"""Turns corpora into training sets, and those into models."""

from sercue.classifiers.training_options import TrainingOptions
from sercue.training.estimate import estimate_seconds
from sercue.training.trainer import check, train

__all__ = ["TrainingOptions", "check", "estimate_seconds", "train"]
