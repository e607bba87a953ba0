"""The methods paragraph, and the command that repeats a run."""

import json
import shlex
import shutil
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd
import pytest
from paper_runs import paper_run

import sercue
from sercue.classifiers.training_options import TrainingOptions
from sercue.cli import build_parser, main
from sercue.corpora import open_corpus
from sercue.evaluation import crossvalidation, runner, store
from sercue.evaluation.exports import export_run
from sercue.evaluation.paper import methods
from sercue.storage import ASSETS

pytestmark = pytest.mark.usefixtures("home")


def repeat(run, capsys):
    """The id of the run that the command gives."""
    program, *words = shlex.split(methods.command(run, paths=True))
    capsys.readouterr()
    assert program == "sercue" and main([*words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)["run"]


def test_the_command_gives_the_same_run(analyzer, tmp_path, capsys):
    folder = tmp_path / "Anna's $HOME; clips"
    folder.mkdir()
    for clip in sorted((ASSETS / "demo-corpus").glob("*.ogg"))[:3]:
        shutil.copy(clip, folder)
    files = sorted(clip.name for clip in folder.iterdir())
    table = pd.DataFrame({"file": files, "label": ["angry", "sad", "happy"]})
    table.to_csv(folder / "metadata.csv", index=False)
    table.to_csv(theirs := tmp_path / "their model.csv", index=False)
    run = runner.evaluate(
        open_corpus(folder, "-1=angry+sad,happy"),
        analyzer=analyzer,
        classifiers=["whisper_kan"],
        predictions={"their model": theirs},
        language="en",
    )
    assert repeat(run, capsys) == run.info.id

    paragraph = methods.paragraph(run)
    for fact in (
        "We evaluated Whisper-KAN and their model on all of",
        "happy (1) and -1 (2)",
        "We counted angry and sad as -1.",
        "Whisper-KAN is built on openai/whisper-small",
        "read from their model.csv",
        f"sercue {sercue.__version__}, torch ",
    ):
        assert fact in paragraph
    for suffix in (".txt", ".tex", ".html"):
        export_run(run, file := tmp_path / f"run{suffix}")
        assert tmp_path.name not in file.read_text(encoding="utf-8")


def test_the_command_gives_the_same_crossvalidation(capsys):
    options = TrainingOptions(seed=3, layers=(4, 5), exact=True)
    corpus = open_corpus(ASSETS / "demo-corpus", "neutral,sad=sad+angry")
    plan = crossvalidation.plan(corpus, folds=2, protocol="alone", options=options)
    # A finished run under the plan's name stands in for the training.
    invented = paper_run(names=("whisper_kan",), folds=2)
    done = {"outputs": invented.info.outputs, "finished": True, "precision": "float32", "done": 60}
    run = store.save(replace(invented, info=replace(plan.info, **done)))
    assert repeat(run, capsys) == run.info.id
    paragraph = methods.paragraph(run)
    assert "The 2 folds were fold-1 (30) and fold-2 (30)." in paragraph and "seed = 3" in paragraph


def test_every_training_option_is_on_the_command_line_or_known_not_to_be():
    offered = vars(build_parser().parse_args(["crossvalidate", "corpus"]))
    options = {field.name for field in fields(TrainingOptions)} - {"classifiers"}
    assert options - offered.keys() == methods.PYTHON_ONLY


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"own_transcripts": 60}, "read the corpus's own transcripts"),
        ({"own_transcripts": 7}, "transcripts of 7 clips, and Whisper's of the others"),
        ({"own_transcripts": 0}, "read Whisper's transcripts"),
        ({"options": {"transcribe": True}}, "read Whisper's transcripts"),
    ],
)
def test_it_says_whose_transcripts_were_read(record, words):
    assert words in methods.paragraph(paper_run(readers=["mine"], precision="int8", **record))


def test_it_claims_no_command_or_version_that_the_run_lacks():
    mine = paper_run()
    assert methods.command(mine) is None and "No single command" in methods.paragraph(mine)
    old = store.read_run(Path(__file__).parent / "samples" / "run-v1.parquet")
    assert "recorded no versions" in methods.paragraph(old)
