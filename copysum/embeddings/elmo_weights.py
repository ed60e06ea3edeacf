"""ELMo's published weights.hdf5, in the layout that TensorFlow gave it."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import Tensor

from copysum.embeddings.elmo import Elmo
from copysum.errors import UserError


def load_weights(elmo: Elmo, path: Path) -> None:
    wanted = elmo.state_dict()
    try:
        with h5py.File(path, "r") as file:
            weights = dict(_renamed(file, elmo))
    except (OSError, KeyError, IndexError) as error:
        raise UserError(f"{path} is not a whole weights file for these ELMo options: {error}") from None
    for name, weight in weights.items():
        if weight.shape != wanted[name].shape:
            raise UserError(
                f"{path} does not fit its options file: {name} is {tuple(weight.shape)}, "
                f"not {tuple(wanted[name].shape)}"
            )
    elmo.load_state_dict(weights)


def _renamed(file: h5py.File, elmo: Elmo) -> Iterator[tuple[str, Tensor]]:
    def read(name: str) -> Tensor:
        return torch.from_numpy(np.asarray(file[name], dtype=np.float32))

    yield "cnn.embedding.weight", read("char_embed")
    for n in range(len(elmo.cnn.filters)):
        yield f"cnn.filters.{n}.weight", read(f"CNN/W_cnn_{n}")[0].transpose(0, 2)
        yield f"cnn.filters.{n}.bias", read(f"CNN/b_cnn_{n}")
    for n in range(len(elmo.cnn.highways)):
        # The file's "carry" gate weighs the transformed input, not the carried one.
        for ours, theirs in (("gate", "carry"), ("transform", "transform")):
            yield f"cnn.highways.{n}.{ours}.weight", read(f"CNN_high_{n}/W_{theirs}").T
            yield f"cnn.highways.{n}.{ours}.bias", read(f"CNN_high_{n}/b_{theirs}")
    yield "cnn.projection.weight", read("CNN_proj/W_proj").T
    yield "cnn.projection.bias", read("CNN_proj/b_proj")
    width = elmo.options.lstm.projection_dim
    for number, direction in enumerate(("forwards", "backwards")):
        for n in range(len(elmo.forwards)):
            cell = f"RNN_{number}/RNN/MultiRNNCell/Cell{n}/LSTMCell"
            gates = read(f"{cell}/W_0")  # the input's rows, then the state's
            yield f"{direction}.{n}.input.weight", gates[:width].T
            yield f"{direction}.{n}.input.bias", read(f"{cell}/B")
            yield f"{direction}.{n}.recurrent.weight", gates[width:].T
            yield f"{direction}.{n}.projection.weight", read(f"{cell}/W_P_0").T
