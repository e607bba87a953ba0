"""Whisper-KAN's head, on points whose right answer is known."""

import numpy as np
import pandas as pd
import pytest
import torch

from sercue.classifiers import models
from sercue.classifiers.whisper_kan.head import Head
from sercue.classifiers.whisper_kan.training.embedded import Embedded
from sercue.classifiers.whisper_kan.training.head import train_head
from sercue.classifiers.whisper_kan.training.plain_head import train_plain_head
from sercue.classifiers.whisper_kan.training.transfer import Everyday

TWO = ("angry", "neutral")


def embedded(points, labels, weight=1):
    rows = {"corpus": "points", "id": range(len(points)), "copy": 0, "weight": weight}
    return Embedded(points, labels.long(), pd.DataFrame(rows))


def random_points(seed, count=3000, width=2):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(seed))


def accuracy(head, clips):
    return (head(clips.embeddings).argmax(1) == clips.labels).float().mean()


def rings(seed):
    return embedded(random_points(seed), random_points(seed).norm(dim=1) > 1.18)


def test_the_papers_head_learns_what_no_linear_head_can():
    assert accuracy(train_plain_head(rings(0), rings(1), label_count=2), rings(2)) > 0.92


def test_the_splines_do_the_non_linear_work_and_survive_storage(tmp_path):
    """The bottleneck has no bias and its squashing is odd, so only splines can tell rings apart."""
    trained, clips = train_head(rings(0), TWO), rings(2)
    stored = tmp_path / models.write_weights(tmp_path, "whisper_kan", trained.files())
    assert accuracy(trained, clips) > 0.85
    logits = Head(stored / trained.file)(clips.embeddings.numpy())
    np.testing.assert_allclose(logits, trained(clips.embeddings), atol=1e-4)


@pytest.mark.parametrize(("weights", "prediction"), [([1, 0.2], 1), ([0.2, 1], 0)])
def test_where_clips_disagree_the_heavier_ones_decide(weights, prediction):
    points = torch.linspace(-1, 1, 200).repeat(2)[:, None]
    labels = (points[:, 0] > 0) ^ (torch.arange(400) >= 200)
    head = train_head(embedded(points, labels, np.repeat(weights, 200)), TWO)
    assert head(torch.tensor([[0.6]])).argmax() == prediction


def test_transfer_keeps_both_labels_in_a_room_that_sounds_like_anger():
    """Anger raises two values in the studio. Another room raises the first by itself."""
    anger, room = torch.tensor([4.0, 2.0, 0.0]), torch.tensor([5.0, 0.0, 0.0])

    def clips(seed, offset):
        labels = torch.arange(3000) % 2
        return embedded(
            0.3 * random_points(seed, width=3) + offset + anger * (1 - labels[:, None]), labels
        )

    studio, elsewhere = clips(0, 0), clips(1, room)
    everyday = Everyday(0.3 * random_points(2, 100, width=3) + room, torch.ones(100))
    assert accuracy(train_head(studio, TWO), elsewhere) < 0.7
    assert accuracy(train_head(studio, TWO, everyday), elsewhere) > 0.9


def test_the_shipped_everyday_speech_is_found_by_its_encoder_alone():
    for name, width in (("small", 4 * 768), ("large", 3 * 1280)):
        encoder = models.open_model(name).whisper_kan.encoder
        renamed = models.EncoderSettings("a folder", encoder.fingerprint, encoder.layers)
        assert Everyday.shipped(renamed).embeddings.shape[1] == width
        assert Everyday.shipped(models.EncoderSettings(encoder.name, "other", (1,))) is None
