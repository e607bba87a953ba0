"""Public mode, tried at the endpoints as a program would, without the page's help."""

import shutil
import socket
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest
from browser_fixtures import new_context
from explorer_steps import expect_saved, follow_link
from gradio_client import Client, handle_file
from invented_runs import invent_corpus, invent_run
from playwright.sync_api import expect

from sercue.corpora import open_corpus
from sercue.evaluation import store
from sercue.evaluation.annotations import LOCAL_OWNER, Annotations
from sercue.hosting.gate import VISITOR_COOKIE
from sercue.storage import ASSETS, limits
from sercue.ui import access, page
from sercue.ui.server import launch

CLIP = ASSETS / "examples" / "synthetic-timetable.ogg"
LOGINS = (("ann", "secret"), ("ben", "secret"))


class Visitor:
    """A client with its own cookies, which calls the Evaluate tab's functions."""

    def __init__(self, address, **login):
        self.http = httpx.Client(base_url=address, timeout=60)
        if login:
            self.http.post("login", data=login).raise_for_status()
        self.http.get("")
        components = self.http.get("config").json()["components"]
        self.tab = next(x["id"] for x in components if x["props"].get("elem_id") == "evaluate")

    def ask(self, name, **values):
        call = {"component_id": self.tab, "fn_name": name, "data": values, "session_hash": "tab"}
        return self.http.post("gradio_api/component_server", json=call).json()


