"""What a visitor may reach. Every listener is an open endpoint, so every handler asks here."""

from __future__ import annotations

import hashlib
import secrets
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sercue import storage
from sercue.corpora import Corpus, conversation, find_corpora, open_corpus
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.evaluation.annotations import LOCAL_OWNER, Annotations
from sercue.evaluation.reopen import find_corpus
from sercue.evaluation.runs import Run, RunInfo
from sercue.storage import limits

if TYPE_CHECKING:
    import gradio as gr
    from starlette.requests import Request

    from sercue.analysis import Analyzer


@dataclass(frozen=True)
class Policy:
    public: bool = False
    data: Path | None = None  # the owner lists the corpora under it
    models: tuple[str, ...] = ()  # names or folders; in public, offered instead of the shipped ones
    logins: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    checkpoints: tuple[str, ...] = ()  # Hub names or folders, run beside every model

    @cached_property
    def listed(self) -> list[Path]:
        return [
            path for x in (self.data, storage.ASSETS) if x for path in find_corpora(x.resolve())
        ]


policy = Policy()


def configure(chosen: Policy) -> None:
    """Call before the page is built, since a public page leaves some listeners out."""
    global policy
    policy = chosen


def is_public() -> bool:
    return policy.public


def require_private(action: str) -> None:
    if policy.public:
        raise SercueError(f"{action} is off on a public page. Run sercue on your own machine.")


def visitor(request: gr.Request | Request) -> str:
    """Whose annotations a request reads and writes."""
    account, browser = request.state.account, request.state.visitor
    if not policy.public and (account is None or account == policy.logins[0][0]):
        return LOCAL_OWNER
    if account:
        return _account_owner(account, browser)
    return f"visitor:{browser or secrets.token_hex(16)}"


def owner_tag(visitor: str) -> str:
    """Names a visitor where others might read it. The name itself holds their secret cookie."""
    return hashlib.sha256(visitor.encode()).hexdigest()[:32]


def is_owner(visitor: str) -> bool:
    """The user of this machine or, behind a login, its first account."""
    return visitor in (LOCAL_OWNER, *(f"account:{name}" for name, _ in policy.logins[:1]))


def upload_limit() -> int:
    return limits.MAX_VISITOR_UPLOAD_BYTES if policy.public else limits.MAX_UPLOAD_BYTES


def recording_seconds() -> int:
    """A few hour-long recordings would keep every other visitor waiting."""
    return limits.MAX_VISITOR_RECORDING_SECONDS if policy.public else limits.MAX_RECORDING_SECONDS


def corpora() -> dict[str, Path]:
    downloaded = [] if policy.public else find_corpora(storage.home() / "corpora")
    named: dict[str, Path] = {}
    for path in dict.fromkeys([*policy.listed, *downloaded]):
        named[f"{path.name} ({len(named) + 1})" if path.name in named else path.name] = path
    return named


def corpus(choice: str, labels: str | None = None) -> Corpus:
    """A listed corpus by its name or, in private, any corpus by its path."""
    listed = corpora()
    if choice not in listed:
        require_private("Opening a corpus that the owner did not list")
    opened = open_corpus(listed.get(choice, choice), labels)
    if not _may_serve(licensed=opened.licensed):
        raise SercueError(
            f"{opened.name} is licensed per user, so it is served only behind a login."
        )
    return opened


def models() -> list[str]:
    """The names on offer, the default first."""
    return list(_models())


def analyzer(choice: str | None = None) -> Analyzer:
    from sercue.analysis import shared_analyzer

    offered = _models()
    if choice and choice not in offered:
        require_private("Loading a model that the owner did not list")
    name = choice or next(iter(offered))
    return shared_analyzer(offered.get(name, name), policy.checkpoints)


def runs(visitor: str = "") -> list[RunInfo]:
    """The first is the one to open with: in public a shipped run, not some visitor's latest."""
    allowed = ("", owner_tag(visitor))
    shown = [x for x in store.list_runs() if _may_show(x)]
    shown = [x for x in shown if x.owner in allowed or not policy.public]
    shown.sort(key=lambda info: info.format == conversation.FORMAT)  # they have no scores
    return sorted(shown, key=lambda info: policy.public and info.root is not None)


def run(run_id: str, visitor: str = "") -> Run:
    if policy.public and run_id not in [info.id for info in runs(visitor)]:
        raise SercueError(f"There is no run {run_id!r}.")
    return store.load_run(run_id)


def claim_run(visitor: str) -> str:
    """The owner of a new run that holds this visitor's upload. The oldest such runs make room."""
    if not policy.public:
        return ""
    owned = [info for info in store.list_runs() if info.owner]
    for info in owned[limits.MAX_PUBLIC_RUNS - 1 :]:
        store.delete_run(info.id)
    return owner_tag(visitor)


def corpus_of(shown: Run) -> Corpus | None:
    """The corpus that holds a run's audio, if it is here and may be served."""
    evaluated = [Path(x.root) for x in runs() if x.root and x.format == shown.info.format]
    found = find_corpus(shown, [*evaluated, *corpora().values()])
    return found if found and _may_serve(licensed=found.licensed) else None


def check_batch(clips: int) -> None:
    if policy.public and clips > limits.MAX_VISITOR_BATCH_CLIPS:
        raise SercueError(
            f"That is {clips:,} clips, and a visitor's run is limited to "
            f"{limits.MAX_VISITOR_BATCH_CLIPS:,}. Choose a smaller split or fewer labels."
        )
    if policy.public and len(runs()) >= limits.MAX_PUBLIC_RUNS:
        raise SercueError(
            f"This page has reached its limit of {limits.MAX_PUBLIC_RUNS} stored runs. "
            "Open one of them, or run sercue on your own machine."
        )


def download_path(name: str) -> Path:
    """A place for a file that only the browser told of it can fetch. It expires like an upload."""
    from gradio.utils import get_upload_folder

    folder = Path(get_upload_folder()) / secrets.token_hex(16)
    folder.mkdir(parents=True)
    return folder / Path(name).name


def download(path: Path) -> dict[str, str]:
    """How a script is told of a file at a `download_path`."""
    return {"name": path.name, "address": quote(path.as_posix())}


@lru_cache(maxsize=1024)
def _account_owner(account: str, browser: str) -> str:
    """What a browser annotated without an account goes to the first account that uses it."""
    owner = f"account:{account}"
    Annotations(owner).take_over(f"visitor:{browser}")
    return owner


def _models() -> dict[str, str]:
    from sercue.classifiers.models import list_models

    listed = {Path(model).name: model for model in policy.models}
    if policy.public and listed:
        return listed
    known = [
        name
        for name, folder in list_models().items()
        if name not in listed and (not policy.public or folder.is_relative_to(storage.ASSETS))
    ]
    return listed | {name: name for name in known}


def _may_serve(*, licensed: bool) -> bool:
    return not (licensed and policy.public and not policy.logins)


def _may_show(info: RunInfo) -> bool:
    if not policy.public:
        return True
    if info.root is None:
        listed = not store.user_path(info.id).exists()  # so it is a shipped one
    elif info.format == conversation.FORMAT:
        listed = bool(info.owner)  # a visitor's own recording, not one of this machine's user
    else:
        listed = Path(info.root) in policy.listed
    return listed and _may_serve(licensed=info.licensed)
