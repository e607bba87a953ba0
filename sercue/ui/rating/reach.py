"""Who may manage tasks, and who may hear a task's audio."""

from sercue.annotation.clips import TaskClips
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.ui import access

_WITH_LOGIN = 'SERCUE_LOGIN="name:password" sercue --host 0.0.0.0'
_CAVEATS = {  # by whether the page is public, and whether it has a login
    (False, False): "These links open on this machine only, and nothing keeps a rater here from "
    "opening this page, with its predictions and labels. For raters elsewhere, and to keep them "
    f"blind, start sercue with {_WITH_LOGIN}",
    (False, True): "These links open on this machine only, and the login keeps raters from this "
    "page. For raters elsewhere, start sercue with --host 0.0.0.0",
    (True, False): "This page has no login, so nobody can manage tasks on it. Links made earlier "
    "still work, and nothing keeps their raters from this page's predictions and labels. To change "
    f"both, its owner starts sercue with {_WITH_LOGIN}",
    (True, True): "A link opens its task and needs no account. The login keeps raters from this "
    "page, so give them none.",
}
_LICENSED = (
    "This audio is licensed, so a rater needs an account as well as a link, and an account opens "
    "the other tabs, with their predictions and labels."
)


def require_owner(visitor: str) -> None:
    if not access.is_owner(visitor):
        raise SercueError("Only this page's owner can see and manage rating tasks.")


def caveat(*, licensed: bool = False) -> str:
    """What the owner must know before handing out links."""
    guarded = bool(access.policy.logins)
    return _LICENSED if licensed and guarded else _CAVEATS[access.is_public(), guarded]


def corpus_of(clips: TaskClips) -> Corpus:
    if clips.run is None:
        raise SercueError("This task's run was deleted. Evaluating again brings its audio back.")
    if corpus := access.corpus_of(clips.run):
        return corpus
    raise SercueError("This task's audio is not on the server, or is served only behind a login.")
