"""The peer: faster-whisper with the same Whisper in int8, batched and greedy, on two threads.

    python benchmarks/peers.py FOLDER [FILE ...]

Without a file, it converts Whisper into FOLDER. With files, of 16 kHz mono, it prints for each
the seconds that its transcript took, once the model is loaded.
"""

import os
import sys
import time

WHISPER = "openai/whisper-small"


def convert(folder: str) -> None:
    from ctranslate2.converters import TransformersConverter

    from sercue.runtime import hub

    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(hub.locate(WHISPER)), copy_files=files)
    converter.convert(folder, quantization="int8", force=True)


def transcribe(folder: str, files: list[str]) -> None:
    # CTranslate2 imports these where it finds them. Its users have neither, and wait for neither.
    sys.modules.update(torch=None, transformers=None)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # its voice detector runs on ONNX Runtime
    import soundfile
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    whisper = BatchedInferencePipeline(
        WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=2)
    )
    for file in files:
        start = time.perf_counter()
        samples, _ = soundfile.read(file, dtype="float32")  # its own decoder needs an older PyAV
        # It is told the language, which spares it an encoder pass. sercue detects it.
        parts, _ = whisper.transcribe(samples, language="en", beam_size=1, temperature=0)
        if not "".join(part.text for part in parts).strip():
            sys.exit(f"faster-whisper heard no words in {file}.")
        print(time.perf_counter() - start)


if __name__ == "__main__":
    folder, *files = sys.argv[1:] or sys.exit(__doc__)
    transcribe(folder, files) if files else convert(folder)
