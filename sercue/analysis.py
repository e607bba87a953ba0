"""Clips in, one Analysis each out: the only path that the page, the commands and training use."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sercue.audio import Samples
from sercue.classifiers.combined import combine
from sercue.classifiers.models import DEFAULT_MODEL, ENCODER_VERSION, Model, open_model
from sercue.classifiers.speechcue import prompt as prompts
from sercue.cues import CUES_VERSION, Readings, measuring
from sercue.cues.measuring import MeasuredClip
from sercue.errors import SercueError
from sercue.labels import LABELS
from sercue.results import CLASSIFIERS, Analysis, Failure, Prediction, Request
from sercue.runtime import parallel
from sercue.storage import ASSETS, cache
from sercue.whisper import language

if TYPE_CHECKING:
    from sercue.classifiers.networks import Networks

BORROWED_THRESHOLDS = (
    "This model's thresholds were fitted on earlier measurements, so the shipped ones are used."
)


class Analyzer:
    """Cheap to make and safe to share between threads. Networks load when first needed.

    `llm` names a causal LM to use zero-shot in place of the model's adapter; `whisper` is a folder
    with the model's own encoder; `exact` transcribes on the padded path.
    """

    def __init__(
        self,
        model: str | Path | Model = DEFAULT_MODEL,
        *,
        llm: str | None = None,
        chat: bool = False,
        whisper: str | None = None,
        precision: str | None = None,
        exact: bool = False,
    ) -> None:
        self.model = model if isinstance(model, Model) else open_model(model)
        self._usual_labels = self.model.speechcue.labels
        if llm is not None:
            self.model = self.model.zero_shot(llm, LABELS, chat=chat)
        self.whisper, self.precision, self.exact = whisper, precision, exact

    @functools.cached_property
    def networks(self) -> Networks:
        from sercue.classifiers.networks import Networks  # torch takes seconds to import

        return Networks(self.model, whisper=self.whisper, precision=self.precision)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the same clip could get another result."""
        versions = measuring.TRIMMING_VERSION, CUES_VERSION, ENCODER_VERSION
        return cache.key(self.model.fingerprint, self.precision, self.exact, versions)

    def warm_up(self) -> None:
        self.analyze(Request(ASSETS / "whisper-reference.flac"))

    def analyze(self, request: Request) -> Analysis:
        return self.classify(self.measure(request))

    def measure(self, request: Request) -> Analysis:
        """The cues, their contours and their words. This needs no network and is quick."""
        if request.audio is None:
            return self._read(request, _from_cue_table(request))
        return self._read(request, measuring.measure_one(request.audio))

    def classify(self, analysis: Analysis) -> Analysis:
        """Add the transcript and the verdicts."""
        if self._needs_words(analysis) or self._needs_embedding(analysis):
            analysis = self._listen(analysis)
        if self._needs_language(analysis):
            analysis = replace(analysis, language=self._spoken_language(analysis))
        return self._judge([self._with_prompt(analysis)], cached=False)[0]

    def revise(
        self, analysis: Analysis, *, readings: Readings | None = None, **changes: Any
    ) -> Analysis:
        """Judge a clip again with `changes` to its request. Only a new language is heard again."""
        request = replace(analysis.request, **changes)
        if readings is None and changes.keys() & {"thresholds", "group", "classes", "speaker"}:
            readings = self._readings(
                request, MeasuredClip(analysis.measurements, flags=analysis.flags)
            )
        transcript = request.text if "text" in changes else analysis.transcript
        if request.language != analysis.request.language:
            analysis, transcript = replace(analysis, language=request.language), request.text
        readings = readings or analysis.readings
        return self.classify(
            replace(analysis, request=request, readings=readings, transcript=transcript)
        )

    def analyze_many(self, requests: Iterable[Request]) -> Iterator[Analysis | Failure]:
        """Analyse corpus clips in order, cached by content. Results hold no samples or contours."""
        from sercue.runtime.precision import device

        for chunk in batched(requests, 16 if device().type == "cpu" else 1024):
            results = [self._attempt(*pair) for pair in zip(chunk, measure(chunk), strict=True)]
            good = self._embed_many([r for r in results if isinstance(r, Analysis)])
            judged = iter(self._judge(good, cached=True))
            for result in results:
                yield result if isinstance(result, Failure) else replace(next(judged), speech=None)

    def _attempt(
        self, request: Request, measured: MeasuredClip | SercueError
    ) -> Analysis | Failure:
        if isinstance(measured, SercueError):
            return Failure(request, str(measured))
        analysis = self._read(request, measured)
        if self._needs_words(analysis):
            analysis = self._transcribe_cached(analysis)
        elif self._needs_language(analysis):
            key = cache.key(self.networks.embedder.cache_key(analysis.digest), "language")
            (code,) = cache.remembered(
                [key], [analysis], lambda _: [self._spoken_language(analysis).encode()]
            )
            analysis = replace(analysis, language=code.decode())
        try:
            return self._with_prompt(analysis)
        except SercueError as error:  # an overlong line must not stop the other clips
            return Failure(request, str(error))

    def _read(self, request: Request, clip: MeasuredClip) -> Analysis:
        if unknown := set(request.classifiers) - set(CLASSIFIERS):
            raise SercueError(f"No classifier {unknown.pop()!r}. Choose {', '.join(CLASSIFIERS)}.")
        readings = self._readings(request, clip)
        borrowed = self.model.borrows_thresholds and request.protocol != "corpus"
        flags = (*clip.flags, BORROWED_THRESHOLDS) if borrowed else clip.flags
        return Analysis(
            request, clip.duration, clip.digest, clip.measurements, readings, clip.speech,
            clip.contours, flags, transcript=request.text, language=request.language,
        )  # fmt: skip

    def _readings(self, request: Request, clip: MeasuredClip) -> Readings:
        thresholds = request.thresholds or self.model.thresholds
        speaker = request.speaker if request.thresholds else None  # `alone` knows nobody
        return thresholds.read(
            clip.measurements,
            speaker=speaker,
            group=request.group,
            classes=request.classes,
        )

    @staticmethod
    def _wants(analysis: Analysis, classifier: str) -> bool:
        return not {classifier, "combined"}.isdisjoint(analysis.request.classifiers)

    def _needs_words(self, analysis: Analysis) -> bool:
        lacking = analysis.transcript is None and analysis.request.audio is not None
        return lacking and analysis.request.classifiers != ("whisper_kan",)

    def _needs_embedding(self, analysis: Analysis) -> bool:
        lacking = analysis.embedding is None and analysis.request.audio is not None
        return lacking and self._wants(analysis, "whisper_kan")

    def _needs_language(self, analysis: Analysis) -> bool:
        """Given words spare Whisper's guess, unless they look foreign."""
        unknown = analysis.language is None and analysis.request.audio is not None
        return unknown and self._wants(analysis, "speechcue") and not self._can_read(analysis)

    def _can_read(self, analysis: Analysis) -> bool:
        """An accent misleads Whisper, and a short line the text's reader, so either may say yes."""
        known = self.model.speechcue.languages
        if not known or analysis.language in known or analysis.request.variant == "cues":
            return True
        return not analysis.transcript or language.may_be_written_in(analysis.transcript, known)

    def _spoken_language(self, analysis: Analysis) -> str:
        return self.networks.embedder.whisper.language(speech_of(analysis))

    def _listen(self, analysis: Analysis) -> Analysis:
        """One encoder pass for the embedding and, where it is missing, the transcript."""
        embedder, samples = self.networks.embedder, speech_of(analysis)
        if not self._needs_words(analysis):
            return replace(analysis, embedding=embedder.embed([samples])[0])
        embedding, heard = embedder.transcribe(
            samples, exact=self.exact, language=analysis.request.language
        )
        return replace(
            analysis, embedding=embedding, transcript=heard.text, language=heard.language
        )

    def _embed_many(self, analyses: list[Analysis]) -> list[Analysis]:
        if lacking := [analysis for analysis in analyses if self._needs_embedding(analysis)]:
            embeddings = self.networks.embedder.embed_cached(
                [analysis.digest for analysis in lacking], lacking, speech_of_many
            )
            found = dict(zip(lacking, embeddings, strict=True))
            analyses = [replace(a, embedding=found[a]) if a in found else a for a in analyses]
        return analyses

    def _transcribe_cached(self, analysis: Analysis) -> Analysis:
        embedding_key = self.networks.embedder.cache_key(analysis.digest)
        words_key = cache.key(embedding_key, "words", self.exact, analysis.request.language)
        if stored := cache.read([words_key]):
            text, code = json.loads(stored[words_key])
            return replace(analysis, transcript=text, language=code)
        heard = self._listen(analysis)
        words = json.dumps([heard.transcript, heard.language]).encode()
        cache.write({words_key: words, embedding_key: np.asarray(heard.embedding).tobytes()})
        return heard

    def _listed_labels(self, request: Request) -> tuple[str, ...]:
        """An adapter is asked as it was trained; a zero-shot LLM is offered the wanted labels."""
        zero_shot = self.model.speechcue.weights is None
        return request.labels if zero_shot and request.labels else self._usual_labels

    def _with_prompt(self, analysis: Analysis) -> Analysis:
        analysis = replace(analysis, prompt=None, withheld={})
        if not self._wants(analysis, "speechcue"):
            return analysis
        if analysis.language and not self._can_read(analysis):
            known = " and ".join(language.NAMES[code] for code in self.model.speechcue.languages)
            spoken = language.NAMES.get(analysis.language, analysis.language)
            return replace(
                analysis, withheld={"speechcue": f"This is {spoken}, and it reads only {known}."}
            )
        return replace(analysis, prompt=self._prompt(analysis, analysis.request))

    def _prompt(self, analysis: Analysis, request: Request) -> str:
        labels = self._listed_labels(request)
        return prompts.build(labels, request, analysis.transcript or "", analysis.readings)

    def _prompts(self, analysis: Analysis) -> list[str]:
        """The clip's prompt, and for the combined prediction the same without the voice."""
        if not analysis.prompt:
            return []
        request = analysis.request
        if "combined" in request.classifiers and request.audio is not None and self.model.combined:
            return [analysis.prompt, self._prompt(analysis, replace(request, variant="text"))]
        return [analysis.prompt]

    def _judge(self, analyses: Sequence[Analysis], *, cached: bool) -> list[Analysis]:
        own = [self._prompts(analysis) for analysis in analyses]
        asked = [prompt for some in own for prompt in some]
        judged = iter(self.networks.judge_prompts(asked, cached=cached) if asked else [])
        return [
            self._with_predictions(analysis, *islice(judged, len(some)))
            for analysis, some in zip(analyses, own, strict=True)
        ]

    def _with_predictions(
        self, analysis: Analysis, read: Prediction | None = None, words: Prediction | None = None
    ) -> Analysis:
        request, found = analysis.request, {}
        if read is not None:
            found["speechcue"] = read.restricted(self._listed_labels(request))
        if analysis.embedding is not None and self._wants(analysis, "whisper_kan"):
            offset = 0 if request.offset is None else request.offset
            found["whisper_kan"] = self.networks.judge_embedding(analysis.embedding - offset)
            if "combined" in request.classifiers and (labels := self.model.labels("combined")):
                found["combined"] = combine(found, words, self.model.combined, labels)
        wanted = {name: p for name, p in found.items() if name in request.classifiers}
        if request.labels and wanted:
            able = {n: p for n, p in wanted.items() if set(request.labels) & set(p.probabilities)}
            wanted = {name: p.restricted(request.labels) for name, p in (able or wanted).items()}
        return replace(analysis, predictions=wanted, words=words)


