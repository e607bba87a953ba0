"""The page with a researcher's own classifiers, labels, ratings and folds."""

import shutil
import webbrowser
from pathlib import Path
from urllib.parse import unquote

import httpx
import pandas as pd
import pytest
from browser_fixtures import settled
from explorer_steps import (
    button,
    cell,
    choose_corpus,
    expect_listed,
    expect_open,
    expect_playing,
    expect_saved,
    follow_link,
)
from paper_runs import paper_run, unlabelled
from playwright.sync_api import expect
from tiny_checkpoint import save_checkpoint

import sercue
from sercue.errors import SercueError
from sercue.evaluation import concordance, metrics, store
from sercue.evaluation.annotations import LOCAL_OWNER, Annotations
from sercue.storage import ASSETS
from sercue.ui import access, checkpoints, serving
from sercue.ui.calls import Upload
from sercue.ui.evaluate import batch, files, folds, jobs, scores
from sercue.ui.evaluate.shown_run import ShownRun

pytestmark = pytest.mark.usefixtures("home", "own_policy")
CLIPS = [f"synthetic-keys-{n}" for n in range(1, 5)]
LOGITS = pd.DataFrame(
    {"file": [*CLIPS, "stranger"], "logit_ang": [1, 5, 2, -3, 0], "logit_sad": [0, 0, 0, 0, 0]}
)


@pytest.fixture
def own_policy(monkeypatch):
    monkeypatch.setattr(access, "policy", access.Policy())


@pytest.fixture
def jobs_at_once(monkeypatch):
    monkeypatch.setattr(jobs, "start", lambda visitor, title, work: work(jobs.Job(title)))


@pytest.fixture
def corpus(tmp_path):
    """Its second clip is the most confident mistake of LOGITS."""
    (folder := tmp_path / "data" / "four").mkdir(parents=True)
    for clip in CLIPS:
        shutil.copy(ASSETS / "demo-corpus" / f"{clip}.ogg", folder)
    columns = {"label": ["sad", "sad", "angry", "angry"], "speaker": list("ABAB"), "text": "Here."}
    pd.DataFrame({"file": [f"{x}.ogg" for x in CLIPS], **columns}).to_csv(
        folder / "metadata.csv", index=False
    )
    return folder


def test_a_checkpoint_and_a_table_join_a_run_and_its_worst_mistake_plays(
    page, server, corpus, tmp_path
):
    LOGITS.to_csv(table := tmp_path / "mine.csv", index=False)
    choose_corpus(page, corpus)
    source = page.locator(".setup").get_by_label("checkpoint")
    source.fill(str(save_checkpoint(tmp_path / "tiny")))
    source.press("Enter")
    expect(page.get_by_role("checkbox", name="tiny")).to_be_checked()
    page.locator("input.tables").set_input_files(table)
    expect(page.locator(".table-report")).to_contain_text("4 of 5 rows matched a clip; 'stranger'")
    button(page, "Evaluate 4 clips").click()
    expect(page.locator('[data-scores="mine"]')).to_be_visible()
    expect(page.locator(".job")).to_be_hidden()
    run = store.load_run(store.list_runs()[0].id)
    assert run.info.classifiers[-2:] == ("tiny", "mine")

    follow_link(page, server, run)
    page.locator('[data-scores="mine"]').get_by_text("most confident mistake").click()
    expect_listed(page, [CLIPS[1], CLIPS[3], CLIPS[0]])
    expect_playing(page, ".opened")
    expect(page.locator(".opened .classifiers > div")).to_have_count(4)
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
    page.set_viewport_size({"width": 1366, "height": 900})

    page.get_by_role("tab", name="Analyse").click()
    page.get_by_role("button", name="Good news").click()
    expect(page.locator('#clip [data-classifier="tiny"] .bars li.top')).to_have_count(1)


