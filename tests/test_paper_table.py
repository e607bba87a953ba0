"""The LaTeX table of scores, and the marks that travel with every export."""

import html
import re
import shutil
import subprocess

import pandas as pd
import pytest
from paper_runs import paper_run, unlabelled
from sklearn.metrics import balanced_accuracy_score

from sercue.cli import main
from sercue.errors import SercueError
from sercue.evaluation import concordance, metrics
from sercue.evaluation.exports import export_run

pytestmark = pytest.mark.usefixtures("home")


def exported(run, path, **options):
    export_run(run, path, **options)
    return path.read_text(encoding="utf-8")


def cells(table, title):
    """The row of that title, and the one under it."""
    rows = re.search(rf"^{title} & (.*) \\\\.*\n(.*)", table, re.MULTILINE)
    return rows[1].split(" & "), rows[2].split(" & ")[1:]


def test_scores_come_with_intervals_and_ratings_with_their_ccc(tmp_path):
    run = paper_run(rater="rater", titles={"mine": "My model"})
    table = exported(run, tmp_path / "scores.tex")
    values, intervals = cells(table, "My model")
    unweighted = balanced_accuracy_score(run.clips["label"], run.clips["mine"])
    low, high = metrics.intervals(run, "mine").bounds["unweighted_accuracy"]
    assert (values[1], values[5]) == (f"{100 * unweighted:.1f}", "--")
    assert f"[{100 * low:.1f}, {100 * high:.1f}]" in intervals[1]
    ccc = concordance.ccc(run, "rater")["valence"]
    assert cells(table, "rater")[0] == [*["--"] * 5, f"{ccc:.3f}"]


def test_a_crossvalidated_run_stands_beside_another_with_its_mean_and_sd(tmp_path):
    folded, plain = paper_run(folds=3, seen_speakers=("a",)), paper_run(names=("mine", "other"))
    file, ids = tmp_path / "scores.tex", [folded.info.id, "--beside", plain.info.id]
    assert main(["export", ids[0], str(file), *ids[1:], "--metric", "accuracy"]) == 0
    table, right = file.read_text(), folded.clips["mine"] == folded.clips["label"]
    by_fold = 100 * right.groupby(folded.clips["fold"]).mean()
    assert cells(table, "mine")[0][0] == rf"{by_fold.mean():.1f}\,$\pm$\,{by_fold.std():.1f}"
    assert cells(table, "other")[0][0] == "--"
    notes = table.partition(r"\end{minipage}")[0]
    assert notes.index(r"\par(1)") < notes.index("trained on 1 of") < notes.index(r"\par(2)")
    pooled = exported(folded, file, pooled=True)
    assert cells(pooled, "mine")[0][0] == f"{100 * right.mean():.1f}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_the_table_compiles_whatever_its_names_hold(tmp_path):
    odd = '[a]_b 5% & #1 {x} $2 ~^<|>" \\input{absent} -- é 怒'
    names = {"corpus": odd, "note": f"One\n\n{odd}", "root": "/a\n\\stop", "precision": "int8"}
    first = paper_run(("very_sad", "50%", "r&b"), ("my_model & co 100%", odd, "*"), **names)
    second = paper_run(rater="r_1", folds=2, name=odd)
    table = exported(first, tmp_path / "one.tex", paths=True)
    export_run(first, tmp_path / "all.tex", beside=[second] * 3)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}"
        r"\begin{document}Text\input{one}\input{all}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"my\_model \& co 100\%" in table and r"50\%, r\&b, very\_sad" in table


def test_every_mark_travels_with_every_table_and_text(tmp_path):
    marks = {"leaks_speakers": True, "unavailable": {"deaf": "no audio"}, "note": "=A note."}
    run = paper_run(names=("mine", "=sum"), marks={"mine": ("Only labels.",)}, **marks)
    readers = {
        ".csv": lambda path: pd.read_csv(path)["marks"].iloc[-1],
        ".xlsx": lambda path: pd.read_excel(path)["marks"].iloc[-1],
        ".parquet": lambda path: pd.read_parquet(path)["marks"].iloc[-1],
        ".html": lambda path: html.unescape(path.read_text().partition("<main>")[2]),
        ".tex": lambda path: path.read_text().partition(r"\end{table")[0],
        ".txt": lambda path: path.read_text(),
    }
    assert len(run.caveats()) == 5
    for suffix, read in readers.items():
        export_run(run, path := tmp_path / f"run{suffix}")
        text = read(path)
        assert [mark for mark in run.caveats() if mark not in text] == [], suffix
    assert "'=sum" in pd.read_csv(tmp_path / "run.csv")


def test_the_report_takes_ratings_folds_and_clips_without_labels(tmp_path):
    run = paper_run(rater="rater", folds=3, titles={"mine": "My model"})
    report = exported(run, tmp_path / "report.html").partition("<main>")[2]
    spread = metrics.by_fold(run, "rater")["ccc_valence"].std()
    for part in ("<h2>My model</h2>", f"± {spread:.3f}", "By fold", "Largest errors in valence"):
        assert part in report
    report = exported(unlabelled(run), tmp_path / "report.html").partition("<main>")[2]
    assert f"<td>{(run.clips['mine'] == 'sad').sum()}</td>" in report
    assert "no labels or ratings to score against" in report and "Accuracy" not in report


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path):
    run = paper_run()
    for name, options, cause in [
        ("a.docx", {}, "end it in .csv"),
        ("a.csv", {"beside": [run]}, "Several runs go into .tex"),
        ("a.tex", {"figure": "roc"}, "Figures go into .pdf or .svg"),
        ("a.tex", {"metrics": ["f1"]}, "no metric 'f1'"),
        ("a.tex", {"classifiers": ["other"]}, "no scores of 'other'"),
        ("a.pdf", {"figure": "ratings"}, "no clip has both a rating"),
        ("a.tex", {"beside": [unlabelled(run)]}, "no labels or ratings"),
    ]:
        with pytest.raises(SercueError, match=cause):
            export_run(run, tmp_path / name, **options)
    assert not list(tmp_path.glob("a.*"))