def shared_analyzer(model: str = DEFAULT_MODEL) -> Analyzer:
    """The process's one analyzer for this model, until the model is trained again."""
    return _shared(model, open_model(model).fingerprint)


@functools.lru_cache(maxsize=4)
def _shared(model: str, fingerprint: str) -> Analyzer:
    return Analyzer(model)


def measure(requests: Sequence[Request]) -> list[MeasuredClip | SercueError]:
    """Each corpus clip's cues, from its audio or from its row of a cue table."""
    heard = iter(measuring.measure_many([r.audio for r in requests if r.audio is not None]))
    return [
        next(heard) if request.audio is not None
        else MeasuredClip(request.measurements) if request.measurements
        else SercueError("The clip has neither audio nor cues.")
        for request in requests
    ]  # fmt: skip


def speech_of(analysis: Analysis) -> Samples:
    return speech_of_many([analysis])[0]


def speech_of_many(analyses: list[Analysis]) -> list[Samples]:
    """The trimmed speech, decoded again for clips whose cues came from the cache."""
    sources: list[Any] = [a.request.audio for a in analyses if a.speech is None]
    decoded = iter(parallel.on_all_cores(measuring.trimmed, sources))
    return [a.speech.samples if a.speech else next(decoded) for a in analyses]


def _from_cue_table(request: Request) -> MeasuredClip:
    (measured,) = measure([request])
    if isinstance(measured, SercueError):
        raise measured
    return measured
