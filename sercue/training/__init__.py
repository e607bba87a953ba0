"""Fits thresholds, the KAN and the LoRA adapter."""

from sercue.training.estimate import estimate_seconds
from sercue.training.options import TrainingOptions
from sercue.training.trainer import train

__all__ = ["TrainingOptions", "estimate_seconds", "train"]
