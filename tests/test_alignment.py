from sercue.cues import measuring
from sercue.storage import ASSETS
from sercue.whisper.model import load_whisper


def test_heads_in_layers_that_distilling_removed_are_not_looked_for(monkeypatch):
    def starts(heads):
        monkeypatch.setitem(vars(whisper._engine.specification), "alignment_heads", heads)
        return [word.start for word in whisper.time_words(clip, "The next train leaves")]

    whisper = load_whisper("openai/whisper-tiny", "float32")
    clip = measuring.trimmed(ASSETS / "examples" / "synthetic-timetable.ogg")
    assert starts([[0, 1], [10, 12], [25, 3]]) == starts([]) == sorted(set(starts([])))
