"""Times opening a large corpus: python benchmarks/corpora.py [CLIPS]"""

import sys
import tempfile
import time
from pathlib import Path

from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split

LABELS = ("angry", "happy", "neutral", "sad")


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch, "clips"), ["file,label,speaker"]
        for label in LABELS:
            (folder / label).mkdir(parents=True)
        for number in range(count):
            label = LABELS[number % len(LABELS)]
            with (folder / label / f"{number}.wav").open("wb") as file:
                file.truncate(64_000)  # sparse: opening a corpus reads no audio
            rows.append(f"clips/{label}/{number}.wav,{label},{number % 500}")
        (table := Path(scratch, "labels.csv")).write_text("\n".join(rows))
        for name, path in {"folder per label": folder, "table": table}.items():
            start = time.perf_counter()
            clips = make_split(open_corpus(path)).test
            print(f"{name}: {len(clips):,} clips in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