def test_many_labels_ratings_folds_and_a_run_without_labels(page, server):
    labels = ("c++ and more", "怒り", "حزن", *(f"level {n}" for n in range(25)))
    run = paper_run(labels, ("one", "two", "mine"), count=150, rater="mine", folds=3)
    clips, names = run.clips, run.info.labels
    follow_link(page, server, run)
    expect(page.get_by_text("Ranges are 95%")).to_be_visible()
    expect(page.locator(".scatter")).to_be_visible()
    scored = metrics.by_fold(run, "mine")["unweighted_accuracy"] * 100
    expect(page.locator(".folds").first).to_contain_text(
        f"{scored.mean():.1f} ± {scored.std():.1f}"
    )
    dots = page.locator('[data-scores="mine"] tbody .dot')
    assert (
        len(set(dots.evaluate_all("all => all.map((dot) => dot.style.background)")))
        == len(names)
        > 25
    )
    plus = clips[clips["label"] == labels[0]]
    said = plus["one"].iloc[0]
    cell(page, "one", labels[0], said).click()
    expect(page.locator(".explorer .total")).to_contain_text(f"{(plus['one'] == said).sum()} clip")

    page.locator('[data-scores="mine"]').get_by_text("only it is wrong").click()
    lone = clips.query("mine != label and one == label and two == label")
    assert len(lone)
    expect_listed(page, lone.sort_values("mine_confidence", ascending=False)["id"])
    expect(page.locator(".explorer h2").first).to_contain_text("that one and two got right")

    settled(page)  # so that nothing moves under the pointer
    ccc = concordance.ccc(run, "mine")["valence"]
    expect(page.locator('.ccc[data-scale="valence"]')).to_contain_text(f"{ccc:.3f}")
    (canvas := page.locator(".scatter canvas")).hover(position={"x": 2, "y": 2})
    area = canvas.bounding_box()
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + area["height"] - 2)
    page.mouse.up()
    expect(page.locator(".explorer h2").first).to_contain_text("Boxed errors of mine in valence")
    page.wait_for_function("location.hash.includes('box=')")
    right = float(page.evaluate("new URLSearchParams(location.hash).get('box')").split(",")[2])
    errors = (run.predicted("mine", "valence") - clips["valence"]).abs()[clips["valence"] <= right]
    assert 0 < len(errors) < len(clips)
    expect_listed(page, clips["id"][errors.nlargest(50).index])
    expect_open(page, worst := clips["id"][errors.idxmax()])
    truth = run.row(worst)["label"]
    key, label = ("a", names[9]) if truth != names[9] else ("b", names[10])
    page.keyboard.press(key)
    expect_saved(page)
    expect(page.locator(".opened .ratings")).to_contain_text(
        f"rated {run.row(worst)['valence']:.2f}"
    )
    assert Annotations().get(run, worst).label == label

    button(page, "Compare runs").click()
    page.get_by_label("Before: run").select_option(run.info.id)
    for side in ("Before: classifier", "After: this run's classifier"):
        page.get_by_label(side).select_option("mine")
    compared = page.get_by_label("Scores before and after").get_by_role("row", name="valence")
    expect(compared).to_contain_text(f"{ccc:.3f}" * 2)

    bare = unlabelled(paper_run(names=("mine",), rater="mine"))
    page.goto(f"{server}#run={bare.info.id}")
    expect(page.locator('[data-by="file"] tbody tr')).to_have_count(len(bare.clips))
    assert not page.locator(".score-card").count()
    page.locator('[data-by="speaker"]').get_by_role("button", name="speaker-3").click()
    expect_listed(page, bare.clips.query("speaker == 'speaker-3'")["id"])


class Length(sercue.Trainable):
    name, needs, labels, fingerprint = "length", (), ("angry", "sad"), "1"

    def trained(self, data):
        return self

    def predict(self, clips):
        return [sercue.Prediction.from_scores(self.labels, [x.duration, 2.5]) for x in clips]


def test_cross_validation_ends_in_fold_scores_and_a_papers_files(jobs_at_once, request):
    sercue.register(Length())
    request.addfinalizer(lambda: sercue.unregister("length"))
    choice = batch.Choice("demo-corpus")
    with pytest.raises(SercueError, match="speakers"):
        folds.estimate_folds(LOCAL_OWNER, choice, "3", ["length"])
    folds.start_folds(LOCAL_OWNER, choice, "speaker", ["length"])

    run = ShownRun(store.list_runs()[0].id)
    overview = scores.overview(LOCAL_OWNER, run)
    assert list(overview["folds"]["length"]["rows"].index) == ["speaker-A", "speaker-B"]
    assert overview["repeatable"] == "resume_folds" and "fold" in overview["slice_columns"]
    table = Path(unquote(files.export(LOCAL_OWNER, run, ".tex")["address"]))
    assert r"\toprule" in table.read_text("utf-8")
    assert "folds" in files.methods(LOCAL_OWNER, run)["paragraph"]


def test_a_public_page_keeps_an_upload_to_its_visitor_and_loads_no_checkpoint(
    corpus, jobs_at_once, monkeypatch
):
    monkeypatch.setattr(access, "policy", access.Policy(True, corpus.parent))
    (path := access.download_path("secret.csv")).write_text(LOGITS.to_csv(index=False))
    choice = batch.Choice("four", classifiers=(), tables=(Upload(str(path), path.name),))
    batch.start_evaluation("visitor:ann", choice)

    (own,) = [x["id"] for x in batch.offer("visitor:ann")["runs"] if "secret" in x["classifiers"]]
    assert scores.overview("visitor:ann", ShownRun(own))["scored"] == ("secret",)
    assert "secret" not in str(batch.offer("visitor:ben"))
    for call in (scores.overview, files.methods, lambda x, run: batch.repeat_run(x, run.id)):
        with pytest.raises(SercueError, match="There is no run"):
            call("visitor:ben", ShownRun(own))
    with pytest.raises(SercueError, match="off on a public page"):
        checkpoints.add_checkpoint(LOCAL_OWNER, "someone/model")


def test_a_program_opens_the_page_on_its_run_without_blocking(server, monkeypatch, request):
    opened, run = [], paper_run()
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(serving.uploads, "claim_folder", lambda: None)
    monkeypatch.setattr(serving.uploads, "sweep_regularly", lambda folder: None)
    address = serving.show_run(run.info.id, inline=False)
    request.addfinalizer(serving._private_page.cache_clear)
    request.addfinalizer(serving._private_page(framed=False).close)
    assert opened == [address] and address.endswith(f"/#run={run.info.id}")
    assert httpx.get(address).headers["content-security-policy"].endswith("frame-ancestors 'self'")
    assert serving.show_run(run.info.id, inline=False) == address
