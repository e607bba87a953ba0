"""sercue's speed beside its peers and beside this machine's floor, in one run.

    python benchmarks/speed.py CORPORA [--model DIR] [--avx2] [--only clips batch ...]

The clips are those of RAVDESS actors 9 to 24 and read speech, on which nothing was tuned.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import batched, product
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import peers
import psutil
import read_speech
import torch
from accuracy import ravdess
from gradio_client import Client, handle_file
from local_server import serving
from peft import LoraConfig, get_peft_model
from transcripts import word_error_rate
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE
from sercue.classifiers.registry import BUILT_IN
from sercue.classifiers.speechcue.training import recipe
from sercue.classifiers.speechcue.training.adapter import train_adapter
from sercue.classifiers.speechcue.tree import pack
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.cues import measuring
from sercue.evaluation.runner import evaluate
from sercue.results import Request
from sercue.runtime import hub, precision
from sercue.training import TrainingOptions, data
from sercue.whisper.encoder import WINDOW_FRAMES, padded_frames
from sercue.whisper.padding import STRIDE

PORT = 7865
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def seconds(work: Callable, *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def read_clips(length: float, count: int) -> list[Path]:
    """Files of `length` seconds that are speech throughout, each with other words."""
    speech = np.concatenate([measuring.trimmed(s) for s, _ in read_speech.asterisk()[:40]])
    folder, size = Path(tempfile.mkdtemp(dir=os.environ["SERCUE_HOME"])), int(length * SAMPLE_RATE)
    for number in range(count):
        (folder / f"{number}.wav").write_bytes(audio.to_wav(speech[number * size :][:size]))
    return sorted(folder.iterdir())


def clips(analyzer: Analyzer, args: argparse.Namespace) -> None:
    """From a file to the transcript and both predictions, warm."""
    files = {n: read_clips(n, 3 if n > 3 else 5) for n in args.seconds}
    acted = ravdess(args.corpora, range(9, 25)).clips.sample(args.clips, random_state=0)
    # A process each, since two runtimes' threads in one would slow each other.
    hosts = {name: ProcessPoolExecutor(1, get_context("spawn")) for name in args.runtimes}

    def in_turns(paths: Iterable[Path]) -> pd.DataFrame:
        """The runtimes take each clip in turn, so that a machine's slow spell hits them alike."""
        jobs = (hosts[n].submit(peers.timed, n, args.model, x) for x, n in product(paths, hosts))
        return pd.DataFrame([job.result() for job in jobs]).set_index("runtime")

    in_turns([Path(acted.path.iloc[0])])
    table = pd.DataFrame(
        {f"{n} s clip": in_turns(x).seconds.groupby("runtime").median() for n, x in files.items()}
    )
    whisper = analyzer.model.whisper_kan.encoder.name
    for name, own in in_turns(map(Path, acted.path)).groupby("runtime"):
        table.loc[name, "RAVDESS, each"] = own.seconds.mean()
        table.loc[name, "of which the LLM"] = own.llm_seconds.astype(float).mean()
        errors = word_error_rate(whisper, list(acted.text), list(own.transcript))
        table.loc[name, "word errors, %"] = errors
        for prediction in own[["speechcue", "whisper_kan"]].dropna(axis=1):
            table.loc[name, f"right: {prediction}"] = (acted.label == list(own[prediction])).sum()
    print(table.round(2).to_string(na_rep="-"), flush=True)
    for host in hosts.values():
        host.shutdown()


def matrix_rate(number_format: str, *, quantised: bool = False) -> float:
    """Operations a second of one large linear layer, as sercue runs it in that format."""
    layer, x = torch.nn.Sequential(torch.nn.Linear(768, 3072)), torch.randn(512, 768)
    with torch.no_grad():
        precision.convert(layer, number_format, (lambda: layer(x)) if quantised else None)
        return 2 * x.numel() * 3072 / min(seconds(layer, x) for _ in range(50))


def batch(analyzer: Analyzer, args: argparse.Namespace) -> None:
    """Evaluation with nothing cached."""
    corpus = open_corpus(args.corpora / "crema-d")
    test = make_split(corpus).test
    analyzer.warm_up()
    for names, part in ((BUILT_IN, test[:320]), (["whisper_kan"], test[320:640])):
        some = replace(corpus, clips=part.reset_index(drop=True))
        taken = seconds(evaluate, some, analyzer=analyzer, classifiers=names)
        print(f"{', '.join(names)}: {len(part) / taken:.1f} clips a second", flush=True)


