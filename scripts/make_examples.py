"""Synthesise the one-click examples and the demo corpus with Piper voices and Praat.

    pip install piper-tts && python scripts/make_examples.py

The lines are invented. A label says which delivery was asked of Praat; nobody felt anything.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from huggingface_hub import hf_hub_download
from parselmouth.praat import call
from piper import PiperVoice, SynthesisConfig

from sercue.storage import ASSETS

SAMPLE_RATE = 16_000
VOICES = {"female": "ljspeech", "male": "john"}
GENDERS = {"A": "female", "B": "male"}


@dataclass(frozen=True)
class Delivery:
    semitones: float = 0
    pitch_range: float = 1
    slowness: float = 1
    brightness: float = 0  # effort flattens the spectrum, and a soft voice loses its highs
    level: float = 66  # dB


DELIVERIES = {
    "neutral": Delivery(pitch_range=0.8),
    "happy": Delivery(semitones=5, pitch_range=1.8, slowness=0.9, brightness=0.5, level=70),
    "elated": Delivery(semitones=7, pitch_range=2.4, brightness=0.5, level=70),
    "angry": Delivery(semitones=4, pitch_range=1.3, slowness=0.85, brightness=0.9, level=73),
    "sad": Delivery(semitones=-2, pitch_range=0.3, slowness=1.35, brightness=-0.8, level=58),
}

EXAMPLES = [
    ("good-news", "A", "happy", "We got the house! I can't believe it, this is wonderful!"),
    ("complaint", "B", "angry", "Stop it! I told you three times to leave that alone!"),
    ("bad-news", "A", "sad", "I'm so sorry. I really miss having him around."),
    ("timetable", "B", "neutral", "The next train leaves from platform four at ten."),
    ("mixed-message", "A", "elated", "Oh, my dog died! I miss him so much!"),
]

DIALOGUES = {
    "keys": [
        ("neutral", "Have you seen the car keys?"),
        ("neutral", "I think they are in my other coat."),
        ("angry", "The coat you left at the office? Again?"),
        ("angry", "Don't shout at me! You lost them twice last week!"),
        ("sad", "Now we will miss her whole concert."),
        ("happy", "Wait, here is the spare! Let's go!"),
    ],
    "letter": [
        ("neutral", "A letter came for you this morning."),
        ("happy", "They said yes! I start in September!"),
        ("happy", "That is fantastic! I knew you would get in!"),
        ("sad", "It does mean moving a long way from here."),
        ("sad", "The house will be so quiet without you."),
        ("neutral", "There is a direct train on Fridays."),
    ],
    "parcel": [
        ("neutral", "Good morning, how can I help you?"),
        ("angry", "My parcel is three weeks late and nobody answers!"),
        ("sad", "I am sorry. It seems that we have lost it."),
        ("angry", "Oh, wonderful. That is just what I needed."),
        ("neutral", "I can send another one today, free of charge."),
        ("happy", "Really? Thank you, that is great news!"),
    ],
    "garden": [
        ("sad", "The storm took down the old apple tree."),
        ("sad", "We planted it the year we moved in."),
        ("angry", "I asked you to tie it up months ago!"),
        ("neutral", "I took a cutting in the spring."),
        ("happy", "You did? Oh, look, it has new leaves!"),
        ("happy", "We will have apples again before you know it!"),
    ],
}


def load_voice(name: str) -> PiperVoice:
    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(
        hf_hub_download("rhasspy/piper-voices", model),
        hf_hub_download("rhasspy/piper-voices", f"{model}.json"),
    )


def speak(voice: PiperVoice, text: str, delivery: Delivery) -> np.ndarray:
    sentences = voice.synthesize(text, SynthesisConfig(length_scale=delivery.slowness))
    samples = np.concatenate([sentence.audio_float_array for sentence in sentences])
    sound = parselmouth.Sound(samples.astype(float), voice.config.sample_rate)
    median = call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    pitch = median * 2 ** (delivery.semitones / 12)
    sound = call(sound, "Change gender", 75, 600, 1, pitch, delivery.pitch_range, 1)
    sound = sound.resample(SAMPLE_RATE)
    sound.values[0] = np.convolve(sound.values[0], [1, -delivery.brightness], mode="same")
    sound.scale_intensity(delivery.level)
    return np.pad(sound.values[0].clip(-1, 1), SAMPLE_RATE // 8)


def write_clip(path: Path, samples: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, SAMPLE_RATE, format="OGG", subtype="OPUS")


def main() -> None:
    voices = {speaker: load_voice(VOICES[gender]) for speaker, gender in GENDERS.items()}
    for name, speaker, label, text in EXAMPLES:
        samples = speak(voices[speaker], text, DELIVERIES[label])
        write_clip(ASSETS / "examples" / f"synthetic-{name}.ogg", samples)

    corpus = ASSETS / "demo-corpus"
    rows = [["file", "label", "text", "speaker", "gender", "dialogue"]]
    for dialogue, turns in DIALOGUES.items():
        for turn, (label, text) in enumerate(turns):
            speaker = "AB"[turn % 2]
            file = f"synthetic-{dialogue}-{turn + 1}.ogg"
            write_clip(corpus / file, speak(voices[speaker], text, DELIVERIES[label]))
            rows.append([file, label, text, speaker, GENDERS[speaker], dialogue])
    with (corpus / "metadata.csv").open("w", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
