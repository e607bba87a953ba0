"""Fits thresholds, the KAN and the LoRA adapter."""

from sercue.training.estimate import estimate_seconds
from sercue.training.options import TrainingOptions
from sercue.training.trainer import check, train

__all__ = ["TrainingOptions", "check", "estimate_seconds", "train"]
