"""Make the papers' tables on a corpus. Each row is a stored run; run it again to resume."""

import argparse
import json
import logging
import sys
import tempfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sercue.commands import above_zero, positive, progress_bars
from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.reproduce.runner import Plan
    from sercue.reproduce.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a corpus folder or table")
    add("--rows", nargs="+", default=[], metavar="NAME", help="rows, tables or patterns (all)")
    add("--dry-run", action="store_true", help="estimate each row, and show those that are stored")
    add("--preset", choices=["quick", "published"], default="quick", help="small or 7B models")
    add("--labels", metavar="SET", help="a,b,c, iemocap4 or iemocap6")
    add("--split", help="default: test, or else the first fold")
    add("--json", action="store_true")
    add = parser.add_argument_group("scale").add_argument
    add("--seeds", type=positive, metavar="N")
    add("--epochs", type=positive, metavar="N")
    add("--train-clips", type=positive, metavar="N", help="a fixed random subset")
    add("--test-clips", type=positive, metavar="N", help="a fixed random subset")
    add("--batch", type=positive, metavar="N")
    add("--learning-rate", type=above_zero, metavar="RATE")
    add("--precision", choices=["float32", "bf16", "int8"], help="default: the fastest here")
    add = parser.add_argument_group("models, by Hub name or folder").add_argument
    add("--llm", metavar="NAME", help="any causal LM")
    add("--chat", action="store_true", help="wrap prompts in the LLM's chat template")
    add("--whisper", metavar="NAME")
    add("--encoder", metavar="NAME", help="Data2Vec, wav2vec 2.0, HuBERT or WavLM")
    add("--encoder-depth", type=_share, metavar="SHARE", help="of its layers; 1 reads the last")
    add = parser.add_argument_group("an OpenAI-compatible server, for zero-shot").add_argument
    add(
        "--endpoint", dest="url", help="is sent the transcripts, and SERCUE_ENDPOINT_KEY as its key"
    )
    add("--endpoint-model", metavar="NAME")
    add("--endpoint-timeout", type=above_zero, default=60.0, metavar="SECONDS")


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus
    from sercue.reproduce.rows import choose

    corpus = open_corpus(args.path, args.labels)
    rows = choose([name for names in args.rows for name in names.split(",")])
    settings = _settings(args, corpus.format)

    from sercue.reproduce import runner, tables
    from sercue.runtime import processes

    if processes.is_main():  # each epoch's validation score, by which settings are chosen
        logging.basicConfig(format="%(message)s")
        logging.getLogger("sercue").setLevel(logging.INFO)
    with tempfile.TemporaryDirectory(prefix="sercue-") as scratch:
        progress = progress_bars() if processes.is_main() else None
        plan = runner.plan(corpus, rows, settings, Path(scratch), progress)
        if not plan.jobs:
            row, reason = next(iter(plan.left_out.items()))
            raise SercueError(f"{row.name} cannot run, because {reason}.")
        seconds = _run_pending(plan, dry_run=args.dry_run)
    if processes.is_main():
        lines = tables.lines(plan)
        result = {
            "rows": [asdict(line) for line in lines],
            "left_out": {row.name: reason for row, reason in plan.left_out.items()},
            "estimated_seconds": seconds,
        }
        print(json.dumps(result) if args.json else tables.markdown(lines, plan.left_out))
    return 0


def _run_pending(plan: "Plan", *, dry_run: bool) -> dict[str, float]:
    from sercue.reproduce import runner
    from sercue.runtime import processes

    def say(text: str) -> None:
        if processes.is_main():
            print(text, file=sys.stderr)

    pending = plan.pending()
    seconds = runner.estimate_seconds(pending)
    for name, time in seconds.items():
        say(f"{name:28}{_duration(time):>10}")
    stored = f"{len(plan.jobs) - len(pending)} of {len(plan.jobs)} runs are stored."
    rest = f" With nothing cached, the rest take about {_duration(sum(seconds.values()))}."
    say(stored + rest if pending else stored)
    for number, job in enumerate([] if dry_run else pending, 1):
        say(f"Run {number} of {len(pending)}: {job.row.name}, seed {job.seed}")
        job.run()
    return seconds


def _settings(args: argparse.Namespace, corpus_format: str) -> "Settings":
    if bool(args.url) != bool(args.endpoint_model):
        raise SercueError("Give both --endpoint and --endpoint-model, or neither.")

    from sercue.reproduce.settings import Endpoint, Settings, published

    def overridden(defaults: Any) -> Any:
        given = {field.name: getattr(args, field.name, None) for field in fields(defaults)}
        return replace(defaults, **{name: x for name, x in given.items() if x is not None})

    preset = published(corpus_format) if args.preset == "published" else Settings()
    endpoint = Endpoint(args.url, args.endpoint_model, args.endpoint_timeout) if args.url else None
    return replace(overridden(preset), training=overridden(preset.training), endpoint=endpoint)


def _share(text: str) -> float:
    if (share := above_zero(text)) > 1:
        raise argparse.ArgumentTypeError(f"must be at most 1, not {text}")
    return share


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
