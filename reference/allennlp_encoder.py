"""Write the results that tests/test_allennlp_encoder.py compares with: `make parity`.

AllenNLP's `stacked_self_attention`, with its default dropout rates, encodes a ragged batch of random vectors.
encoder.npz holds the weights, the states and the gradients, for each of three widths of the input.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy
import torch
from allennlp_models.rc.modules.seq2seq_encoders.stacked_self_attention import StackedSelfAttentionEncoder

# Even, odd, and as wide as the states, which gives the first feed-forward a residual.
INPUT_WIDTHS = (6, 7, 8)
SHAPE = {"hidden_dim": 8, "projection_dim": 12, "feedforward_hidden_dim": 10, "num_layers": 2, "num_attention_heads": 2}
LENGTHS = (9, 1, 5)


def bend(values: torch.Tensor, rate: float, *_: object) -> torch.Tensor:
    """Stands in for dropout, whose draws differ between versions of torch, and still shows its places and rates."""
    return values * (1 + rate * values.cos())


def record(input_width: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(input_width)
    encoder = StackedSelfAttentionEncoder(input_width, **SHAPE)
    for weight in encoder.parameters():
        weight.data += 0.2 * torch.randn_like(weight)  # so that no two norms are alike
    mask = torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS)[:, None]
    words = torch.randn(*mask.shape, input_width, requires_grad=True)
    slopes = torch.randn(*mask.shape, SHAPE["hidden_dim"]) * mask[..., None]

    arrays = {"words": words, "mask": mask, "slopes": slopes, "states": encoder.eval()(words, mask)}
    with patch("torch.nn.functional.dropout", bend):
        arrays["bent_states"] = encoder.train()(words, mask)
    arrays["bent_states"].backward(slopes)
    arrays["gradient/words"] = words.grad
    for name, weight in encoder.named_parameters():
        if weight.grad is not None:  # a first layer without a residual never uses its first norm
            arrays |= {f"weight/{name}": weight, f"gradient/{name}": weight.grad}
    return arrays


def main(out: Path) -> None:
    torch.set_num_threads(1)
    arrays = {
        f"{width}/{key}": array.detach().numpy() for width in INPUT_WIDTHS for key, array in record(width).items()
    }
    numpy.savez_compressed(out / "encoder.npz", **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
