"""Synthesise calm readings of varied sentences, as a corpus for `sercue train`.

    pip install piper-tts && python scripts/make_calm_speech.py MELD_FOLDER OUT

CREMA-D and EmoDB hold 22 sentences between them, so a head trained on them alone takes any new
wording for an emotion. These clips show it how much the words move an embedding. The lines come
from MELD's training split, whatever their emotion there.

Half of the lines are also made slow, flat and dull, and called sad. Without them every clean and
quiet voice would be neutral. No listener has judged either label.
"""

import argparse
import json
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


def main(meld: Path, out: Path) -> None:
    text = open_corpus(meld).clips.query("split == 'train'").text.drop_duplicates()
    lines = iter(text[text.str.len().between(8, 70)].sample(frac=1, random_state=0))
    random = np.random.default_rng(0)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for (name, gender), count in zip(VOICES.items(), LINES_PER_VOICE, strict=True):
        voice, speaker = load_voice(name), name.split("/")[2]
        for number in range(count):
            line = next(lines).replace("!", ".")
            pace = SynthesisConfig(length_scale=random.uniform(0.85, 1.15))
            samples = np.concatenate([c.audio_float_array for c in voice.synthesize(line, pace)])
            versions = {"neutral": audio.resample(0.5 * samples, voice.config.sample_rate)}
            if number % 2:
                versions["sad"] = subdued(versions["neutral"], random)
            for label, version in versions.items():
                file = f"{speaker}-{number:03}-{label}.ogg"
                soundfile.write(out / file, version, audio.SAMPLE_RATE, subtype="OPUS")
                rows.append((file, label, line, speaker, gender))
    columns = ["file", "label", "text", "speaker", "gender"]
    pd.DataFrame(rows, columns=columns).to_csv(out / "metadata.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meld", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
