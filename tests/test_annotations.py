import csv
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented_runs import invent_corpus, invent_run

from sercue import limits
from sercue.errors import SercueError
from sercue.evaluation import metrics
from sercue.evaluation.annotations import Annotation, Annotations
from sercue.evaluation.exports import export_run, import_annotations
from sercue.evaluation.queries import Query, select

pytestmark = pytest.mark.usefixtures("home")
TRICKY_TEXTS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1", 'a;"b",\r\nc', "NA", "'); --", "ü😀"]
mine = Annotations()


@pytest.fixture(scope="module")
def run():
    return invent_run(corpus=invent_corpus(40, texts=TRICKY_TEXTS))


def test_changes_are_undone_one_by_one_and_stay_in_the_history(run):
    mine.set(run, "clip-1", label="sad")
    mine.set(run, "clip-2", flagged=True)
    mine.set(run, "clip-1", label=None)
    assert mine.get(run, "clip-1") == Annotation()
    assert mine.undo(run) == "clip-1" and mine.get(run, "clip-1").label == "sad"
    assert [mine.undo(run) for _ in range(3)] == ["clip-2", "clip-1", None]
    assert list(mine.history(run, "clip-1")["value"]) == [None, "sad"]
    assert mine.history(run)["undone"].all()


def test_typing_a_note_is_one_step_and_overwriting_it_is_another(run):
    for note in ("so", "sounds", "sounds tired", "oops"):
        mine.set(run, "clip-1", note=note)
    assert list(mine.history(run)["value"]) == ["oops", "sounds tired"]


def test_tabs_writing_at_once_lose_nothing(run):
    jobs = [(x, change) for x in run.clips["id"] for change in ({"label": "sad"}, {"note": x})]
    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(lambda job: Annotations().set(run, job[0], **job[1]), jobs))
    clips = mine.apply(run).clips
    assert (clips["corrected_label"] == "sad").all() and (clips["note"] == clips["id"]).all()


def test_each_owner_sees_and_undoes_only_their_own(run):
    mine.set(run, "clip-1", note="mine")
    other = Annotations("visitor:other")
    assert other.get(run, "clip-1") == Annotation() and other.undo(run) is None
    assert select(other.apply(run), Query("speechcue", annotated=True)).empty
    assert list(select(mine.apply(run), Query("speechcue", annotated=True))["id"]) == ["clip-1"]


def test_corrected_labels_change_the_scores_only_when_asked_and_say_so(run):
    mistakes = run.clips[run.wrong("speechcue")]
    mine.set_many({row.key: {"label": row.speechcue} for row in mistakes.itertuples()})
    corrected = mine.apply(run, corrected=True)
    assert metrics.score(corrected, "speechcue").accuracy == 1
    assert f"corrected labels: {len(mistakes)} differ" in corrected.caveats()[-1]
    assert mine.apply(run).clips["label"].equals(run.clips["label"])
    assert mine.apply(run).caveats() == run.caveats()


@pytest.mark.parametrize(
    "change", [{"label": "<b>"}, {"note": "x" * (limits.MAX_TEXT_CHARACTERS + 1)}]
)
def test_a_bad_change_is_refused_whole(run, change):
    with pytest.raises(SercueError, match=r"not a label|the limit is"):
        mine.set(run, "clip-1", flagged=True, **change)
    assert mine.history(run).empty


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_exported_annotations_come_back_the_same_in_one_step(run, tmp_path, suffix):
    for number, note in enumerate(TRICKY_TEXTS):
        mine.set(run, f"clip-{number}", note=note, flagged=number % 2, label="calm")
    export_run(mine.apply(run), tmp_path / f"run{suffix}")
    colleague = Annotations("colleague")
    assert import_annotations(run, tmp_path / f"run{suffix}", colleague).applied == 10
    pd.testing.assert_frame_equal(colleague.apply(run).clips, mine.apply(run).clips)
    colleague.undo(run)
    assert select(colleague.apply(run), Query("speechcue", annotated=True)).empty


def test_no_exported_cell_is_a_formula(run, tmp_path):
    mine.set(run, "clip-20", note="=HYPERLINK(A1)")
    export_run(mine.apply(run), tmp_path / "run.csv")
    with (tmp_path / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["text"] == "'=1+1" and rows[20]["note"] == "'=HYPERLINK(A1)"
    assert not [row for row in rows if row["text"].startswith(tuple("=+-@\t\r"))]


def test_a_table_saved_again_by_a_spreadsheet_is_imported(run, tmp_path):
    path = tmp_path / "edited.csv"
    path.write_text("ID;Corrected label;flagged;note\nclip-1;Anger;TRUE;\nlost;sad;;\nclip-2;;;\n")
    result = import_annotations(run, path, mine)
    assert (result.applied, result.unknown) == (1, ("lost",))
    assert mine.get(run, "clip-1") == Annotation("angry", flagged=True)


def test_one_bad_row_imports_nothing(run, tmp_path):
    path = tmp_path / "edited.csv"
    path.write_text("id,corrected_label,flagged,note\nclip-1,sad,,\nclip-2,grumpy,,\n")
    with pytest.raises(SercueError, match="'grumpy' is not a label"):
        import_annotations(run, path, mine)
    assert mine.history(run).empty


@given(content=st.binary(max_size=60), suffix=st.sampled_from([".csv", ".parquet", ".xlsx"]))
def test_any_other_file_is_refused_clearly(run, tmp_path_factory, content, suffix):
    path = tmp_path_factory.getbasetemp() / f"junk{suffix}"
    path.write_bytes(content)
    with pytest.raises(SercueError, match="junk"):
        import_annotations(run, path, mine)
