"""Synthesise calm readings of varied sentences, as a corpus for `sercue train`.

    pip install piper-tts && python scripts/make_calm_speech.py MELD_FOLDER OUT

CREMA-D and EmoDB hold 22 sentences between them, so a head trained on them alone takes any new
wording for an emotion. These clips show it how much the words move an embedding. The lines come
from MELD's training split, whatever their emotion there.

Praat also makes each line sound sad, happy or angry, or else every clean recording would be taken
for neutral. A label names that recipe; no listener has judged it.
"""

import argparse
import json
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

from sercue import audio
from sercue.augment import filtered
from sercue.corpora import open_corpus
from sercue.resynthesis import resynthesise

VOICES = {
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": "female",
    "en/en_US/john/medium/en_US-john-medium": "male",
    "en/en_GB/cori/high/en_GB-cori-high": "female",
}
LINES_PER_VOICE = (240, 300, 60)  # the last voice is several times slower to synthesise


def load_voice(name: str) -> PiperVoice:
    weights, config = (
        hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in (".onnx", ".onnx.json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return PiperVoice(
        session=onnxruntime.InferenceSession(weights, options),
        config=PiperConfig.from_dict(json.loads(Path(config).read_bytes())),
    )


def subdued(samples: audio.Samples, random: np.random.Generator) -> audio.Samples:
    samples = resynthesise(
        samples,
        semitones=random.uniform(-2, 5),
        pitch_range=random.uniform(0.25, 0.9),
        tempo=random.uniform(0.7, 1),
    )
    corner = random.uniform(300, 1500)
    samples = filtered(samples, lambda hertz: 0.1 + 1 / np.sqrt(1 + (hertz / corner) ** 2))
    cycles = np.arange(len(samples)) / audio.SAMPLE_RATE * random.uniform(4, 7)
    tremor = max(0, random.uniform(-0.4, 0.4)) * np.sin(2 * np.pi * cycles)
    return (samples * (1 + tremor)).astype(np.float32)


def lively(samples: audio.Samples, random: np.random.Generator, *, sharp: bool) -> audio.Samples:
    """Higher, and with the flatter spectrum of effort: very much so if sharp, else more melodic."""
    samples = resynthesise(
        samples,
        semitones=random.uniform(2, 5) if sharp else random.uniform(3, 7),
        pitch_range=random.uniform(1, 1.5) if sharp else random.uniform(1.5, 2.2),
        tempo=random.uniform(1, 1.2),
    )
    brightness = random.uniform(0.8, 0.95) if sharp else random.uniform(0.2, 0.6)
    samples = np.convolve(samples, [1, -brightness], mode="same")
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


# Each line is read as it is, and in one of these ways in turn.
ALTERATIONS = (
    ("happy", partial(lively, sharp=False)),
    ("sad", subdued),
    ("angry", partial(lively, sharp=True)),
    ("sad", subdued),
)


def speak(voice: PiperVoice, line: str, random: np.random.Generator) -> audio.Samples:
    pace = SynthesisConfig(length_scale=random.uniform(0.85, 1.15))
    samples = np.concatenate([part.audio_float_array for part in voice.synthesize(line, pace)])
    return audio.resample(0.5 * samples, voice.config.sample_rate)


def main(meld: Path, out: Path) -> None:
    """Files that are already there are kept, so a second run carries on."""
    text = open_corpus(meld).clips.query("split == 'train'").text.drop_duplicates()
    lines = iter(text[text.str.len().between(8, 70)].sample(frac=1, random_state=0))
    random = np.random.default_rng(0)
    write = partial(soundfile.write, samplerate=audio.SAMPLE_RATE, subtype="OPUS")
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for (name, gender), count in zip(VOICES.items(), LINES_PER_VOICE, strict=True):
        voice, speaker = load_voice(name), name.split("/")[2]
        for number, (label, alter) in zip(range(count), cycle(ALTERATIONS)):
            line = next(lines).replace("!", ".")
            plain, altered = (out / f"{speaker}-{number:03}-{x}.ogg" for x in ("neutral", label))
            if not plain.exists():
                write(plain, speak(voice, line, random))
            if not altered.exists():
                write(altered, alter(audio.load(plain), random))
            rows.append((plain.name, "neutral", line, speaker, gender))
            rows.append((altered.name, label, line, speaker, gender))
    columns = ["file", "label", "text", "speaker", "gender"]
    pd.DataFrame(rows, columns=columns).to_csv(out / "metadata.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meld", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
