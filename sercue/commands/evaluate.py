"""Run the classifiers over a corpus, store the run and print its scores."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sercue.commands import add_model_arguments, progress_bars

if TYPE_CHECKING:
    from sercue.evaluation.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a corpus folder or table")
    add("--split", help="test, all, session-1, fold-1, ... (default: test if there is one)")
    add("--labels", metavar="SET", help="a,b,c, iemocap4 or iemocap6")
    add("--protocol", choices=["alone", "corpus", "adapted"])
    add_model_arguments(parser)
    add("--classifier", action="append", choices=["speechcue", "whisper_kan", "combined"])
    add("--transcribe", action="store_true", help="use Whisper's words, not the corpus's text")
    add("--portable", type=Path, metavar="FILE", help="also write the run for another machine")
    add("--note", default="", help="a sentence shown with the portable run's scores")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus

    corpus = open_corpus(args.path, args.labels)
    for note in corpus.notes:
        print(f"sercue: {note}", file=sys.stderr)

    from sercue.analysis import Analyzer
    from sercue.evaluation import runner, store
    from sercue.results import CLASSIFIERS

    result = runner.evaluate(
        corpus,
        analyzer=Analyzer(args.model, precision=args.precision),
        split=args.split,
        protocol=args.protocol,
        classifiers=args.classifier or CLASSIFIERS,
        transcribe=args.transcribe,
        progress=progress_bars(),
        **({"language": args.language} if args.language else {}),
    )
    if args.portable:
        store.write_portable(result, args.portable, note=args.note)
    print(json.dumps(_as_json(result)) if args.json else _as_text(result))
    return 0


def _as_json(result: "Run") -> dict[str, Any]:
    from sercue.evaluation.metrics import score

    info, duplicates = result.info, result.clips.dropna(subset="duplicate_of")
    return {
        "run": info.id,
        "clips": len(result.clips),
        "skipped": [asdict(clip) for clip in info.skipped],
        "metrics": {name: score(result, name).to_json() for name in info.classifiers},
        "split": info.split,
        "protocol": info.protocol,
        "transcribed": info.transcribed,
        "model": info.model,
        "leaks_speakers": info.leaks_speakers,
        "seen_speakers": info.seen_speakers,
        "unavailable": info.unavailable,
        "missing_labels": {name: result.missing_labels(name) for name in info.classifiers},
        "excluded": info.excluded,
        "duplicates": dict(zip(duplicates["id"], duplicates["duplicate_of"], strict=True)),
        "notes": result.caveats(),
    }


def _as_text(result: "Run") -> str:
    import pandas as pd

    from sercue.evaluation.metrics import METRICS, listener_rows, score

    scores = {name: score(result, name) for name in result.info.classifiers}
    scores |= listener_rows(result)
    columns = {"clips": "Clips", **METRICS}
    table = pd.DataFrame(map(asdict, scores.values()), index=list(scores))[list(columns)]
    return "\n".join(
        [
            f"Run {result.info.id}",
            table.rename(columns=columns).to_string(float_format="{:.3f}".format),
            *result.caveats(),
            *(f"Skipped {clip.file}: {clip.reason}" for clip in result.info.skipped),
        ]
    )
