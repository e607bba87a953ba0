"""Judge audio files, or a folder of them: cues, transcripts and the classifiers' predictions."""

import argparse
import gc
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sercue.commands import add_model_arguments, print_notes, progress_bars
from sercue.errors import SercueError
from sercue.storage.limits import MAX_SPEAKERS

if TYPE_CHECKING:
    from sercue.analysis import Analyzer
    from sercue.results import Request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a clip, a recording or a folder of them")
    add("--text", help="the words, in place of Whisper's transcript")
    add("--labels", metavar="SET", help="restrict the outputs to a,b,c, iemocap4 or iemocap6")
    add("--group", choices=["female", "male", "child", "overall"], help="default: by the voice")
    add("--calibration", type=Path, metavar="FILE", help="one saved from the page")
    voices = parser.add_mutually_exclusive_group().add_argument
    voices("--two-speakers", action="store_true", help="read each stereo channel as one speaker")
    voices("--speakers", type=_speakers, metavar="N", help="tell N voices apart, or auto")
    add("--export", type=Path, metavar="FILE", help="write the utterances: .csv, .vtt, .TextGrid")
    add_model_arguments(parser)
    add("--llm", metavar="NAME", help="any causal LM, zero-shot, in place of the model's adapter")
    add("--chat", action="store_true", help="wrap prompts in the chat template of --llm")
    add("--whisper", metavar="FOLDER", help="a local copy of the model's own Whisper")
    add("--exact", action="store_true", help="transcribe on Whisper's padded path, which is slower")
    add("--json", action="store_true", help="one JSON line for each file")


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(100_000)  # the imports make many objects and little garbage
    from sercue import storage
    from sercue.analysis import Analyzer
    from sercue.classifiers.models import open_model
    from sercue.labels import merged_labels, parse_labels
    from sercue.protocols.calibration import Calibration
    from sercue.results import Request

    if args.export:
        from sercue.conversations import exports  # it needs pandas

        exports.check_suffix(args.export)
        if len(args.files) > 1 or Path(args.files[0]).is_dir():
            raise SercueError("--export takes one recording at a time.")
        storage.check_writable(args.export.absolute().parent)
    if args.text is not None and any(Path(name).is_dir() for name in args.files):
        raise SercueError("--text gives the words of a clip, not of a folder.")
    if args.chat and not args.llm:
        raise SercueError("--chat needs --llm: an adapter is always asked as it was trained.")
    labels = None if args.labels is None else parse_labels(args.labels)
    merges, model = merged_labels(args.labels), open_model(args.model)
    options = Request(
        None, text=args.text, labels=labels, merges=merges, group=args.group, language=args.language
    )
    if args.llm:
        model = model.zero_shot(args.llm, args.labels, chat=args.chat)
    analyzer = Analyzer(
        model, checkpoints=args.checkpoint, whisper=args.whisper,
        precision=args.precision, exact=args.exact,
    )  # fmt: skip
    known = {merges.get(x, x) for found in analyzer.classifiers.values() for x in found.labels}
    if labels and (lacking := ", ".join(label for label in labels if label not in known)):
        note = f"The model {analyzer.model.name} cannot output {lacking}. Train one that can."
        if known.isdisjoint(labels):
            raise SercueError(note)
        print(f"sercue: {note} The other labels are judged.", file=sys.stderr)
    if args.calibration:
        calibration = Calibration.from_json(args.calibration.read_bytes())
        options = calibration.apply(options, analyzer)
        print_notes(calibration.notes)

    status = 0
    for are_folders, names in groupby(args.files, lambda name: Path(name).is_dir()):
        if not are_folders:
            status |= _analyze_files(list(names), args, analyzer, options)
            continue
        for name in names:
            try:
                status |= _analyze_folder(name, args, analyzer, options)
            except SercueError as error:
                status |= _report({"file": name, "error": str(error)}, args.json)
    return status


def _analyze_files(
    names: Sequence[str], args: argparse.Namespace, analyzer: "Analyzer", options: "Request"
) -> int:
    from sercue.conversations.recording import hear_recordings, segments_of

    results = hear_recordings(
        analyzer,
        [replace(options, audio=Path(name), name=name) for name in names],
        two_speakers=args.two_speakers,
        speakers=args.speakers,
        sidecars=True,
        progress=progress_bars(),
    )
    status = 0
    for name, whole in zip(names, results, strict=True):
        if isinstance(whole, SercueError):
            status |= _report({"file": name, "error": str(whole)}, args.json)
            continue
        _report(whole.to_json(), args.json)
        if args.export:
            from sercue.conversations import exports

            exports.export(segments_of(whole), whole.duration or 0, args.export)
    return status


def _analyze_folder(
    path: str, args: argparse.Namespace, analyzer: "Analyzer", options: "Request"
) -> int:
    from sercue.conversations import folder

    model, status = analyzer.model, 0
    stored = folder.open_folder(
        path,
        analyzer,
        {"two_speakers": args.two_speakers, "speakers": args.speakers},
        args.calibration and args.calibration.read_bytes(),
        model=model.name if model.is_listed else str(model.folder),
        language=args.language,
        label_set=args.labels,
        group=args.group,
    )
    for result in folder.judge_all(stored, analyzer, options, progress_bars()):
        status |= _report(result | {"run": stored.id}, args.json)
    if run := stored.run():
        table = folder.by_speaker(run).reset_index()
        summary = table.to_string(index=False, float_format="{:.2f}".format)
        print(f"Run {stored.id}\n{summary}", file=sys.stderr if args.json else sys.stdout)
    return status


def _report(result: dict[str, Any], as_json: bool) -> int:
    """Returns the exit status."""
    if failed := "error" in result:
        print(f"sercue: {result['file']}: {result['error']}", file=sys.stderr)
    if as_json or not failed:
        print(json.dumps(result) if as_json else _as_text(result), flush=True)
    return int(failed)


def _speakers(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and 1 <= int(text) <= MAX_SPEAKERS):
        raise argparse.ArgumentTypeError(f"{text!r} is neither auto nor 1 to {MAX_SPEAKERS}")
    return text if text == "auto" else int(text)


def _as_text(result: dict[str, Any]) -> str:
    lines = [f"{result['file']} ({result['duration']:.1f} s)"]
    for segment in result.get("segments", []):
        speaker = f"{segment['speaker']}: " if segment["speaker"] else ""
        lines.append(f"  {segment['start']:7.1f} s  {speaker}{segment['transcript'] or ''}")
        lines.append(f"{'':13}{_predictions(segment)}")
    if "segments" not in result:
        lines.append(f'  "{result["transcript"]}"')
    summary = [
        *([result["headline"]["text"]] if result["headline"] else []),
        result["description"],
        _predictions(result),
        *(f"{name} gives no prediction. {why}" for name, why in result["withheld"].items()),
        *result["flags"],
    ]
    return "\n".join([*lines, *(f"  {line}" for line in summary)])


def _predictions(result: dict[str, Any]) -> str:
    from sercue.results import Prediction

    return ", ".join(
        f"{name}: {Prediction(found['probabilities'], found.get('ratings', {}))}"
        + (" (unsure)" if found["unsure"] else "")
        for name, found in result["predictions"].items()
    )
