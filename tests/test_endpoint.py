import json
import time

import pytest
from iemocap_folder import SMALL_DIALOGUE, write_small
from loopback import serving

from sercue.cli import main
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.reproduce.endpoint import ask, label_in
from sercue.reproduce.settings import Endpoint

JSON = {"Content-Type": "application/json"}


def completion(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    return 200, json.dumps({"choices": [choice]}).encode(), JSON


def prompt_of(request):
    return json.loads(request.body)["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**Anger**.", "angry"),
        ("<think>sad or happy?</think> Sad, so sad", "sad"),
        ("happy or sad", None),
        ("unhappy", None),
        ("bored", None),
        ("", None),
        ("Müde.", "müde"),
        ("Very sad", "very sad"),
    ],
)
def test_a_reply_counts_only_if_it_names_one_listed_label(reply, label):
    assert label_in(reply, ("angry", "happy", "sad", "müde", "very sad")) == label


def test_a_row_scores_the_replies_and_lists_those_without_a_label(tmp_path, capsys):
    def answer(request):
        turn = int(prompt_of(request).rpartition("Line ")[2][0])
        return completion(SMALL_DIALOGUE[turn] if turn else None)

    with serving(answer) as url:
        words = ["--rows", "endpoint-text", "--endpoint", url, "--endpoint-model", "m", "--json"]
        assert main(["reproduce", str(write_small(tmp_path)), *words]) == 0
    (line,) = json.loads(capsys.readouterr().out)["rows"]
    assert (line["clips"], line["of_clips"], line["mean"]["accuracy"]) == (10, 12, 1)
    assert "no single label" in store.load_run(line["runs"][0]).info.skipped[0].reason


def test_rate_limits_and_timeouts_are_retried_and_replies_are_kept(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-host")
    monkeypatch.setenv("SERCUE_ENDPOINT_KEY", "chosen")
    keys = []

    def answer(request):
        keys.append(request.headers["Authorization"])
        if len(keys) == 1:
            return 429, b"{}", {"Retry-After": "0.05", **JSON}
        time.sleep(1.5 if len(keys) == 2 else 0)
        return completion("sad")

    with serving(answer) as url:
        endpoint = Endpoint(url, "m", timeout=1)
        assert ask(endpoint, ["first"]) == ask(endpoint, ["first"]) == ["sad"]
    assert keys == ["Bearer chosen"] * 3


def test_a_model_that_refuses_a_temperature_is_asked_without_one(home):
    temperatures = []

    def answer(request):
        temperatures.append(asked := json.loads(request.body).get("temperature", "none"))
        refusal = b"""{"error": {"message": "'temperature' does not support 0 with this model"}}"""
        return completion("sad") if asked == "none" else (400, refusal, JSON)

    with serving(answer) as url:
        assert ask(Endpoint(url, "m"), list("abcdefghij")) == ["sad"] * 10
    assert temperatures[0] == 0 and temperatures.count(0) < 10


@pytest.mark.parametrize(
    ("reply", "delay", "cause"),
    [
        ((401, b'{"error": "wrong key"}', JSON), 0, "wrong key"),
        ((400, b'{"error": "bad temperature"}', JSON), 0, "bad temperature"),
        ((429, b"{}", JSON), 0, "429"),
        ((200, b"<html>", {"Content-Type": "text/html"}), 0, "not a chat completion"),
        ((200, b'{"choices": []}', JSON), 0, "not a chat completion"),
        (completion("sad"), 1.2, "timed out"),
    ],
)
def test_a_failing_endpoint_names_the_cause(home, reply, delay, cause):
    with (
        serving(lambda request: time.sleep(delay) or reply) as url,
        pytest.raises(SercueError, match=cause),
    ):
        ask(Endpoint(url, "m", timeout=1, retries=0), ["first"])
