"""The functions that `import sercue` offers. Each does what its command does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sercue.analysis import Analyzer, shared_analyzer
from sercue.audio.arrays import from_array
from sercue.classifiers.models import DEFAULT_MODEL
from sercue.commands import progress_bars
from sercue.conversations.diarisation import SpeakerCount
from sercue.conversations.recording import hear_recording
from sercue.errors import SercueError
from sercue.labels import format_labels, merged_labels, parse_labels
from sercue.results import Analysis, Request
from sercue.whisper import language as languages

if TYPE_CHECKING:
    from sercue.evaluation.runner import Table
    from sercue.evaluation.runs import Run

type Labels = str | Sequence[str] | None


def analyze(
    sound: Any,
    *,
    sample_rate: float | None = None,
    text: str | None = None,
    labels: Labels = None,
    language: str | None = None,
    speakers: SpeakerCount | None = None,
    model: str | Path = DEFAULT_MODEL,
    checkpoints: Sequence[str | Path] = (),
) -> Analysis:
    """The cues, the transcript and every classifier's prediction for one recording.

    `sound` is a path, a file's bytes, or an array of samples with its `sample_rate`.
    """
    label_set, is_path = _label_set(labels), isinstance(sound, str | Path)
    if (is_path or isinstance(sound, bytes)) != (sample_rate is None):
        raise SercueError("An array needs its sample_rate, and a file has its own.")
    if sample_rate is not None:
        sound = from_array(np.asarray(sound), sample_rate)
    request = Request(
        Path(sound).expanduser() if is_path else sound,
        name=str(sound) if is_path else "",
        text=text,
        labels=parse_labels(label_set) if label_set else None,
        merges=merged_labels(label_set),
        language=language and languages.parse(language),
    )
    return hear_recording(
        _analyzer(model, checkpoints),
        request,
        speakers=speakers,
        sidecars=is_path,
        progress=progress_bars(),
    )


def evaluate(
    corpus: str | Path,
    *,
    labels: Labels = None,
    predictions: "Mapping[str, Table] | None" = None,
    model: str | Path = DEFAULT_MODEL,
    checkpoints: Sequence[str | Path] = (),
    **options: Any,
) -> "Run":
    """A stored run. `predictions` holds a DataFrame or a file for each classifier of your own.

    `options` are `split`, `protocol`, `classifiers` and `transcribe`.
    """
    from sercue.corpora import open_corpus
    from sercue.evaluation import runner

    if not isinstance(predictions, Mapping | None):
        raise SercueError('Give each table of predictions a name: predictions={"mine": table}.')
    return runner.evaluate(
        open_corpus(corpus, _label_set(labels)),
        analyzer=_analyzer(model, checkpoints),
        predictions=predictions,
        progress=progress_bars(),
        **options,
    )


def crossvalidate(
    corpus: str | Path,
    *,
    labels: Labels = None,
    folds: str | int | None = None,
    classifiers: Sequence[str] | None = None,
    protocol: str | None = None,
    **training: Any,
) -> "Run":
    """The run that pools all folds. `training` takes the fields of `TrainingOptions`."""
    from sercue.classifiers.training_options import TrainingOptions
    from sercue.corpora import open_corpus
    from sercue.evaluation import crossvalidation

    plan = crossvalidation.plan(
        open_corpus(corpus, _label_set(labels)),
        folds=folds,
        classifiers=classifiers,
        protocol=protocol,
        options=TrainingOptions(**training),
    )
    return crossvalidation.crossvalidate(plan, progress_bars())


def explore(run: "Run | str", *, inline: bool | None = None) -> str:
    """Start the page, opened on a run, and return its address. A notebook shows it inline."""
    from sercue.ui.serving import show_run

    return show_run(run if isinstance(run, str) else run.info.id, inline=inline)


def _analyzer(model: str | Path, checkpoints: Sequence[str | Path]) -> Analyzer:
    listed = [checkpoints] if isinstance(checkpoints, str | Path) else checkpoints
    return shared_analyzer(str(model), list(map(str, listed)))


def _label_set(labels: Labels) -> str | None:
    return labels if labels is None or isinstance(labels, str) else format_labels(map(str, labels))
