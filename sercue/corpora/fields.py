"""What the columns of a user's table or a Parquet file are called, and how their cells are read."""

HEADINGS = {
    "file": "file filename filepath path audio audiofile audiofilename audiopath wav wavfile "
    "wavpath clip recording",
    "label": "label emotion majoremotion emotionlabel labels emotions class",
    "text": "text transcript transcription utterance sentence",
    "speaker": "speaker speakerid speakername actor actorid",
    "gender": "gender sex",
    "session": "session sessionid",
    "dialogue": "dialogue dialog dialogueid dialogid conversation conversationid",
    "turn": "turn turnid utteranceid",
    "split": "split set subset partition",
}
_GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "devel", "development"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def find_gender(word: str) -> str | None:
    return _GENDERS.get(word.casefold())


def find_split(word: str) -> str | None:
    return _SPLITS.get(word.casefold())
