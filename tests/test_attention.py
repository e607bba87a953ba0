import pytest
import torch
from torch.nn import functional as F

from sercue.classifiers.speechcue import tree_attention
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.tree import Batch, pack
from sercue.runtime.attention import QUERIES_AT_ONCE, attend
from sercue.training import TrainingOptions


@pytest.mark.parametrize("biased", [False, True])
def test_attention_in_bf16_agrees_with_torchs_in_float32(biased):
    random = torch.Generator().manual_seed(0)
    parts = torch.randn(3, 2, 2, QUERIES_AT_ONCE + 5, 16, generator=random).bfloat16()
    bias = torch.randn(1, parts.shape[3], generator=random).bfloat16() if biased else None
    expected = F.scaled_dot_product_attention(*parts.float(), bias.float() if biased else None)
    torch.testing.assert_close(attend(*parts, bias).float(), expected, atol=0.03, rtol=0)


@pytest.mark.parametrize("name", [TrainingOptions().llm, "distilbert/distilgpt2"])
def test_attention_in_blocks_gives_the_logits_and_gradients_of_stock_attention(name):
    scorer = LabelScorer(name, ("angry", "happy", "sad")).float().eval()
    turns = [f"Ann: Where were you on day {day}?\n" for day in range(26)]
    prompts = scorer.encode(["".join(turns[:2] + turns[first:][:9]) for first in (2, 8, 14)])
    batch = Batch.of(list(pack(prompts, 1000)), torch.device("cpu"))
    assert batch.tokens.shape[1] > 2 * tree_attention.BLOCK_TOKENS
    weight = list(scorer.lm.parameters())[2].requires_grad_()

    def logits_and_gradient():
        logits = scorer(batch)
        return logits, torch.autograd.grad(logits.log_softmax(1)[:, 0].sum(), weight)

    tree_attention.use_in(scorer.lm)
    assert scorer.lm.config._attn_implementation == "trees"
    ours = logits_and_gradient()
    scorer.lm.set_attn_implementation("sdpa")
    torch.testing.assert_close(ours, logits_and_gradient(), atol=1e-3, rtol=1e-3)
