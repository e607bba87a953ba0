"""Uploaded tables of predictions, each of which joins a run as one more classifier."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.evaluation import rows
from sercue.evaluation.prediction_tables import read_predictions
from sercue.ui.calls import Json, Upload
from sercue.ui.recorder import received_file

LISTED_ROWS = 200


def files(uploads: Sequence[Upload]) -> dict[str, Path]:
    """By the name of the classifier, which is the file's stem."""
    named = {_name(upload): received_file(upload)[0] for upload in uploads}
    if len(named) < len(uploads):
        raise SercueError("Two tables have the same name. Rename one of the files.")
    return named


def report(upload: Upload, corpus: Corpus, clips: pd.DataFrame, taken: Collection[str]) -> Json:
    """How a table fits these clips, or why it cannot be scored."""
    try:
        if (name := _name(upload)) in taken:
            raise SercueError(f"There is a classifier called {name} already. Rename the file.")
        rows.check_names({name: ((), ())})
        table = read_predictions(received_file(upload)[0], corpus, clips)
    except SercueError as error:
        return {"refusal": str(error).replace(upload.path, upload.name)}
    return {
        "summary": table.summary,
        "unmatched": table.unmatched[:LISTED_ROWS],
        "unmatched_count": len(table.unmatched),
    }


def _name(upload: Upload) -> str:
    return " ".join(Path(upload.name).stem.split())[:60] or "predictions"
