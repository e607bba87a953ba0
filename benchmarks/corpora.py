"""Times opening a large corpus: python benchmarks/corpora.py [CLIPS]"""

import sys
import tempfile
import time
from pathlib import Path

from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split

LABELS = ("angry", "happy", "neutral", "sad")
TAKES = 5  # of each speaker and label, so that a fifth of all files share each stem
# How a table writes the path of `speaker7/sad/1.wav`.
TABLES = {
    "table": "clips/{}.wav",
    "table of Windows paths to moved, re-encoded audio": "D:\\study\\clips\\{}.mp3",
    "the same, the folder renamed": "D:\\study\\wav\\{}.mp3",
}


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, clips = Path(scratch, "clips"), []
        for number in range(count):
            group, take = divmod(number, TAKES)
            speaker, label = f"speaker{group // len(LABELS)}", LABELS[group % len(LABELS)]
            (folder / speaker / label).mkdir(parents=True, exist_ok=True)
            with (folder / speaker / label / f"{take}.wav").open("wb") as file:
                file.truncate(64_000)  # sparse: opening a corpus reads no audio
            clips.append((f"{speaker}/{label}/{take}", label, speaker))
        time_opening("folders", folder)
        for name, written in TABLES.items():
            rows = [f"{written.format(clip)},{label},{speaker}" for clip, label, speaker in clips]
            (table := Path(scratch, "labels.csv")).write_text(
                "\n".join(["file,label,speaker", *rows])
            )
            time_opening(name, table)


def time_opening(name: str, path: Path) -> None:
    start, processor = time.perf_counter(), time.process_time()
    clips = make_split(open_corpus(path)).test
    seconds, busy = time.perf_counter() - start, time.process_time() - processor
    print(f"{name}: {len(clips):,} clips in {seconds:.1f} s ({busy:.1f} s of processor time)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
