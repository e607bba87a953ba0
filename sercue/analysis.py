"""Clips in, one Analysis each out: the only path that the page, the commands and training use.

A clip is measured, read against thresholds, heard by Whisper and then given to the classifiers.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any, cast

from sercue.classifiers import predicting, registry
from sercue.classifiers.checkpoint import Checkpoint
from sercue.classifiers.interface import Classifier
from sercue.classifiers.models import DEFAULT_MODEL, Model, open_model
from sercue.cues import CUES_VERSION, Measurements, Readings, measuring
from sercue.cues.measuring import MeasuredClip
from sercue.errors import ClipError
from sercue.results import Analysis, Failure, Need, Request
from sercue.runtime.precision import has_gpu
from sercue.storage import ASSETS, cache
from sercue.whisper.listener import Listener
from sercue.whisper.settings import ENCODER_VERSION

BORROWED_THRESHOLDS = (
    "This model's thresholds were fitted on earlier measurements, so the shipped ones are used."
)
_NOTHING_TO_MEASURE = "The clip has neither audio nor cues."


class Analyzer:
    """Cheap to make and safe to share between threads. Networks load when first needed.

    `checkpoints` are Hugging Face audio classifiers to run beside the model's own; `llm` names a
    causal LM to use zero-shot in place of the model's adapter; `whisper` is a folder with the
    model's own encoder; `exact` transcribes on the padded path.
    """

    def __init__(
        self,
        model: str | Path | Model = DEFAULT_MODEL,
        *,
        checkpoints: Iterable[str | Path] = (),
        llm: str | None = None,
        chat: bool = False,
        whisper: str | None = None,
        precision: str | None = None,
        exact: bool = False,
    ) -> None:
        self.model = model if isinstance(model, Model) else open_model(model)
        if llm is not None:
            self.model = self.model.zero_shot(llm, chat=chat)
        self.listener = Listener(self.model.encoder, whisper, precision, exact)
        self._own = registry.built_in(self.model, self.listener)
        self._added: list[Classifier] = list(map(Checkpoint, checkpoints))

    @property
    def classifiers(self) -> dict[str, Classifier]:
        """By name: the model's own, the registered ones, and those added to this analyzer."""
        added = {classifier.name for classifier in self._added}
        registered = [x for x in registry.registered() if x.name not in added]
        return registry.by_name([*self._own, *registered, *self._added])

    def beside(self, *classifiers: Classifier) -> Analyzer:
        """An analyzer with the same networks, and with these classifiers too."""
        wider = copy.copy(self)
        wider._added = [*self._added, *classifiers]
        return wider

    def find[Kind](self, kind: type[Kind] | Any) -> Kind:
        """The first classifier with an optional interface, such as `Adaptable`."""
        return cast(Kind, next(x for x in self.classifiers.values() if isinstance(x, kind)))

    @property
    def fingerprint(self) -> str:
        """Of the model and the stages before the classifiers, each of which has its own."""
        versions = measuring.TRIMMING_VERSION, CUES_VERSION, ENCODER_VERSION
        listener = self.listener
        return cache.key(self.model.fingerprint, listener.precision, listener.exact, versions)

    def warm_up(self) -> None:
        self.analyze(Request(ASSETS / "whisper-reference.flac"))

    def analyze(self, request: Request) -> Analysis:
        return self.classify(self.measure(request))

    def measure(self, request: Request) -> Analysis:
        """The cues, their contours and their words. This needs no network and is quick."""
        if request.audio is not None:
            return self._read(request, measuring.measure_one(request.audio))
        if request.measurements is None:
            raise ClipError(_NOTHING_TO_MEASURE)
        return self._read(request, MeasuredClip(request.measurements))

    def classify(self, analysis: Analysis) -> Analysis:
        """Add the transcript and the predictions."""
        (result,) = self.classify_many([analysis])
        if isinstance(result, Failure):
            raise ClipError(result.reason)
        return result

    def classify_many(self, clips: Sequence[Analysis]) -> list[Analysis | Failure]:
        return predicting.predict(self.classifiers, self.hear_many(clips))

    def hear_many(self, clips: Sequence[Analysis]) -> list[Analysis]:
        """Add what the classifiers need of Whisper, unless a clip has it: words and embedding."""
        classifiers = self.classifiers
        involved = [predicting.involved(classifiers, clip.request) for clip in clips]
        listener = self.listener
        for is_due, stage in (
            (_lacks_words, listener.transcribed),
            (_may_be_foreign, lambda some: list(map(listener.with_language, some))),
            (_lacks_embedding, listener.embedded),
        ):
            if due := [x for x, own in zip(clips, involved, strict=True) if is_due(x, own)]:
                done = dict(zip(due, stage(due), strict=True))
                clips = [done.get(clip, clip) for clip in clips]
        return list(clips)

    def revise(
        self, analysis: Analysis, *, readings: Readings | None = None, **changes: Any
    ) -> Analysis:
        """Judge a clip again with `changes` to its request. Only a new language is heard again."""
        request = replace(analysis.request, **changes)
        if readings is None and changes.keys() & {"thresholds", "group", "classes", "speaker"}:
            readings = self._readings(request, analysis.measurements)
        transcript = request.text if "text" in changes else analysis.transcript
        if request.language != analysis.request.language:
            analysis, transcript = replace(analysis, language=request.language), request.text
        readings = readings or analysis.readings
        return self.classify(
            replace(analysis, request=request, readings=readings, transcript=transcript)
        )

    def analyze_many(self, requests: Iterable[Request]) -> Iterator[Analysis | Failure]:
        """Analyse corpus clips in order, cached by content. Results hold no samples or contours."""
        for chunk in batched(requests, 1024 if has_gpu() else 64):
            read = list(self._read_many(chunk))
            completed = iter(self.classify_many([x for x in read if isinstance(x, Analysis)]))
            for clip in read:
                result = next(completed) if isinstance(clip, Analysis) else clip
                yield replace(result, speech=None) if isinstance(result, Analysis) else result

    def _read_many(self, requests: Sequence[Request]) -> Iterator[Analysis | Failure]:
        sounds = [request.audio for request in requests if request.audio is not None]
        measured = iter(measuring.measure_many(sounds))
        for request in requests:
            from_table = request.measurements and MeasuredClip(request.measurements)
            clip = from_table if request.audio is None else next(measured)
            if isinstance(clip, MeasuredClip):
                yield replace(self._read(request, clip), cacheable=True)
            else:
                yield Failure(request, str(clip or _NOTHING_TO_MEASURE))

    def _read(self, request: Request, clip: MeasuredClip) -> Analysis:
        borrowed = self.model.borrows_thresholds and request.protocol != "corpus"
        return Analysis(
            request,
            clip.duration,
            clip.digest,
            clip.measurements,
            self._readings(request, clip.measurements),
            clip.speech,
            clip.contours,
            flags=(*clip.flags, BORROWED_THRESHOLDS) if borrowed else clip.flags,
            transcript=request.text,
            language=request.language,
        )

    def _readings(self, request: Request, measurements: Measurements) -> Readings:
        thresholds = request.thresholds or self.model.thresholds
        speaker = request.speaker if request.thresholds else None  # `alone` knows nobody
        return thresholds.read(
            measurements, speaker=speaker, group=request.group, classes=request.classes
        )


