"""What a rater's link reaches, and what only the owner does, on private and public pages."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import gradio as gr
import httpx
import pytest
from browser_fixtures import free_port
from invented_runs import invent_run
from rated_runs import DEMO, join_dialogues, make_task, rate, run_of_segments

from sercue import audio
from sercue.annotation import ratings, tasks
from sercue.corpora import open_corpus
from sercue.evaluation import store
from sercue.ui import access, rating
from sercue.ui.rating import owner, results
from sercue.ui.server import launch

pytestmark = pytest.mark.usefixtures("home")
LOGINS = (("owner", "secret"), ("guest", "secret"))


@contextmanager
def serving(policy):
    """A client of a page that has the Rate tab alone."""
    with gr.Blocks(analytics_enabled=False) as page:
        rating.build()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(access, "policy", policy)
        launch(page, server_port=free_port(), prevent_thread_lock=True, quiet=True)
        try:
            with httpx.Client(base_url=page.local_url, timeout=120) as client:
                client.tab = next(n for n, x in page.blocks.items() if x.elem_id == "rating")
                yield client
        finally:
            page.close()


def ask(client, name, /, **values):
    call = {"component_id": client.tab, "fn_name": name, "data": values, "session_hash": "tab"}
    return client.post("gradio_api/component_server", json=call)


@pytest.fixture(scope="module")
def demo():
    return invent_run(corpus=open_corpus(DEMO))


@pytest.fixture
def run(demo, home):
    return store.save(demo)


@pytest.fixture(scope="module")
def client():
    with serving(access.Policy()) as client:
        yield client


def link(task, rater=0):
    return f"rate/{task.raters[rater].secret}"


def test_a_rater_is_sent_the_sound_and_only_what_the_task_shows(client, run):
    clip = run.clips.iloc[2]
    blind = make_task(run, ids=[clip["id"]], labels=("yes", "no"))
    rate(blind, 0, two={"label": "yes", "note": "not for others"})
    sent = [client.get(f"{link(blind)}/{x}") for x in ("task", "clips/0", "clips/0/sound")]
    assert sent[0].json()["ratings"] == [] and not any(sent[1].json().values())
    assert len(audio.load(sent[2].content)) == len(audio.load(DEMO / clip["file"]))
    everything = "".join(f"{x.headers}{x.content}" for x in sent)
    for telling in ("keys", clip["label"], clip["text"], "not for others", blind.raters[1].secret):
        assert telling not in everything

    told = make_task(run, ids=[clip["id"]], words=True, dialogue=True, blind=False)
    assert client.get(f"{link(told)}/clips/0").json() == {
        "words": clip["text"],
        "dialogue": [{"same_speaker": n == 0, "text": run.clips["text"][n]} for n in (0, 1)],
        "prediction": clip[run.info.classifiers[-1]],
    }
    assert client.get(f"{link(told)}/clips/1/sound").status_code == 503
    tasks.withdraw(told, "one")
    assert client.get(f"{link(told)}/clips/0/sound").status_code == 404


def test_a_failure_names_no_file_to_a_rater(client, tmp_path):
    run = run_of_segments(tmp_path, join_dialogues(tmp_path, turns=1))
    task = make_task(run, ids=[run.clips["id"][0]])
    (tmp_path / run.clips["file"][0]).write_text("no longer audio")
    answer = client.get(f"{link(task)}/clips/0/sound")
    assert answer.status_code == 503 and "keys" not in answer.text


def test_what_is_no_rating_is_refused(client, run):
    task, good = make_task(run, scales=["valence"]), {"clip": 0, "made": 1, "label": "angry"}
    for bad in (
        *({"label": "sad"}, {"second_label": "angry"}, {"scales": {"valence": 6}}),
        *({"scales": {"other": 1}}, {"note": "x" * 4001}, {"clip": 10**30}, {"made": 10**30}),
        {"clip": "first"},
    ):
        assert client.post(f"{link(task)}/ratings", json=good | bad).status_code == 422, bad
    assert ratings.history(task).empty


def test_a_corpus_without_votes_has_no_agreement(client, run):
    found = ask(client, "agreement_of", source={"run": run.info.id}).json()
    assert (found["ratings"], found["alpha"]["value"], found["confusion"]) == (0, None, [])


def test_five_raters_at_once_lose_nothing(client, run):
    task = make_task(run, "abcde")

    def work(rater):
        for clip in (0, 1, 2, 3, 3):
            sent = {"clip": clip, "made": 1, "label": "angry", "note": "abcde"[rater]}
            client.post(f"{link(task, rater)}/ratings", json=sent).raise_for_status()

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(work, range(5)))
    stored = ratings.history(task)
    assert len(stored) == 20 and list(stored["rater"]) == list(stored["note"])


def licensed(run):
    return store.save(replace(run, info=replace(run.info, id="licensed", licensed=True)))


def assert_manages_nothing(client, task, run):
    design = {"name": "Mine", "labels": ["a", "b"]}
    own, source = {"task": task.id}, {"source": {"task": task.id}}
    calls = {
        **dict.fromkeys(("task_progress", "delete_task", "copy_labels"), own),
        **dict.fromkeys(("invite_rater", "withdraw_link", "train_on_task"), own | {"name": "one"}),
        **dict.fromkeys(("agreement_of", "rated_clips"), source),
        "rated_sound": source | {"clip": run.clips["id"][0]},
        "adjudicate": own | {"clip": 0, "label": "angry"},
        "export_task": own | {"form": "csv"},
        "draft_task": {"run": {"id": run.info.id}},
        "make_task": {"run": {"id": run.info.id}, "design": design, "raters": ["me"]},
    }
    harmless = {"rating_offer", "current_job", "cancel_job"}
    assert {call.__name__ for call in (*owner.CALLS, *results.CALLS)} == {*calls, *harmless}
    for name, values in calls.items():
        assert "Only this page's owner" in ask(client, name, **values).json()["refusal"]
    assert ask(client, "rating_offer").json()["tasks"] == []


def test_behind_a_login_a_link_opens_its_task_and_nothing_else(run):
    task, guarded = make_task(run), make_task(licensed(run))
    with serving(access.Policy(public=True, logins=LOGINS)) as client:
        assert client.get(f"{link(task)}/clips/0/sound").status_code == 200
        assert ask(client, "rating_offer").status_code == client.get("config").status_code == 401
        for path in ("task", "clips/0", "clips/0/sound"):
            assert client.get(f"{link(guarded)}/{path}").status_code == 401

        client.post("login", data={"username": "guest", "password": "secret"})
        assert client.get(f"{link(guarded)}/clips/0/sound").status_code == 200
        assert_manages_nothing(client, task, run)

        client.post("login", data={"username": "owner", "password": "secret"})
        assert "is licensed" in ask(client, "task_progress", task=guarded.id).json()["caveat"]
        refused = ask(client, "train_on_task", task=task.id, name="mine").json()["refusal"]
        assert "off on a public page" in refused


def test_a_public_page_without_a_login_has_no_owner_and_no_licensed_audio(run):
    task, guarded = make_task(run), make_task(licensed(run))
    with serving(access.Policy(public=True)) as client:
        assert client.get(f"{link(task)}/clips/0/sound").status_code == 200
        assert client.get(f"{link(guarded)}/clips/0/sound").status_code == 403
        assert_manages_nothing(client, task, run)
        assert "has no login" in ask(client, "rating_offer").json()["caveat"]
        votes = ask(client, "agreement_of", source={"run": "crema-d-test"}).json()
        assert votes["alpha"]["clips"] > 800 and 0.1 < votes["alpha"]["value"] < 0.5
