"""A methods paragraph, and the command that repeats a run. Both say only what the run records."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sercue.classifiers.registry import BUILT_IN
from sercue.evaluation.estimates import estimate
from sercue.evaluation.runs import Run, RunInfo
from sercue.labels import merged_labels

# The training options that `sercue crossvalidate` does not offer.
PYTHON_ONLY = {
    *("replace", "blend", "rank", "alpha", "dropout", "modules"),
    *("variant", "classes", "context_cues", "context_cue_turns"),
}


def describe(run: Run, *, paths: bool = False) -> str:
    """The paragraph and the command, as plain text. Without `paths`, they name no folder."""
    return (
        "\n\n".join(filter(None, [paragraph(run, paths=paths), command(run, paths=paths)])) + "\n"
    )


def paragraph(run: Run, *, paths: bool = False) -> str:
    info = run.info.without_paths()
    sentences = [
        *_clips(run),
        *_folds(run),
        *_classifiers(info),
        *_transcripts(run),
        *_uncertainty(run),
        *run.caveats(),
        _versions(info),
        _repeating(run.info if paths else info),
    ]
    return " ".join(" ".join(sentences).split())


def command(run: Run, *, paths: bool = False) -> str | None:
    """For a POSIX shell; None where the run was made in a way that no command offers."""
    info = run.info if paths else run.info.without_paths()
    if _obstacle(info):
        return None
    path = info.root or info.corpus
    words = ["sercue", "crossvalidate" if _is_crossvalidated(info) else "evaluate"]
    words.append(f"./{path}" if path.startswith("-") else path)
    for name, value in _options(info):
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif isinstance(value, list | tuple):
            words += [flag, *map(str, value)]
        elif value is not None:
            # argparse would take labels such as -1,0,1 for an option.
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(words)


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def _clips(run: Run) -> Iterator[str]:
    info, clips = run.info, run.clips
    titles, speakers = listed(map(info.title_of, info.classifiers)), clips["speaker"].nunique()
    what = _counted(len(clips), "clip") + (
        f" by {_counted(speakers, 'speaker')}" if speakers else ""
    )
    if _is_crossvalidated(info):
        yield f"We cross-validated {titles} on {info.corpus}: {what}."
    else:
        part = "all of" if info.split == "all" else f"the {info.split} split of"
        verb = "evaluated" if run.scored_classifiers else "ran"
        yield f"We {verb} {titles} on {part} {info.corpus}: {what}."
    if run.is_labelled:
        counts = clips["label"].value_counts()
        labels = dict.fromkeys([*info.labels, *counts.index])
        yield f"The labels were {listed(f'{x} ({counts.get(x, 0):,})' for x in labels)}."
    members = defaultdict(list)
    for old, new in merged_labels(info.label_set).items():
        members[new].append(old)
    if members:
        merges = "; ".join(f"{listed(old)} as {new}" for new, old in members.items())
        yield f"We counted {merges}."
    if scales := dict.fromkeys(x for name in info.classifiers for x in run.scored_scales(name)):
        yield (
            f"Predictions of {listed(scales)} were compared with the corpus's mean ratings by the "
            "concordance correlation coefficient."
        )
    if info.excluded:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in info.excluded.items())
        total = _counted(sum(info.excluded.values()), "clip")
        yield f"Of the whole corpus, we left out {total} ({reasons})."
    if skipped := info.done - len(clips):
        yield f"We skipped {_counted(skipped, 'clip')} that could not be analysed."


def _folds(run: Run) -> Iterator[str]:
    if not (folds := run.folds()):
        return
    kind = run.info.options.get("folds")
    each = f", each of one {kind}," if kind in ("session", "speaker") else ""
    sizes = listed(f"{name} ({len(fold.clips):,})" for name, fold in folds.items())
    yield f"The {len(folds)} folds{each} were {sizes}."
    yield (
        "Each fold was predicted after training on the others, within which thresholds, scaling, "
        "stopping and calibration were also chosen."
    )
    if run.clips["speaker"].notna().all() and not run.info.leaks_speakers:
        yield "No speaker was in two folds."


def _classifiers(info: RunInfo) -> Iterator[str]:
    for name in info.classifiers:
        title, source = info.title_of(name), info.sources.get(name, {})
        if "checkpoint" in source:
            yield f"{title} is the checkpoint {source['checkpoint']}."
        elif "predictions" in source:
            yield f"The predictions of {title} were read from {source['predictions'] or 'a table'}."
        facts = [f"is built on {info.bases[name]}"] if info.bases.get(name) else []
        if info.trained_on.get(name) and not _is_crossvalidated(info):
            facts.append(f"was trained on {listed(info.trained_on[name])}")
        if facts:
            yield f"{title} {' and '.join(facts)}."
    precision = f", computed in {info.precision}" if info.precision else ""
    if _is_crossvalidated(info):
        changed = [f"{name} = {value}" for name, value in info.options["training"].items()]
        apart = f" but for {listed(changed)}" if changed else ""
        yield f"Training used the default settings{apart}{precision}."
    elif set(info.classifiers) - info.sources.keys():
        yield f"We used the model “{info.model}”{precision}."


def _transcripts(run: Run) -> Iterator[str]:
    info = run.info
    own, readers = info.own_transcripts, [x for x in info.readers if x in info.classifiers]
    if own is None or info.precision is None:  # the run does not record who read what
        if not info.transcribed and run.clips["prompt"].notna().any():
            yield "Transcripts were the corpus's where it has them, and otherwise Whisper's."
    elif not readers:
        if ours := [x for x in info.classifiers if "predictions" not in info.sources.get(x, {})]:
            yield f"{listed(map(info.title_of, ours))} read no transcript."
    else:
        whose = f"the corpus's transcripts of {_counted(own, 'clip')}, and Whisper's of the others"
        if info.transcribed or not own:
            whose = "Whisper's transcripts"
        elif own == info.total:
            whose = "the corpus's own transcripts"
        yield f"{listed(map(info.title_of, readers))} read {whose}."
    if language := info.options.get("language"):
        yield f"The language was given as {language}."


def _uncertainty(run: Run) -> Iterator[str]:
    if run.scored_classifiers and len(run.folds()) > 1:
        yield "Means and sample standard deviations are over the folds."
    elif run.scored_classifiers:
        yield f"Scores have {estimate(run).meaning}"


def _versions(info: RunInfo) -> str:
    made = f"The run {info.id} was made on {info.created[:10]}"
    if not info.versions:
        return f"{made}, by a release of sercue that recorded no versions."
    return f"{made} with {listed(f'{name} {number}' for name, number in info.versions.items())}."


def _repeating(info: RunInfo) -> str:
    if obstacle := _obstacle(info):
        return f"No single command repeats it, since {obstacle}."
    needs = [] if info.root else [f"the corpus's path in place of {info.corpus}"]
    needs += [
        f"the predictions of {info.title_of(name)} saved as {file}"
        for name, source in info.sources.items()
        if "predictions" in source and (file := _table(name, source)) != source["predictions"]
    ]
    # An older release may have judged the clips differently.
    what = "it" if info.versions else "its settings"
    return f"This command repeats {what}" + (f", with {listed(needs)}:" if needs else ":")


def _obstacle(info: RunInfo) -> str | None:
    if own := [x for x in info.classifiers if x not in BUILT_IN and x not in info.sources]:
        return f"{listed(map(info.title_of, own))} ran from Python or from sercue reproduce"
    if info.name or (info.versions and not info.precision):
        return "it was stored from Python or by sercue reproduce"
    known = {"folds", "classifiers", "training", "transcribe", "language"}
    others = info.options.keys() - known | info.options.get("training", {}).keys() & PYTHON_ONLY
    return f"only Python can set {listed(sorted(others))}" if others else None


def _options(info: RunInfo) -> Iterator[tuple[str, Any]]:
    options = info.options
    if _is_crossvalidated(info):
        yield from [
            ("folds", options["folds"]),
            ("labels", info.label_set),
            ("protocol", info.protocol),
        ]
        yield from (("classifier", name) for name in options["classifiers"])
        yield from options["training"].items()
        return
    yield from [("split", info.split), ("labels", info.label_set), ("protocol", info.protocol)]
    yield from [("model", info.model_folder or info.model), ("precision", info.asked_precision)]
    asked = [*info.classifiers, *info.unavailable]
    if not set(BUILT_IN) <= set(asked):
        built_in = [name for name in asked if name in BUILT_IN]
        yield from (("classifier", name) for name in built_in or list(info.sources)[:1])
    for name, source in info.sources.items():
        yield from (
            {"predictions": _table(name, source)} if "predictions" in source else source
        ).items()
    yield from ((name, options.get(name)) for name in ("language", "transcribe"))


def _table(classifier: str, source: dict[str, str]) -> str:
    """The command line names a table's classifier after its file."""
    path = Path(source["predictions"])
    return str(path) if path.stem == classifier else f"{classifier}{path.suffix or '.csv'}"


def _is_crossvalidated(info: RunInfo) -> bool:
    return "folds" in info.options


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
