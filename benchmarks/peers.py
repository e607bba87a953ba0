"""The same job on other runtimes, with the same models, cues and prompts."""

import functools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from peft import PeftModel
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, Samples
from sercue.classifiers.speechcue import prompt
from sercue.classifiers.speechcue.label_scorer import label_tokens
from sercue.classifiers.whisper_kan.head import GRID, ORDER
from sercue.results import Analysis, Request
from sercue.runtime import hub
from sercue.whisper.embedding import pool
from sercue.whisper.encoder import SPEECH_RMS, speech_frames


class Answer(NamedTuple):
    transcript: str
    speechcue: str
    whisper_kan: str | None
    llm_seconds: float | None = None  # all that another LLM runtime could save


class Ours:
    def __init__(self, analyzer: Analyzer) -> None:
        self.analyzer = analyzer

    def __call__(self, clip: Path) -> Answer:
        found = self.analyzer.analyze(Request(clip))
        predictions = (found.predictions[name].label for name in ("speechcue", "whisper_kan"))
        return Answer(found.transcript, *predictions)


class Peer:
    def __init__(self, analyzer: Analyzer) -> None:
        self.analyzer, self.part = analyzer, analyzer.model.speechcue
        self.encoder = analyzer.model.whisper_kan.encoder
        self.tokenizer = AutoTokenizer.from_pretrained(hub.locate(self.part.base))
        self.words = label_tokens(self.tokenizer, self.part.labels)

    def listen(self, clip: Path) -> tuple[Analysis, Samples]:
        measured = self.analyzer.measure(Request(clip))
        speech = measured.speech.samples
        return measured, speech * SPEECH_RMS / np.sqrt(np.mean(speech**2))

    def prompt(self, measured: Analysis, text: str) -> str:
        return prompt.build(self.part.labels, measured.request, text, measured.readings)

    def label(self, logits: np.ndarray) -> str:
        """The adapter was trained to rank the label words, not to put them above all others."""
        return self.part.labels[logits.ravel()[self.words].argmax()]

    def adapted_llm(self) -> PeftModel:
        base = AutoModelForCausalLM.from_pretrained(hub.locate(self.part.base), dtype=torch.float32)
        return PeftModel.from_pretrained(base, self.analyzer.model.weights(self.part))


class Stock(Peer):
    """The papers' recipe: padded float32 Whisper (encoded once), default pykan, `generate()`."""

    def __init__(self, analyzer: Analyzer) -> None:
        from kan import KAN

        super().__init__(analyzer)
        folder = hub.locate(self.encoder.name)
        self.processor = WhisperProcessor.from_pretrained(folder)
        self.whisper = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
        self.llm, self.head = self.adapted_llm(), analyzer.classifiers["whisper_kan"].head
        self.kan = KAN([self.head.kan.in_dim, self.head.kan.out_dim], GRID, ORDER, auto_save=False)
        self.kan.act_fun[0].load_state_dict(self.head.kan.state_dict())

    @torch.no_grad()
    def __call__(self, clip: Path) -> Answer:
        measured, speech = self.listen(clip)
        mel = self.processor(speech, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        encoded = self.whisper.model.encoder(mel, output_hidden_states=True)
        tokens = self.whisper.generate(encoder_outputs=encoded, task="transcribe")
        text = self.processor.decode(tokens[0], skip_special_tokens=True).strip()
        frames = torch.cat([encoded.hidden_states[layer] for layer in self.encoder.layers])
        scores = self.kan(self.head.inputs(pool(frames[:, : speech_frames(speech)])[None]))
        asked = self.tokenizer(self.prompt(measured, text), return_tensors="pt")
        reply = self.llm.generate(
            **asked, max_new_tokens=2, do_sample=False,
            output_logits=True, return_dict_in_generate=True,
        )  # fmt: skip
        label = self.label(reply.logits[0].numpy())
        return Answer(text, label, self.analyzer.model.whisper_kan.labels[scores.argmax()])


class CTranslate2(Peer):
    """int8 Whisper through faster-whisper, and the merged LLM in int8 with its prefix cached.

    CTranslate2 does not give out the middle layers, so it is spared Whisper-KAN's head. It is also
    told the language, which spares it a second encoder pass.
    """

    def __init__(self, analyzer: Analyzer) -> None:
        import ctranslate2
        import faster_whisper

        super().__init__(analyzer)
        threads = torch.get_num_threads()

        def converted(source: Path, target: Path, *files: str) -> str:
            converter = ctranslate2.converters.TransformersConverter(str(source), copy_files=files)
            return converter.convert(str(target), quantization="int8")

        with tempfile.TemporaryDirectory() as scratch:
            merged = Path(scratch, "merged")
            self.adapted_llm().merge_and_unload().save_pretrained(merged)
            self.tokenizer.save_pretrained(merged)
            self.llm = ctranslate2.Generator(
                converted(merged, Path(scratch, "llm")), intra_threads=threads
            )
            files = ("tokenizer.json", "preprocessor_config.json")
            self.whisper = faster_whisper.WhisperModel(
                converted(hub.locate(self.encoder.name), Path(scratch, "whisper"), *files),
                device="cpu", compute_type="int8", cpu_threads=threads,
            )  # fmt: skip
        self.prefix = self.tokenizer.tokenize(prompt.instruction(self.part.labels))

    def __call__(self, clip: Path) -> Answer:
        measured, speech = self.listen(clip)
        parts, _ = self.whisper.transcribe(
            speech, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        text = "".join(part.text for part in parts).strip()
        tokens = self.tokenizer.tokenize(self.prompt(measured, text))[len(self.prefix) :]
        start = time.perf_counter()
        (reply,) = self.llm.generate_batch(
            [tokens], static_prompt=self.prefix, max_length=1,
            include_prompt_in_result=False, return_logits_vocab=True,
        )  # fmt: skip
        taken = time.perf_counter() - start
        return Answer(text, self.label(np.array(reply.logits[0][0])), None, taken)


RUNTIMES = {"sercue": Ours, "ctranslate2": CTranslate2, "stock": Stock}


@functools.cache
def _loaded(name: str, model: str) -> Ours | Peer:
    return RUNTIMES[name](Analyzer(model))


def timed(name: str, model: str, clip: Path) -> dict[str, object]:
    """One runtime's answer, and the seconds that it took."""
    runtime = _loaded(name, model)
    start = time.perf_counter()
    return {"runtime": name, **runtime(clip)._asdict(), "seconds": time.perf_counter() - start}
