"""The rater's page and all that it is sent. A link reaches these routes and no others.

Every answer is built here field by field: none holds a clip's id, file, speaker or corpus label,
or anybody else's rating, and only a task that is not blind holds a prediction.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from sercue.annotation import ratings, tasks
from sercue.annotation.clips import TaskClips, clips_of
from sercue.errors import SercueError
from sercue.storage import limits
from sercue.ui import access, scripts, theme
from sercue.ui.clip_view import sound_of
from sercue.ui.rating import reach

TURNS_BEFORE = 3
_MODULE = "rating/rater.js"
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_RATING = TypeAdapter(ratings.Rating)


@dataclass(frozen=True)
class Seat:
    """One rater at one task, and the request that they made."""

    task: tasks.Task
    rater: str
    clips: TaskClips
    number: int | None
    body: bytes

    def clip(self) -> pd.Series:
        if self.number not in self.clips.present.index:
            raise SercueError("This clip is no longer part of the task.")
        return self.clips.present.loc[self.number]


def routes() -> list[Route]:
    return [
        Route("/rate/{secret}", _page),
        Route("/rate/{secret}/task", _served(_task)),
        Route("/rate/{secret}/ratings", _served(_save), methods=["POST"]),
        Route("/rate/{secret}/clips/{number:int}", _served(_shown)),
        Route("/rate/{secret}/clips/{number:int}/sound", _served(_sound)),
    ]


def _page(request: Request) -> Response:
    """The same for any link. Its script then asks for the task, and says why there is none."""
    return HTMLResponse(_html(), headers=_HEADERS)


@cache
def _html() -> str:
    page = Template((scripts.STATIC / "rating" / "rater.html").read_text(encoding="utf-8"))
    styles = f"{theme.stylesheet()}\nmain {{{scripts.stylesheet(_MODULE)}}}"
    return page.substitute(styles=styles, boot=scripts.head(".."), module=_MODULE)


def _served(answer: Callable[[Seat], Any]) -> Callable[[Request], Any]:
    def respond(request: Request, body: bytes) -> tuple[int, Any]:
        try:
            if not (found := tasks.opened_by(request.path_params["secret"])):
                return 404, "This link opens no task. Ask whoever sent it for a new one."
            clips = clips_of(found[0])
            if clips.run and clips.run.info.licensed and (refusal := _unlicensed(request)):
                return refusal
            return 200, answer(Seat(*found, clips, request.path_params.get("number"), body))
        except ratings.InvalidRating as error:
            return 422, str(error)
        except SercueError as error:  # its message may name a file, and so a label
            return 503, _without_paths(error)

    async def endpoint(request: Request) -> Response:
        status, content = await run_in_threadpool(respond, request, await request.body())
        if isinstance(content, bytes):
            return Response(content, media_type="audio/wav", headers=_HEADERS)
        body = to_json(content if status == 200 else {"error": content}, inf_nan_mode="null")
        return Response(body, status, _HEADERS, "application/json")

    return endpoint


def _unlicensed(request: Request) -> tuple[int, str] | None:
    if access.policy.logins and not request.state.account:
        return 401, "This audio is licensed. Log in with the account that you were given."
    if access.is_public() and not access.policy.logins:
        return 403, "This audio is licensed, and is served only behind a login."
    return None


def _without_paths(error: SercueError) -> str:
    logging.getLogger(__name__).warning("A rater's request failed: %s", error)
    return "The server cannot do this just now. Its log tells the task's owner why."


def _task(seat: Seat) -> dict[str, Any]:
    design, given = seat.task.design, ratings.standing(seat.task, seat.clips)
    share = ratings.shares(seat.task, seat.clips, given)[seat.rater]
    own = given[given["rater"] == seat.rater]
    return {
        "rater": seat.rater,
        **{x: getattr(design, x) for x in ("name", "instructions", "labels", "scales", "points")},
        "note_limit": limits.MAX_TEXT_CHARACTERS,
        "clips": ratings.own_order(seat.task, seat.rater, share.index[share].tolist()),
        "ratings": [
            {
                **{x: row[x] for x in ("clip", "made", "label", "second_label", "note")},
                "scales": {scale: row[x] for scale, x in design.scale_columns.items()},
            }
            for row in own.to_dict("records")
        ],
    }


def _save(seat: Seat) -> dict[str, Any]:
    try:
        rating = _RATING.validate_json(seat.body)
    except ValidationError as error:
        raise ratings.InvalidRating(f"This is no rating: {error.errors()[0]['msg']}.") from error
    ratings.save(seat.task, seat.clips, seat.rater, rating)
    return {}


def _shown(seat: Seat) -> dict[str, Any]:
    design, clip, run = seat.task.design, seat.clip(), seat.clips.run
    predicted = [clip[x] for x in run.info.classifiers if pd.notna(clip[x])] if run else []
    return {
        "words": clip["text"] if design.words else None,
        "dialogue": _earlier_turns(seat, clip) if design.dialogue and run else None,
        "prediction": predicted[-1] if predicted and not design.blind else None,
    }


def _earlier_turns(seat: Seat, clip: pd.Series) -> list[dict[str, Any]]:
    """The corpus has the turns that a run leaves out, and the run has the words that it heard."""
    assert seat.clips.run
    rows, turns = seat.clips.run.clips, reach.corpus_of(seat.clips).turns
    if pd.notna(clip["dialogue"]) and (turns["id"] == clip["id"]).any():
        turns = turns[turns["dialogue"] == clip["dialogue"]]
    else:
        turns = rows[rows["file"] == clip["file"]]
    before = turns.iloc[: list(turns["id"]).index(clip["id"])].tail(TURNS_BEFORE)
    heard = rows[rows["id"].isin(before["id"])].set_index("id")["text"]
    return [
        {
            "same_speaker": turn.speaker == clip["speaker"] if pd.notna(clip["speaker"]) else None,
            "text": heard.get(turn.id, turn.text),
        }
        for turn in before.itertuples()
    ]


def _sound(seat: Seat) -> bytes:
    """Encoded anew, so that no tag of the file comes along."""
    return sound_of(reach.corpus_of(seat.clips), seat.clip()["id"])
