"""Runs on disk. Each is one Parquet file, with its description in the file's metadata."""

import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sercue import storage
from sercue.classifiers.registry import BUILT_IN_TITLES
from sercue.errors import SercueError
from sercue.evaluation.runs import UNREAD, Run, RunInfo, Skipped

FORMAT_VERSION = 2
SHIPPED = storage.ASSETS / "runs"


class DamagedRunError(SercueError):
    """A run file that cannot be read, which evaluating again will replace."""


def user_path(run_id: str) -> Path:
    if not re.fullmatch(r"[a-z0-9-]{1,120}", run_id):
        raise SercueError(f"There is no run {run_id!r}.")
    return storage.home() / "runs" / f"{run_id}.parquet"


def list_runs() -> list[RunInfo]:
    """The user's runs, newest first, and then the shipped ones."""
    listed: dict[str, RunInfo] = {}
    for folder in (storage.home() / "runs", SHIPPED):
        for info in sorted(_readable(folder), key=lambda info: info.created, reverse=True):
            listed.setdefault(info.id, info)
    return list(listed.values())


def load_run(run_id: str) -> Run:
    own = user_path(run_id)
    for path in (own, SHIPPED / own.name):
        if path.is_file():
            return _cached_run(path, _stamp(path))
    raise SercueError(f"There is no run {run_id!r}.")


def stored_run(run_id: str) -> Run | None:
    """The user's earlier work on this run, if any of it is usable.

    The digest that ends an id decides, since a copy of the corpus may go by another name.
    """
    own = user_path(run_id)
    renamed = sorted(own.parent.glob(f"*-{run_id.rpartition('-')[2]}.parquet"))
    found = next((path for path in (own, *renamed) if path.is_file()), None)
    try:
        return load_run(found.stem) if found else None
    except DamagedRunError as error:
        logging.getLogger(__name__).warning("%s", error)
        return None


def save(run: Run) -> Run:
    write_run(run, user_path(run.info.id))
    return run


def write_portable(run: Run, path: Path, *, note: str = "") -> None:
    """A copy for other machines. It names no folder, so its audio is found by clip id."""
    write_run(
        replace(run, info=replace(run.info.without_paths(), note=note or run.info.note)), path
    )


def delete_run(run_id: str) -> None:
    user_path(run_id).unlink(missing_ok=True)


def write_run(run: Run, path: Path) -> None:
    table = pa.Table.from_pandas(run.clips, preserve_index=False)
    if run.embeddings is not None:
        values = pa.array(run.embeddings.astype(np.float16).ravel())
        vectors = pa.FixedSizeListArray.from_arrays(values, run.embeddings.shape[1])
        table = table.append_column("embedding", vectors)
    description = json.dumps({"format_version": FORMAT_VERSION, **asdict(run.info)})
    content = io.BytesIO()
    pq.write_table(
        table.replace_schema_metadata({"sercue": description}),
        content,
        compression="zstd",
        write_page_checksum=True,
    )
    storage.write_bytes(path, content.getvalue())


def read_run(path: Path) -> Run:
    # One open file for both reads, since a running evaluation keeps replacing it.
    with _reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        info = _parse_info(path, file.schema_arrow)
        table = file.read()
        embeddings = None
        if "embedding" in table.column_names:
            values = table["embedding"].combine_chunks().flatten().to_numpy()
            embeddings = values.reshape(len(table), -1)
            embeddings = embeddings.astype(np.float32) if info.finished else embeddings
            table = table.drop_columns("embedding")
        return Run(info, table.to_pandas(), embeddings)


def _readable(folder: Path) -> Iterator[RunInfo]:
    for path in folder.glob("*.parquet"):
        try:
            yield _cached_info(path, _stamp(path))
        except SercueError as error:
            logging.getLogger(__name__).warning("%s", error)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=4)
def _cached_run(path: Path, stamp: tuple[int, int, int]) -> Run:
    return read_run(path)


@lru_cache(maxsize=256)
def _cached_info(path: Path, stamp: tuple[int, int, int]) -> RunInfo:
    with _reading(path):
        return _parse_info(path, pq.read_schema(path))


def _parse_info(path: Path, schema: pa.Schema) -> RunInfo:
    fields = json.loads(schema.metadata[b"sercue"])
    storage.check_version(
        path, found=(found := fields.pop("format_version")), supported=FORMAT_VERSION
    )
    if found == 1:  # which knew only the built-in classifiers' titles, and one reason to abstain
        fields |= {
            "titles": BUILT_IN_TITLES,
            "abstentions": dict.fromkeys(fields["outputs"], UNREAD),
        }
    for name in ("outputs", "ratings", "marks"):
        fields[name] = {key: tuple(values) for key, values in fields.get(name, {}).items()}
    fields.update(
        id=path.stem,
        labels=tuple(fields["labels"]),
        seen_speakers=tuple(fields["seen_speakers"]),
        skipped=tuple(Skipped(**entry) for entry in fields["skipped"]),
    )
    return RunInfo(**fields)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRunError(
            f"The run {path} is damaged. Evaluating again replaces it and keeps your annotations."
        ) from error