@contextmanager
def serving(policy):
    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as probe:
        patch.setattr(access, "policy", policy)
        patch.setattr(limits, "MAX_VISITOR_UPLOAD_BYTES", 2**20)
        port, app = probe.getsockname()[1], page.build()
        probe.close()
        launch(app, server_port=port, prevent_thread_lock=True, quiet=True)
        yield app.local_url
        app.close()


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """The owner's folders and runs: one listed, one listed but licensed, and one not listed."""
    root = tmp_path_factory.mktemp("owner")
    for name in ("data/listed", "unlisted"):
        shutil.copytree(ASSETS / "demo-corpus", root / name)
    dialog = root / "data/IEMOCAP/Session1/dialog/EmoEvaluation"
    sounds = root / "data/IEMOCAP/Session1/sentences/wav/Ses01F_impro01"
    for folder in (dialog, sounds):
        folder.mkdir(parents=True)
    shutil.copy(CLIP, sounds / "Ses01F_impro01_F000.ogg")
    line = "[1.0 - 2.5]\tSes01F_impro01_F000\tneu\t[2.5, 2.0, 2.5]\n"
    (dialog / "Ses01F_impro01.txt").write_text(line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SERCUE_HOME", str(root / "home"))
        shutil.copytree(ASSETS / "models" / "small", root / "home/models/unreleased")
        folders = {"listed": "data/listed", "licensed": "data/IEMOCAP", "unlisted": "unlisted"}
        runs = {x: invent_run(corpus=open_corpus(root / y)).info.id for x, y in folders.items()}
        copied = invent_run(corpus=invent_corpus(3))
        runs["copied"] = store.save(replace(copied, info=replace(copied.info, root=None))).info.id
        yield root, runs


@pytest.fixture(scope="class")
def address(owner):
    with serving(access.Policy(public=True, data=owner[0] / "data")) as address:
        yield address


class TestWithoutALogin:
    def test_only_what_the_owner_listed_can_be_reached(self, address, owner):
        (root, runs), visitor = owner, Visitor(address)
        offer = visitor.ask("offer")
        assert {x["id"] for x in offer["runs"]} & set(runs.values()) == {runs["listed"]}
        assert "unreleased" not in offer["models"]
        assert visitor.ask("preview", choice={"corpus": "listed"})["clips"] == 24
        for corpus in (str(root / "unlisted"), "../unlisted", str(root / "data/listed")):
            for call in ("preview", "start_evaluation"):
                assert "off on a public" in visitor.ask(call, choice={"corpus": corpus})["refusal"]
        assert "behind a login" in visitor.ask("preview", choice={"corpus": "IEMOCAP"})["refusal"]
        for hidden in ("unlisted", "licensed", "copied"):
            for call, values in {"overview": {}, "export": {"suffix": ".csv"}}.items():
                assert "no run" in visitor.ask(call, run={"id": runs[hidden]}, **values)["refusal"]
        assert str(root) not in str([offer, visitor.ask("overview", run={"id": runs["listed"]})])

    def test_the_owners_files_are_not_served_or_analysed(self, address, owner):
        clip = owner[0] / "unlisted/synthetic-keys-1.ogg"
        assert httpx.get(f"{address}gradio_api/file={clip}").status_code == 403
        named = {"path": str(clip), "meta": {"_type": "gradio.FileData"}}
        started = httpx.post(f"{address}gradio_api/call/analyze", json={"data": [named, "", ""]})
        answer = httpx.get(f"{address}gradio_api/call/analyze/{started.json()['event_id']}")
        assert "event: error" in answer.text and "transcript" not in answer.text

    def test_a_visitor_analyses_with_the_shipped_models_only(self, address, owner, analyzer):
        client = Client(address, verbose=False, analytics_enabled=False)
        assert "platform" in client.predict(handle_file(CLIP), api_name="/analyze")["transcript"]
        for model in ("unreleased", str(owner[0] / "home/models/unreleased")):
            answer = client.predict(handle_file(CLIP), model=model, api_name="/analyze")
            assert "off on a public page" in answer["error"]
        client.close()

    @pytest.mark.parametrize("call", ["start_training", "estimate_training", "start_download"])
    def test_training_and_downloads_do_not_exist(self, address, call):
        assert Visitor(address).ask(call) == {"detail": "Function not found."}

    def test_batches_and_uploads_are_capped(self, address, monkeypatch):
        monkeypatch.setattr(limits, "MAX_VISITOR_BATCH_CLIPS", 23)
        visitor = Visitor(address)
        answer = visitor.ask("start_evaluation", choice={"corpus": "listed"})
        assert "limited to 23" in answer["refusal"]
        sent = visitor.http.post("gradio_api/upload", files={"files": bytes(2**20 + 5000)})
        assert (sent.status_code, sent.json()["error"]) == (413, "The limit for an upload is 1 MB.")

    def test_what_visitors_store_is_capped(self, address, owner, monkeypatch):
        visitor, clip = Visitor(address), {"run": owner[1]["listed"], "clip": "synthetic-keys-3"}
        padded = {"corpus": "listed", "labels": "sad" + "," * limits.MAX_TEXT_CHARACTERS}
        assert "at most 4000" in visitor.ask("start_evaluation", choice=padded)["refusal"]
        monkeypatch.setattr(limits, "MAX_PUBLIC_RUNS", len(visitor.ask("offer")["runs"]))
        answer = visitor.ask("start_evaluation", choice={"corpus": "listed"})
        assert "stored runs" in answer["refusal"]

        visitor.ask("annotate", **clip, changes={"note": "kept"})
        stored = (owner[0] / "home/annotations.sqlite").stat().st_size
        monkeypatch.setattr(limits, "MAX_PUBLIC_ANNOTATION_BYTES", stored)
        answer = visitor.ask("annotate", **clip, changes={"note": "ü" * 4000})
        assert "Export yours" in answer["refusal"]
        assert visitor.ask("annotation", **clip)["marks"]["note"] == "kept"
        Annotations().set(store.load_run(clip["run"]), clip["clip"], note="ü" * 4000)  # the owner

    def test_annotations_belong_to_one_visitor_who_can_download_them(self, address, owner):
        def downloaded(visitor):
            file = visitor.ask("export", run={"id": run}, suffix=".csv")
            return visitor.http.get(f"gradio_api/file={file['address']}").text

        run, clip = owner[1]["listed"], "synthetic-keys-1"
        Annotations().set(store.load_run(run), "synthetic-keys-2", note="the owner's remark")
        first, second = Visitor(address), Visitor(address)
        first.ask("annotate", run=run, clip=clip, changes={"note": "a visitor's remark"})
        assert second.ask("undo", run=run) == {"clip": None}
        assert "remark" not in downloaded(second)
        assert "a visitor's remark" in downloaded(first) and "owner's" not in downloaded(first)


def test_a_licensed_corpus_is_served_behind_a_login(owner):
    root, runs = owner
    policy = access.Policy(public=True, data=root / "data", logins=(("member", "secret"),))
    with serving(policy) as address:
        assert httpx.post(f"{address}gradio_api/component_server", json={}).status_code == 401
        member = Visitor(address, username="member", password="secret")
        assert member.ask("overview", run={"id": runs["licensed"]})["has_audio"]


@pytest.mark.parametrize("public", [True, False])
def test_annotations_follow_the_account_which_inherits_what_was_made_without_one(owner, public):
    def note(visitor):
        return visitor.ask("annotation", run=run.info.id, clip=clip)["marks"]["note"]

    run, clip = store.load_run(owner[1]["listed"]), f"synthetic-garden-{1 + public}"
    Annotations("visitor:earlier" if public else LOCAL_OWNER).set(run, clip, note="from before")
    with serving(access.Policy(public, owner[0] / "data", logins=LOGINS)) as address:
        ann, ben, ann_elsewhere = (
            Visitor(address, username=name, password="secret") for name in ("ann", "ben", "ann")
        )
        for visitor in (ann, ben):
            visitor.http.cookies.delete(VISITOR_COOKIE)
            visitor.http.cookies.set(VISITOR_COOKIE, "earlier")
        assert [note(ann), note(ben), note(ann_elsewhere)] == ["from before", "", "from before"]


def test_a_note_survives_a_reload_and_is_hidden_from_the_next_to_log_in(owner, browser):
    def log_in(name):
        tab.get_by_label("username").fill(name)
        tab.get_by_label("password").fill("secret")
        tab.get_by_role("button", name="Login").click()
        expect(tab.get_by_role("tab", name="Evaluate")).to_be_visible()
        follow_link(tab, address, store.load_run(runs["listed"]))

    root, runs = owner
    policy = access.Policy(public=True, data=root / "data", logins=LOGINS)
    with serving(policy) as address, new_context(browser) as context:
        tab = context.new_page()
        tab.goto(address)
        log_in("ann")
        tab.get_by_label("Note", exact=True).fill("mine alone")
        expect_saved(tab)
        tab.reload()
        expect(tab.get_by_label("Note", exact=True)).to_have_value("mine alone")
        tab.get_by_role("link", name="Log out").click()
        log_in("ben")
        expect(tab.get_by_label("Note", exact=True)).to_have_value("")
