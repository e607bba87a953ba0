import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented_runs import invent_corpus, invent_run

from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation import metrics, reopen
from sercue.evaluation.annotations import Annotation, Annotations, carry_over
from sercue.evaluation.compare import compare
from sercue.evaluation.exports import export_run
from sercue.evaluation.imports import import_annotations
from sercue.evaluation.queries import Query, select
from sercue.storage import ASSETS, limits

pytestmark = pytest.mark.usefixtures("home")
TRICKY_TEXTS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1", 'a;"b",\r\nc', "NA", "'); --", "ü😀"]
TRICKY_TEXTS += ["048", "#N/A", "a\x0bb", "_x000B_"]
SOUNDS = sorted((ASSETS / "demo-corpus").glob("*.ogg"))
mine = Annotations()


def run_of_files(folder, sounds, label="sad", labels=None):
    """A run of a table that lists these files, each a copy of the sound with that number."""
    for file, number in sounds.items():
        (folder / file).parent.mkdir(exist_ok=True)
        shutil.copyfile(SOUNDS[number], folder / file)
    (folder / "clips.csv").write_text("file,label\n" + "".join(f"{x},{label}\n" for x in sounds))
    return invent_run(corpus=open_corpus(folder / "clips.csv", labels))


def notes(run):
    return mine.apply(run).clips.set_index("id")["note"].to_dict()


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


def test_a_note_is_undone_whole_however_it_was_typed(run):
    for note in ("so", "sonds", "son", "", "sounds tired", "sounds tired", "it sounds tired"):
        mine.set(run, "clip-1", note=note, typed_over="")
    for note in ("it sounds tired,", "oops"):
        mine.set(run, "clip-1", note=note, typed_over="it sounds tired")
    assert list(mine.history(run)["value"]) == ["oops", "it sounds tired"]
    assert mine.undo(run) == "clip-1" and mine.get(run, "clip-1").note == "it sounds tired"
    assert mine.undo(run) == "clip-1" and mine.get(run, "clip-1") == Annotation()


def test_a_refused_note_leaves_its_draft(run):
    mine.set(run, "clip-1", note="draft", typed_over="")
    with pytest.raises(SercueError, match="the limit is"):
        mine.set(run, "clip-1", note="x" * (limits.MAX_TEXT_CHARACTERS + 1), typed_over="")
    assert mine.get(run, "clip-1").note == "draft"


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
    mine.set_many(run, {row.key: {"label": row.speechcue} for row in mistakes.itertuples()})
    corrected = mine.apply(run, corrected=True)
    assert metrics.score(corrected, "speechcue").accuracy == 1
    assert f"corrected labels: {len(mistakes)} differ" in corrected.caveats()[-1]
    assert mine.apply(run).clips["label"].equals(run.clips["label"])
    assert mine.apply(run).caveats() == run.caveats()


@pytest.mark.parametrize("added_sound", [0, 2], ids=["same sound", "other sound"])
def test_annotations_stay_with_their_clip_when_another_file_takes_its_name(tmp_path, added_sound):
    sounds = {"anna/1.ogg": 0, "anna/2.ogg": 1}
    first = run_of_files(tmp_path, sounds)
    mine.set(first, "1", note="hers")
    export_run(mine.apply(first), tmp_path / "exported.xlsx")

    second = run_of_files(tmp_path, {"ben/1.ogg": added_sound, **sounds})
    assert notes(second) == {"anna/1": "hers", "2": "", "ben/1": ""}
    mine.set(second, "ben/1", note="his")
    mine.set(second, "anna/1", flagged=True)
    assert mine.get(second, "anna/1") == Annotation(flagged=True, note="hers")
    assert compare(first, second, "speechcue").clips == 2
    reopened = reopen.open_clip(first, "1", open_corpus(tmp_path / "clips.csv"))
    assert (reopened.request.audio, reopened.flags) == (tmp_path / "anna/1.ogg", ())

    colleague = Annotations("colleague")
    import_annotations(second, tmp_path / "exported.xlsx", colleague)
    assert colleague.get(second, "anna/1").note == "hers"


def test_annotations_follow_a_clip_between_folders_and_from_keys_without_one(tmp_path):
    first = run_of_files(tmp_path, {"anna/1.ogg": 0, "anna/2.ogg": 1})
    stored_by_0_4 = replace(first, clips=first.clips.replace({"key": {"/anna": ""}}, regex=True))
    mine.set(stored_by_0_4, "1", note="older")
    mine.set(first, "2", note="newer")
    moved = run_of_files(tmp_path, {"a/1.ogg": 0, "b/1.ogg": 2, "b/2.ogg": 1})
    assert notes(moved) == {"a/1": "older", "b/1": "", "2": "newer"}
    mine.set(moved, "a/1", note="")
    assert notes(stored_by_0_4) == {"1": "", "2": "newer"}
    assert mine.undo(moved) == "a/1" and mine.get(first, "1").note == "older"


