"""A TextGrid's interval tiers. Praat itself reads the file, in whichever form it saved it."""

from pathlib import Path

from sercue.corpora.sidecars.tiers import Tier
from sercue.corpora.sidecars.timed_text import TimedText
from sercue.errors import SercueError


def read_tiers(path: Path) -> list[Tier]:
    import parselmouth  # here, so that listing corpora does not load Praat
    from parselmouth.praat import call

    def seconds(edge: str, tier: int, interval: int) -> float:
        return call(grid, f"Get {edge} time of interval", tier, interval)

    def intervals(tier: int) -> list[TimedText]:
        return [
            TimedText(seconds("start", tier, n), seconds("end", tier, n), text=text)
            for n in range(1, call(grid, "Get number of intervals", tier) + 1)
            if (text := " ".join(call(grid, "Get label of interval", tier, n).split()))
        ]

    try:
        grid = parselmouth.read(str(path))
        return [
            Tier(call(grid, "Get tier name", tier), intervals(tier))
            for tier in range(1, call(grid, "Get number of tiers") + 1)
            if call(grid, "Is interval tier", tier)
        ]
    except (parselmouth.PraatError, UnicodeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise SercueError(f"{path} is not a readable TextGrid. Praat says: {cause}") from error
