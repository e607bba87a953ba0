"""What the explorer takes from a corpus: its audio once downloaded, its dialogue and its raters."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from explorer_steps import button, expect_playing, follow_link
from iemocap_folder import write_small
from invented_runs import invent_run
from playwright.sync_api import expect

from sercue import audio
from sercue.corpora import crema_d, download, open_corpus
from sercue.evaluation import store


@pytest.fixture
def mirror(corpora, tmp_path, monkeypatch):
    """Three of CREMA-D's clips, served on loopback in place of its repository."""
    text, sound = tmp_path / "mirror" / "text", tmp_path / "mirror" / "audio"
    names = ["1004_DFA_ANG_XX", "1004_DFA_HAP_XX", "1004_DFA_SAD_XX"]
    for folder in (text / "AudioWAV", text / "processedResults", sound / "AudioWAV"):
        folder.mkdir(parents=True)
    for table in (crema_d.DEMOGRAPHICS, crema_d.VOTES):
        shutil.copy(corpora / "crema-d" / table, text / table)
    (text / "SentenceFilenames.csv").write_text("\n".join(["Filename", *names]))
    for name in names:
        content = audio.to_wav(audio.load(next(corpora.glob(f"crema-d/AudioWAV/{name}.*"))))
        (sound / "AudioWAV" / f"{name}.wav").write_bytes(content)
        pointer = f"oid sha256:{hashlib.sha256(content).hexdigest()}\nsize {len(content)}\n"
        (text / "AudioWAV" / f"{name}.wav").write_text(pointer)

    handler = partial(SimpleHTTPRequestHandler, directory=text.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        threading.Thread(target=host.serve_forever).start()
        address = f"http://127.0.0.1:{host.server_port}"
        sources = download.Sources(f"{address}/text", f"{address}/audio", f"{address}/none")
        monkeypatch.setattr(download, "OFFICIAL", sources)
        yield sound
        host.shutdown()


@pytest.mark.usefixtures("home")
def test_a_run_from_elsewhere_gets_its_sound_from_the_download_button(page, server, mirror):
    run = invent_run(corpus=open_corpus(mirror))
    store.write_portable(run, store.user_path(run.info.id))
    follow_link(page, server, run, clip="1004_DFA_SAD_XX")
    expect(page.locator(".view-box")).to_contain_text("no audio")

    page.locator(".opened").get_by_role("button", name="Download").click()
    expect(page.locator(".notice")).to_contain_text("Open Database License")
    expect(page.locator(".missing-audio")).to_have_count(0)
    button(page, "Play", exact=True).click()
    expect_playing(page, ".view-box")


@pytest.mark.usefixtures("home")
def test_an_iemocap_clip_shows_each_rater_and_the_turns_that_were_not_scored(
    page, server, tmp_path
):
    run = invent_run(corpus=open_corpus(write_small(tmp_path, dialogues=1), "iemocap6"))
    follow_link(page, server, run, clip="Ses01F_impro01_M001")
    raters = page.get_by_role("group", name="Each rater")
    expect(raters.get_by_role("row").filter(has_text="E3")).to_contain_text(
        "happy, frustrated · valence 3, activation 2, dominance 2a comment (in brackets); more"
    )
    votes = page.get_by_role("group", name="Votes and probabilities")
    happy = run.row("Ses01F_impro01_M001")["whisper_kan_p_happy"]
    expect(votes.get_by_role("row").filter(has_text="happy")).to_contain_text(f"{happy:.0%}")

    unagreed = page.locator(".dialogue li", has_text="Line 3")
    expect(unagreed.get_by_role("button")).to_have_count(1)  # it plays, but cannot be opened
    unagreed.get_by_role("button").click()
    expect_playing(page, ".dialogue +")