def test_a_correction_is_merged_as_the_labels_of_the_run_are_and_is_stored_unmerged(tmp_path):
    six, four = (run_of_files(tmp_path, {"1.ogg": 0}, labels=x) for x in ("iemocap6", "iemocap4"))
    mine.set(six, "1", label="excited")
    corrected = mine.apply(four, corrected=True)
    assert corrected.row("1")["label"] == mine.get(four, "1").label == "happy"
    export_run(corrected, tmp_path / "four.csv")
    assert import_annotations(four, tmp_path / "four.csv", mine).applied == 0
    assert mine.apply(six, corrected=True).row("1")["label"] == "excited"


@pytest.mark.parametrize(
    "change", [{"label": "<b>"}, {"note": "x" * (limits.MAX_TEXT_CHARACTERS + 1)}]
)
def test_a_bad_change_is_refused_whole(run, change):
    with pytest.raises(SercueError, match=r"not a label|the limit is"):
        mine.set(run, "clip-1", flagged=True, **change)
    assert mine.history(run).empty


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_exported_annotations_come_back_the_same_in_one_step(run, tmp_path, suffix):
    for number, note in enumerate(TRICKY_TEXTS):
        mine.set(run, f"clip-{number}", note=note, flagged=number % 2, label="calm")
    export_run(mine.apply(run), tmp_path / f"run{suffix}")
    colleague = Annotations("colleague")
    assert import_annotations(run, tmp_path / f"run{suffix}", colleague).applied == 14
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


def test_a_workbook_holds_text_as_text(run, tmp_path):
    export_run(mine.apply(run), tmp_path / "run.xlsx")
    columns = {
        x[0].value: x[1:] for x in openpyxl.load_workbook(tmp_path / "run.xlsx").active.columns
    }
    assert {(cell.data_type, cell.number_format) for cell in columns["text"]} == {("s", "@")}
    assert [cell.value for cell in columns["pitch"]] == pytest.approx(list(run.clips["pitch"]))


@pytest.mark.parametrize(
    ("table", "flagged"),
    [
        ("id;flagged\n48;WAHR\n7;FALSCH", ["048"]),
        ("id;flagged\n1,5;VRAI\n1,00E+03;ИСТИНА", ["1.50", "1e3"]),
        ("id;flagged;file\n7;WAHR;007.ogg\n02.01.03;WAHR;03-01-02.ogg", ["007", "03-01-02"]),
        ("id;flagged\n007;true", ["007"]),
    ],
)
def test_ids_and_flags_that_a_spreadsheet_rewrote_find_their_clips(tmp_path, table, flagged):
    ids = ["048", "007", "7", "1.50", "1e3", "03-01-02"]
    run = run_of_files(tmp_path, {f"{x}.ogg": number for number, x in enumerate(ids)})
    edited = table.replace("\n", ";corrected_label;note\n", 1)
    (tmp_path / "edited.csv").write_text(edited, encoding="utf-8")
    assert import_annotations(run, tmp_path / "edited.csv", mine).unknown == ()
    assert list(mine.apply(run).clips.query("flagged")["id"]) == flagged


def test_a_segments_annotation_is_not_given_to_its_whole_recording(tmp_path):
    run = run_of_files(tmp_path, {"call.ogg": 0})
    table = "id,file,corrected_label,flagged,note\ncall@0.0-1.0,call.ogg,,1,\n"
    (tmp_path / "edited.csv").write_text(table)
    assert import_annotations(run, tmp_path / "edited.csv", mine).unknown == ("call@0.0-1.0",)


def test_a_number_that_could_be_either_of_two_ids_imports_nothing(tmp_path):
    run = run_of_files(tmp_path, {"007.ogg": 0, "7.ogg": 1})
    (tmp_path / "edited.csv").write_text("id,corrected_label,flagged,note\n7,,1,\n")
    with pytest.raises(SercueError, match="could be 007 or 7"):
        import_annotations(run, tmp_path / "edited.csv", mine)
    assert mine.history(run).empty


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


def test_a_run_s_own_labels_and_merges_are_corrections_too(run, tmp_path):
    own = replace(run, info=replace(run.info, labels=("müde", "7", "happy"), label_set="iemocap4"))
    mine.set(own, "clip-1", label="müde")
    mine.set(run, "clip-1", flagged=True)  # in a run that lacks the stored label
    path = tmp_path / "edited.csv"
    path.write_text("id,corrected_label,flagged,note\nclip-2,7.0,,\nclip-3,MÜDE,,\nclip-4,exc,,\n")
    import_annotations(own, path, mine)
    labels = mine.apply(own, corrected=True).clips["label"][1:5]
    assert list(labels) == ["müde", "7", "müde", "happy"]
    assert list(mine.labels(own.clips)) == ["müde", "7", "müde", "excited"]


def test_annotations_are_carried_to_a_new_key_but_never_over_its_own(run):
    mine.set(run, "clip-1", label="sad", note="first")
    mine.set(run, "clip-1", note="second")
    mine.set(run, "clip-2", label="angry")
    carry_over([(run.row("clip-1")["key"], run.row("clip-2")["key"])])
    assert mine.get(run, "clip-2") == Annotation("angry", note="second")
    assert mine.get(run, "clip-1") == Annotation("sad", note="second")
