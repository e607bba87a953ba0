"""The file of tasks and ratings. Ratings and rulings are only ever added; the latest stands."""

from functools import partial

import pandas as pd

from sercue.storage.database import transaction

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS tasks (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    design TEXT NOT NULL,  -- JSON
    whole INTEGER NOT NULL,  -- of all the run's clips, those that it gains too
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE IF NOT EXISTS clips (
    task TEXT NOT NULL,
    number INTEGER NOT NULL,  -- drawn at random, since it is all that a rater learns of a clip
    key TEXT NOT NULL,
    id TEXT NOT NULL,
    file TEXT,
    start REAL,
    "end" REAL,
    speaker TEXT,
    PRIMARY KEY (task, number),
    UNIQUE (task, key)
);
CREATE TABLE IF NOT EXISTS raters (
    task TEXT NOT NULL,
    name TEXT NOT NULL,
    secret TEXT UNIQUE,  -- of their link; none once it is withdrawn
    PRIMARY KEY (task, name)
);
CREATE TABLE IF NOT EXISTS ratings (
    task TEXT NOT NULL,
    rater TEXT NOT NULL,
    clip INTEGER NOT NULL,
    made INTEGER NOT NULL,  -- milliseconds since 1970; one that is sent twice is stored once
    label TEXT,  -- none: the rater cannot tell
    second_label TEXT,
    scales TEXT NOT NULL,  -- JSON
    note TEXT NOT NULL,
    PRIMARY KEY (task, rater, clip, made)
);
CREATE TABLE IF NOT EXISTS rulings (
    number INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    clip INTEGER NOT NULL,
    label TEXT,  -- empty: the clip is left out; none: the earlier ruling is taken back
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
"""

opened = partial(transaction, "ratings", _SCHEMA, FORMAT_VERSION)


def table(query: str, *values: object) -> pd.DataFrame:
    with opened() as database:
        found = database.execute(query, values)
        return pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])