def shared_analyzer(model: str = DEFAULT_MODEL, checkpoints: Sequence[str] = ()) -> Analyzer:
    """The process's one analyzer for these, until the model is trained again."""
    return _shared(model, open_model(model).fingerprint, tuple(checkpoints))


@functools.lru_cache(maxsize=4)
def _shared(model: str, fingerprint: str, checkpoints: tuple[str, ...]) -> Analyzer:
    return Analyzer(model, checkpoints=checkpoints)


def _lacks_words(clip: Analysis, classifiers: Sequence[Classifier]) -> bool:
    return clip.transcript is None and _can_have("words", clip, classifiers)


def _may_be_foreign(clip: Analysis, classifiers: Sequence[Classifier]) -> bool:
    """Given words spare Whisper's guess of the language, unless they look foreign."""
    unknown = clip.language is None and _can_have("words", clip, classifiers)
    return unknown and not all(classifier.can_read(clip) for classifier in classifiers)


def _lacks_embedding(clip: Analysis, classifiers: Sequence[Classifier]) -> bool:
    return clip.embedding is None and _can_have("embedding", clip, classifiers)


def _can_have(need: Need, clip: Analysis, classifiers: Sequence[Classifier]) -> bool:
    """Whether it is wanted, and there is audio to take it from."""
    wanted = need in clip.request.needs or any(need in x.needs for x in classifiers)
    return wanted and clip.request.audio is not None
