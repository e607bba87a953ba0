"""The options that `train` and `crossvalidate` share."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sercue.commands import above_zero, positive

if TYPE_CHECKING:
    from sercue.classifiers.training_options import TrainingOptions


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--most-clips", type=positive, nargs="+", metavar="N", help="a subset of each corpus")
    add(
        "--everyday",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="corpora of people who just talk (default: what the shipped models kept of theirs)",
    )
    add("--most-everyday", type=positive, metavar="N", help="a subset of each of those")
    add("--seed", type=int)
    add("--precision", choices=["float32", "bf16", "int8"], help="default: the fastest here")
    add = parser.add_argument_group("Whisper-KAN").add_argument
    add(
        "--whisper", type=_name_or_folder, metavar="NAME", help="any Whisper, by Hub name or folder"
    )
    add("--layers", type=positive, nargs="+", metavar="N", help="default: the middle ones")
    add("--exact", action="store_true", help="pad every clip to 30 s, as stock Whisper does")
    add("--plain", action="store_true", help="the paper's head: no bottleneck and no transfer")
    add("--copies", type=positive, metavar="N", help="altered copies of each clip (default: none)")
    add("--weights", type=above_zero, nargs="+", metavar="W", help="of each corpus's clips")
    add = parser.add_argument_group("SpeechCueLLM").add_argument
    add("--llm", type=_name_or_folder, metavar="NAME", help="any causal LM, by Hub name or folder")
    add("--lines", type=Path, nargs="+", metavar="FILE", help="tables of text and label")
    add("--chat", action="store_true", help="wrap prompts in the LLM's chat template")
    add("--epochs", type=positive)
    add("--learning-rate", type=above_zero, metavar="RATE")
    add("--batch", type=positive, help="targets in a step")
    add("--frozen-layers", type=positive, metavar="N", help="leave the lowest N without LoRA")


def training_options(args: argparse.Namespace, **others: Any) -> "TrainingOptions":
    from sercue.classifiers.training_options import TrainingOptions

    given: dict[str, Any] = {
        name: tuple(x) if isinstance(x, list) else x for name, x in vars(args).items()
    } | others
    names = [field.name for field in fields(TrainingOptions)]
    return TrainingOptions(**{name: given[name] for name in names if given.get(name) is not None})


def _name_or_folder(text: str) -> str:
    """The model records this, and must open from any working directory."""
    return str(Path(text).absolute()) if Path(text).is_dir() else text
