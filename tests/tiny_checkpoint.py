"""A Hugging Face audio classifier with random weights, small enough to make in a test."""

import torch
import transformers


def save_checkpoint(folder, labels=("neu", "hap", "ang", "sad"), **settings):
    config = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16,
        conv_dim=(8,) * 7, num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2,
        classifier_proj_size=8, initializer_range=0.5, id2label=dict(enumerate(labels)), **settings,
    )  # fmt: skip
    torch.manual_seed(0)
    transformers.Wav2Vec2ForSequenceClassification(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder
