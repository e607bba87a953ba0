"""Writes the folder that `hf upload` turns into a Hugging Face Space."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import sercue
from sercue import storage
from sercue.classifiers.models import MANIFEST, Model
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.evaluation.runs import Run

# The corpora whose licences allow passing their audio on, and the credit that they ask for.
CREDITS = {
    "crema-d": "CREMA-D, by Cao et al. 2014 (doi:10.1109/TAFFC.2014.2336244), under ODbL 1.0.",
    "emodb": "Berlin EmoDB, by Burkhardt et al. 2005, under CC0 as published by audEERING.",
    "ravdess": "RAVDESS, by Livingstone and Russo 2018 (doi:10.1371/journal.pone.0196391), "
    "under CC BY-NC-SA 4.0: not for commercial use.",
}
_PYTHON, _ZEROGPU_PYTHON = "3.14", "3.12"
_ZEROGPU_TORCH = "torch>=2.8,<2.12"
_APP = """import sys

from sercue.cli import main

if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]{added}))
"""
_README = """---
title: sercue
emoji: 🎙️
sdk: gradio
sdk_version: "{gradio}"
python_version: "{python}"
app_file: app.py
license: gpl-3.0
models: {models}
preload_from_hub: {models}
---

# sercue

{about}

{credit}
"""


def write_space(
    folder: Path,
    models: Sequence[Model],
    *,
    checkpoints: Sequence[str] = (),
    zerogpu: bool = False,
    corpus: Corpus | None = None,
    run: Run | None = None,
) -> None:
    """With a corpus, bundle `run`, or else its latest run, and that run's clips."""
    if folder.exists() and any(folder.iterdir()):
        raise SercueError(f"{folder} is not empty. Give a new folder.")
    bases = sorted({x for m in models for x in m.base_models})
    if local := [name for name in bases if Path(name).expanduser().is_dir()]:
        raise SercueError(f"A Space cannot reach the base model {local[0]}. Train on a Hub name.")
    if local := [name for name in checkpoints if Path(name).expanduser().is_dir()]:
        raise SercueError(f"A Space cannot reach the checkpoint {local[0]}. Give its Hub name.")
    bundled = _choose_run(corpus, run) if corpus else None

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".space-") as scratch:
        draft = Path(scratch) / "space"
        _copy_program(draft, checkpoints, zerogpu)
        for model in models:
            _copy_model(model, draft / "assets" / "models" / model.name)
        if corpus and bundled:
            _copy_clips(corpus, bundled, draft / "assets")
        credit = f"The clips and labels are from {CREDITS[corpus.format]}" if corpus else ""
        readme = _readme([*bases, *checkpoints], credit, zerogpu)
        (draft / "README.md").write_text(readme, encoding="utf-8")
        if folder.exists():
            folder.rmdir()  # Windows replaces no folder, not even an empty one
        draft.replace(folder)


def _choose_run(corpus: Corpus, run: Run | None) -> Run:
    if corpus.licensed:
        raise SercueError(f"{corpus.name} is licensed per user, so it is never bundled in a Space.")
    if corpus.format not in CREDITS:
        raise SercueError(
            f"{corpus.name} is not known to be open. A Space can bundle {', '.join(CREDITS)}."
        )
    stored = (x for x in store.list_runs() if x.finished and x.format == corpus.format)
    for candidate in [run] if run else (store.load_run(info.id) for info in stored):
        if candidate.clips["id"].isin(corpus.clips["id"]).all():
            return candidate
    raise SercueError(f"Found no finished run of these clips. Run `sercue evaluate {corpus.root}`.")


def _copy_program(draft: Path, checkpoints: Sequence[str], zerogpu: bool) -> None:
    left_out = shutil.ignore_patterns("__pycache__", "assets")
    shutil.copytree(Path(sercue.__file__).parent, draft / "sercue", ignore=left_out)
    shutil.copytree(storage.ASSETS, draft / "assets", ignore=shutil.ignore_patterns("models"))
    added = ["--zerogpu"] * zerogpu + [f"--checkpoint={name}" for name in checkpoints]
    app = _APP.format(added=f" + {json.dumps(added)}" if added else "")
    (draft / "app.py").write_text(app, encoding="utf-8")
    for name in ("LICENSE", "requirements.txt"):  # beside the assets, in a wheel too
        shutil.copyfile(storage.ASSETS.parent / name, draft / name)
    if zerogpu:
        with (draft / "requirements.txt").open("a", encoding="utf-8") as requirements:
            print(f"# The releases that ZeroGPU supports.\n{_ZEROGPU_TORCH}", file=requirements)


def _copy_model(model: Model, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(model.folder / MANIFEST, destination / MANIFEST)
    for part in model.parts.values():
        if part.weights:
            weights = model.weights(part)
            shutil.copytree(weights, destination / weights.name, dirs_exist_ok=True)


def _copy_clips(corpus: Corpus, run: Run, assets: Path) -> None:
    destination = assets / "corpora" / corpus.format
    clips = corpus.clips[corpus.clips["id"].isin(run.clips["id"])]
    documents = [*corpus.root.glob("*.csv"), *corpus.root.glob("*/tabulatedVotes.csv")]
    for source in [*map(Path, clips["path"]), *documents, *corpus.root.glob("LICENSE*")]:
        target = destination / source.relative_to(corpus.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    credit = CREDITS[corpus.format]
    (destination / "ATTRIBUTION.txt").write_text(f"{credit}\n", encoding="utf-8")
    note = f"{run.info.note} The clips are from {credit}".strip()
    store.write_portable(run, assets / "runs" / f"{run.info.id}.parquet", note=note)


def _readme(bases: Sequence[str], credit: str, zerogpu: bool) -> str:
    return _README.format(
        python=_ZEROGPU_PYTHON if zerogpu else _PYTHON,
        gradio=metadata.version("gradio"),
        models=json.dumps(bases),
        about=(sercue.__doc__ or "").partition("\n")[0],
        credit=credit,
    )
