"""Roughly how long a row takes here, from the sizes of its models. No weights are fetched."""

import functools

from transformers import AutoConfig

from sercue.errors import SercueError
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Study
from sercue.training.estimate import matrix_rate

FRAMES_PER_CLIP, PADDED_FRAMES = 200, 1500
TOKENS_PER_TARGET = 65  # a dialogue's targets share their context
TOKENS_WITH_AUDIO = 200  # behind a clip's own frames, they cannot
FORWARD, LORA_STEP, FULL_STEP = 2, 5, 6  # operations for each weight and token
SECONDS_TO_START, SECONDS_PER_STEP, SECONDS_PER_REPLY, SECONDS_PER_CLIP = 5, 0.1, 0.25, 0.002


def seconds(study: Study, row: Row) -> float:
    """For one seed, with nothing cached. Good to a factor of about two."""
    options = study.settings.training
    train, validation, test = (len(part) for part in study.parts())
    clips, learnt = train + validation + test, train * options.epochs
    judged = validation * options.epochs + test
    operations, waiting = 0.0, SECONDS_TO_START + clips * SECONDS_PER_CLIP
    if row.method in ("lora", "encoders"):
        waiting += learnt / options.batch * SECONDS_PER_STEP
    if row.method == "endpoint":
        waiting += test * SECONDS_PER_REPLY
    elif row.method == "zero-shot":
        operations = _weights(options.llm) * TOKENS_PER_TARGET * FORWARD * test
    elif row.method == "heads":
        frames = PADDED_FRAMES if row.as_paper else FRAMES_PER_CLIP
        operations = _weights(options.whisper) * frames * FORWARD * clips
    elif row.method == "encoders":
        passes = FORWARD * clips if row.frozen else FULL_STEP * learnt + FORWARD * judged
        weights = _weights(study.settings.encoder) * study.settings.encoder_depth
        operations = weights * FRAMES_PER_CLIP * passes
    if row.method == "lora" or row.bridge:
        tokens = TOKENS_WITH_AUDIO if row.bridge else TOKENS_PER_TARGET
        operations += _weights(options.llm) * tokens * (LORA_STEP * learnt + FORWARD * judged)
    return waiting + operations / matrix_rate()


@functools.cache
def _weights(name: str) -> float:
    """Those of a transformer's layers. Asking also finds a wrong name before any work is done."""
    try:
        config = AutoConfig.from_pretrained(name).get_text_config()
        depth = getattr(config, "encoder_layers", None) or config.num_hidden_layers
        return float(12 * depth * config.hidden_size**2)
    except Exception as error:  # the Hub's client raises a dozen unrelated kinds
        raise SercueError(
            f"Cannot find the model {name}: {str(error).strip().splitlines()[0]} Give a Hub name "
            "that you have access to, or a folder."
        ) from error
