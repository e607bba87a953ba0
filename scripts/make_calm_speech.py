"""Synthesise calm readings of varied sentences, as a corpus for `sercue train`.

    pip install piper-tts && python scripts/make_calm_speech.py MELD_FOLDER OUT

CREMA-D and EmoDB hold 22 sentences between them, so a head trained on them alone takes any new
wording for an emotion. These clips show it how much the words move an embedding. The lines come
from MELD's training split, whatever their emotion there.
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
from sercue.corpora import open_corpus

from sercue import audio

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
            samples = audio.resample(0.5 * samples, voice.config.sample_rate)
            file = f"{speaker}-{number:03}.ogg"
            soundfile.write(out / file, samples, audio.SAMPLE_RATE, subtype="OPUS")
            rows.append((file, "neutral", line, speaker, gender))
    columns = ["file", "label", "text", "speaker", "gender"]
    pd.DataFrame(rows, columns=columns).to_csv(out / "metadata.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meld", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
