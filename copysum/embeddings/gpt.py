"""OpenAI GPT with torch's fused attention and GELU, which transformers spells out in many slow steps."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F
from transformers.models.openai.modeling_openai import ACT_FNS, MLP, Attention


def use_fused_kernels(model: nn.Module) -> None:
    """In place, for a model whose batches are padded on the right."""
    for layer in list(model.modules()):
        if type(layer) is Attention:
            layer.__class__ = _FusedAttention
        elif type(layer) is MLP and layer.act is ACT_FNS["gelu"]:
            layer.act = nn.GELU(approximate="tanh")


class _FusedAttention(Attention):
    def _attn(self, q: Tensor, k: Tensor, v: Tensor, *_: Any) -> list[Tensor]:
        # No piece looks ahead, so none sees the padding.
        dropout = self.attn_dropout.p if self.attn_dropout.training else 0.0
        return [F.scaled_dot_product_attention(q, k.mT, v, dropout_p=dropout, is_causal=True)]
