"""Zero-shot through an OpenAI-compatible server, which answers in words and gives no scores."""

import os
import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from sercue.classifiers.interface import Abstention, Classifier
from sercue.classifiers.speechcue import prompt as wording
from sercue.classifiers.speechcue.classifier import SpeechCueLlm
from sercue.errors import SercueError
from sercue.labels import label_name
from sercue.reproduce.rows import Row
from sercue.reproduce.settings import Endpoint
from sercue.reproduce.study import Study
from sercue.results import Analysis, Prediction
from sercue.storage import cache

# Not OPENAI_API_KEY: that key must not travel to whichever server is named.
KEY_VARIABLE = "SERCUE_ENDPOINT_KEY"
_CONNECTIONS = 4
_SYSTEM = "Answer with exactly one of the listed emotions, and no other word."


def zero_shot(study: Study, row: Row, seed: int) -> list[Classifier]:
    assert study.settings.endpoint is not None
    return [Served(study.settings.endpoint, study.labels)]


class Served(Classifier):
    """SpeechCueLLM's prompt, answered by a server."""

    name, title, needs = SpeechCueLlm.name, SpeechCueLlm.title, SpeechCueLlm.needs

    def __init__(self, endpoint: Endpoint, labels: Sequence[str]) -> None:
        self.endpoint, self.labels = endpoint, tuple(labels)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction | Abstention]:
        prompts = [
            wording.build(self.labels, clip.request, clip.transcript or "", clip.readings)
            for clip in clips
        ]
        return [
            Prediction({other: float(other == label) for other in self.labels}, prompt=prompt)
            if (label := label_in(reply, self.labels))
            else Abstention(f"the reply names no single label: {reply[:80]!r}")
            for prompt, reply in zip(prompts, ask(self.endpoint, prompts), strict=True)
        ]


def label_in(reply: str, labels: Sequence[str]) -> str | None:
    """The one label that a reply names after any reasoning; None if it names none or several."""
    answer = reply.rpartition("</think>")[2]
    if (whole := label_name(answer.strip().strip("*.!\"'"))) in labels:  # it may be several words
        return whole
    named = {label for word in re.findall(r"\w+", answer) if (label := label_name(word)) in labels}
    return named.pop() if len(named) == 1 else None


def ask(endpoint: Endpoint, prompts: Sequence[str]) -> list[str]:
    """The reply to each prompt. Replies are cached as they come, so none is paid for twice."""
    try:
        import openai
    except ImportError as error:
        raise SercueError("An endpoint needs the openai client: pip install openai") from error
    if not re.match(r"https?://\w|https?://\[", endpoint.url):
        raise SercueError(
            f"The endpoint {endpoint.url[:80]!r} must begin with http:// or https://."
        )
    # The client waits and tries again after timeouts, rate limits and server errors.
    client = openai.OpenAI(
        base_url=endpoint.url,
        api_key=os.environ.get(KEY_VARIABLE) or "none",
        timeout=endpoint.timeout,
        max_retries=endpoint.retries,
    )

    refuses_temperature = threading.Event()

    def complete(asked: list[str]) -> list[bytes]:
        greedy = not refuses_temperature.is_set()
        try:
            reply = client.chat.completions.create(
                model=endpoint.model,
                messages=[
                    {"role": "system", "content": _SYSTEM},
                    {"role": "user", "content": asked[0]},
                ],
                temperature=0 if greedy else openai.omit,
            )
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not greedy or "temperature" not in str(error).lower():
                raise
            refuses_temperature.set()  # reasoning models take only their own
            return complete(asked)
        return [(reply.choices[0].message.content or "").encode(errors="replace")]

    def remembered(prompt: str) -> str:
        key = cache.key(endpoint.url, endpoint.model, _SYSTEM, prompt)
        return cache.remembered([key], [prompt], complete)[0].decode()

    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        return list(pool.map(remembered, prompts))
    except openai.OpenAIError as error:
        cause = f"{str(error).rstrip('.')} {getattr(error, 'body', None) or ''}".strip()
        raise SercueError(
            f"The endpoint failed ({cause[:300]}). Its replies so far are kept: check the "
            f"address, the model and {KEY_VARIABLE}, then run the command again."
        ) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise SercueError(
            "The endpoint's reply is not a chat completion. Its address usually ends in /v1."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
        client.close()
