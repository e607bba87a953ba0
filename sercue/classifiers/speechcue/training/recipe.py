"""From corpora to SpeechCueLLM's part of a model: thresholds, adapter and temperature."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from sercue.classifiers import confidence, models
from sercue.classifiers.models import LlmPart, Model
from sercue.classifiers.speechcue.training.adapter import train_adapter
from sercue.classifiers.speechcue.training.blend import blend
from sercue.classifiers.speechcue.training.examples import Example
from sercue.classifiers.speechcue.training.lines import read_lines
from sercue.classifiers.speechcue.training.thresholds import fit_lone_thresholds
from sercue.classifiers.training_set import Material, TrainingSet, labels_of
from sercue.corpora.measuring import with_cues
from sercue.errors import SercueError
from sercue.runtime import hub
from sercue.whisper import language


def check(earlier: LlmPart, data: TrainingSet) -> None:
    options = data.options
    labels = _labels(data, [read_lines(path) for path in options.lines])
    if options.blend and not 0 < options.blend < 1:
        raise SercueError(f"--blend is a share between 0 and 1, not {options.blend:g}.")
    alike = (earlier.base, earlier.chat, earlier.labels) == (options.llm, options.chat, labels)
    if options.blend and not alike:
        raise SercueError(
            f"--blend needs the earlier adapter's LLM ({earlier.base}), its setting of --chat, "
            f"and its labels ({', '.join(earlier.labels)})."
        )
    hub.locate(options.llm)  # a wrong name must not wait for other classifiers' training


def train(model: Model, data: TrainingSet) -> Model:
    if data.with_audio and data.everyday:  # the adapter's words mean these, so they go together
        acted, *everyday = (
            with_cues(material.corpus, material.train, data.progress)
            for material in (data.with_audio[0], *data.everyday)
        )
        thresholds = fit_lone_thresholds(acted, pd.concat(everyday, ignore_index=True))
        model = replace(model, thresholds=thresholds)
    model = replace(model, speechcue=_adapter(model, data))
    if confidence.is_scripted_set(data):
        return model
    judged = confidence.validated(model, data, "speechcue")
    (sharpening,) = confidence.product_weights(judged, ["speechcue"], model.speechcue.labels)
    return replace(model, speechcue=replace(model.speechcue, temperature=round(1 / sharpening, 4)))


def examples(
    model: Model, data: TrainingSet, material: Material, clips: pd.DataFrame
) -> list[Example]:
    clips = clips.sort_values(["dialogue", "turn"], kind="stable")
    return [
        Example(
            found.request,
            found.transcript or "",
            found.readings,
            clip.label,
            f"{material.corpus.name} {clip.dialogue or clip.id}",
        )
        for clip, found in data.analyses(material, clips, model=model, needs=("words",))
    ]


def _labels(data: TrainingSet, lines: Sequence[Sequence[Example]]) -> tuple[str, ...]:
    return labels_of(data.materials, (line.label for table in lines for line in table))


def _adapter(model: Model, data: TrainingSet) -> LlmPart:
    options = data.options
    lines = [read_lines(path) for path in options.lines]
    labels = _labels(data, lines)
    materials = [material.only(labels) for material in data.materials]
    everyday = data.everyday if "neutral" in labels else ()
    train = [examples(model, data, m, m.train) for m in materials] + lines
    validation = [examples(model, data, m, m.validation) for m in materials]
    ordinary = [  # their voices are what counts, so those without words are not transcribed
        example
        for material in everyday
        for example in examples(model, data, material, material.train.fillna({"text": ""}))
    ]
    files, checkpoint = train_adapter(train, validation, labels, options, data.progress, ordinary)
    data.checkpoints.append(checkpoint)
    records = tuple(material.record() for material in (*materials, *everyday))
    languages = language.of_texts([example.text for corpus in train for example in corpus])
    if options.blend:
        files = blend(files, models.read_files(model.weights(model.speechcue)), options.blend)
        records += tuple(record for record in model.speechcue.data if record not in records)
    weights = models.write_weights(model.folder, "speechcue", files)
    return LlmPart(weights, labels, options.llm, records, chat=options.chat, languages=languages)