def floors(analyzer: Analyzer, args: argparse.Namespace) -> None:
    """Each network on 80 clips, beside the time that its products must take."""
    embedder, llm = analyzer.listener.embedder, analyzer.classifiers["speechcue"].llm
    chosen = embedder.whisper.precision
    sample = make_split(open_corpus(args.corpora / "crema-d")).test[640:720]
    speech = [measuring.trimmed(Path(path)) for path in sample.path]
    asked = (Request(s, text=text) for s, text in zip(speech, sample.text, strict=True))
    prompts = [analyzer.analyze(replace(r, classifiers=("speechcue",))).prompt for r in asked]

    in_bf16 = precision.for_attention(chosen) == torch.bfloat16
    timed, rated = [], []
    for _ in range(5):  # in turns, so that a slow spell hits the networks and the rates alike
        timed.append(
            {
                "encoder": seconds(embedder.embed, speech),
                "LLM": seconds(llm.logits, prompts),
            }
        )
        rated.append(
            {
                "Whisper's layers": matrix_rate(chosen, quantised=True),
                "its attention": matrix_rate("bf16" if in_bf16 else chosen),
                "the LLM's layers": matrix_rate(chosen),
            }
        )
    times, rates = pd.DataFrame(timed).min(), pd.DataFrame(rated).max()
    print("G operations a second:", (rates / 1e9).round().to_dict())
    layer_rate, attention_rate, llm_rate = rates

    settings = embedder.settings
    config = AutoConfig.from_pretrained(hub.locate(settings.name))
    width, depth = config.d_model, max(settings.layers)
    frames = np.array([padded_frames(clip) for clip in speech])
    keys = frames + (WINDOW_FRAMES - frames) / STRIDE
    weights = 3 * width * (2 * config.num_mel_bins + width) + depth * 12 * width**2
    floor = frames @ (2 * weights / layer_rate + depth * 4 * keys * width / attention_rate)
    print(f"encoder: {times['encoder']:.2f} s, floor {floor:.2f} s")

    (tree,) = pack(llm.scorer.encode(prompts), sys.maxsize)
    base = AutoModelForCausalLM.from_pretrained(hub.locate(analyzer.model.speechcue.base))
    floor = 2 * base.num_parameters(exclude_embeddings=True) * len(tree.tokens) / llm_rate
    print(f"LLM: {times['LLM']:.2f} s, floor {floor:.2f} s", flush=True)


def training(analyzer: Analyzer, args: argparse.Namespace) -> None:
    """One epoch on some of MELD's dialogues, beside a plain peft loop over the same prompts."""
    corpus, options = (
        open_corpus(args.corpora / "meld"),
        TrainingOptions(epochs=1, variant="description"),
    )
    training_set = data.training_set([(corpus, make_split(corpus))], options)
    (material,) = training_set.materials
    chosen = material.train.dialogue.drop_duplicates().sample(8, random_state=0)
    some = material.train[material.train.dialogue.isin(chosen)]
    examples = recipe.examples(analyzer.model, training_set, material, some)

    def plain(dtype: torch.dtype) -> None:
        folder = hub.locate(options.llm)
        tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
        lora = LoraConfig(r=options.rank, lora_alpha=options.alpha, target_modules="all-linear")
        llm = get_peft_model(AutoModelForCausalLM.from_pretrained(folder, dtype=dtype), lora)
        optimiser = torch.optim.AdamW(llm.parameters(), options.learning_rate)
        shuffled = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
        for step in batched(shuffled, 8):
            texts = [f"{example.prompt(corpus.labels)} {example.label}" for example in step]
            inputs = tokenizer(texts, padding=True, return_tensors="pt")
            labels = torch.full_like(inputs.input_ids, -100)
            labels[:, -1] = inputs.input_ids[:, -1]
            llm(**inputs, labels=labels).loss.backward()
            optimiser.step()
            optimiser.zero_grad()

    ours = seconds(train_adapter, [examples], [], corpus.labels, options)
    print(f"{len(examples)} prompts: sercue in {precision.for_training()} {ours:.1f} s")
    for dtype in dict.fromkeys([precision.for_training(), torch.float32]):
        print(f"plain peft in {dtype}: {seconds(plain, dtype):.1f} s", flush=True)


def start(analyzer: Analyzer, args: argparse.Namespace) -> None:
    """The commands and the server, each in a new process."""
    three = read_clips(3, 5)
    for words in (["--help"], ["corpus", args.corpora / "crema-d"], ["analyze", three[0]]):
        command = [sys.executable, "-m", "sercue", *words]
        taken = seconds(subprocess.run, command, check=True, capture_output=True)
        print(f"sercue {words[0]}: {taken:.2f} s")
    command, began = [sys.executable, "-m", "sercue"], time.perf_counter()
    with psutil.Popen(command, env=os.environ | {"GRADIO_SERVER_PORT": str(PORT)}) as server:
        while not any(x.laddr.port == PORT for x in server.net_connections()):
            time.sleep(0.05)
        httpx.get(f"http://127.0.0.1:{PORT}", timeout=60).raise_for_status()
        print(f"page up: {time.perf_counter() - began:.1f} s")
        server.kill()
    with serving(PORT + 1) as (address, process):
        client = Client(address, verbose=False, analytics_enabled=False)
        waits = [seconds(client.predict, handle_file(f), api_name="/analyze") for f in three]
        client.close()
        print(f"/analyze, 3 s clip: {statistics.median(waits):.2f} s")
        print(f"memory: {process.memory_info().rss / 1e9:.2f} GB", flush=True)


PARTS = {part.__name__: part for part in (clips, batch, floors, training, start)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--runtimes", nargs="+", choices=peers.RUNTIMES, default=list(peers.RUNTIMES)
    )
    parser.add_argument("--seconds", nargs="+", type=int, default=[1, 3, 10, 30])
    parser.add_argument("--clips", type=int, default=20, help="how many of RAVDESS")
    parser.add_argument("--avx2", action="store_true", help="cap every library's instruction set")
    arguments = parser.parse_args()
    if arguments.avx2 and not AVX2_ONLY.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2_ONLY)  # read at import
    with tempfile.TemporaryDirectory() as home:
        os.environ["SERCUE_HOME"] = home  # so that nothing is cached
        shipped = Analyzer(arguments.model)
        for part in arguments.only:
            PARTS[part](shipped, arguments)
