"""An export that LibreOffice, set to German, has opened and saved again."""

import os
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from invented_runs import invent_corpus, invent_run

from sercue.evaluation.annotations import Annotations
from sercue.evaluation.exports import export_run
from sercue.evaluation.imports import import_annotations

pytestmark = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice Calc")
IDS = ["048", "48", "1e3", "03-01-02", "plain"]
NOTES = ["=1+1", "zwei\nZeilen; „müde“", " a\x0bb", "'quoted", "'=guarded"]
GERMAN = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale"><value>de-DE</value></prop></item></oor:items>"""
# The separator, the quote, UTF-8, the first row, no column formats, German, no quoted text cells.
READ_CSV = "--infilter=Text - txt - csv (StarCalc):44,34,76,1,,1031,false,true"
WRITE_CSV = "csv:Text - txt - csv (StarCalc):59,34,76,1,,1031,false"


@pytest.mark.parametrize("saved_as", [WRITE_CSV, "xlsx"], ids=["csv", "xlsx"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_annotations_come_back(home, tmp_path, suffix, saved_as):
    corpus = invent_corpus(len(IDS))
    clips = corpus.clips.assign(id=IDS, file=[f"{x}.wav" for x in IDS])
    run, mine, colleague = (
        invent_run(corpus=replace(corpus, clips=clips)),
        Annotations(),
        Annotations("other"),
    )
    for number, (clip_id, note) in enumerate(zip(IDS, NOTES, strict=True)):
        mine.set(run, clip_id, note=note, flagged=number % 2, label="calm")
    export_run(mine.apply(run), exported := tmp_path / f"run{suffix}")

    (tmp_path / "profile/user").mkdir(parents=True)
    (tmp_path / "profile/user/registrymodifications.xcu").write_text(GERMAN)
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += [READ_CSV] if suffix == ".csv" else []
    command += ["--convert-to", saved_as, "--outdir", tmp_path / "saved", exported]
    subprocess.run(command, check=True, env=os.environ | {"HOME": str(tmp_path)})

    (saved,) = (tmp_path / "saved").iterdir()
    assert import_annotations(run, saved, colleague).unknown == ()
    pd.testing.assert_frame_equal(colleague.apply(run).clips, mine.apply(run).clips)
