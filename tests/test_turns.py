import pytest

from sercue.results import Turn
from sercue.ui.turns import format_turns, parse_turns


@pytest.mark.parametrize("name", ["Mr. Smith", "dr. who", "Prof. J. R. Hart Jr.", "Ann B.", "2"])
def test_a_speakers_name_may_hold_titles_and_initials(name):
    turns = (Turn(name, "hello: Mr. Jones"),)
    assert parse_turns(format_turns(turns)) == turns


@pytest.mark.parametrize("line", ["No. Listen: stop.", "I see. Look: here.", "Ask Mr. Smith."])
def test_a_sentence_is_no_speaker(line):
    assert parse_turns(line) == (Turn("Other", line),)
