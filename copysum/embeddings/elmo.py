"""ELMo (Peters et al. 2018, section 3): a character CNN under a forward and a backward language model.

Axes: B texts, S words, U distinct words, T words of the whole batch, C characters, P projection width.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence

from copysum.embeddings.settings import CharacterCnnOptions, ElmoOptions, LstmOptions
from copysum.errors import UserError

# A character is a byte of UTF-8, or one of these marks.
TEXT_START, TEXT_END, WORD_START, WORD_END, FILL = range(256, 261)

# Both bound the memory of a large batch: the published model has 2,048 filters and 16,384 gates.
WORDS_AT_ONCE = 256
STEPS_AT_ONCE = 32


class Highway(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, width)
        self.transform = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * x


class CharacterCnn(nn.Module):
    def __init__(self, options: CharacterCnnOptions, width: int) -> None:
        super().__init__()
        channels = sum(count for _, count in options.filters)
        self.characters = options.max_characters_per_token
        self.activation = torch.relu if options.activation == "relu" else torch.tanh
        self.embedding = nn.Embedding(FILL + 1, options.embedding.dim)
        self.filters = nn.ModuleList(nn.Conv1d(options.embedding.dim, count, size) for size, count in options.filters)
        self.highways = nn.Sequential(*(Highway(channels) for _ in range(options.n_highway)))
        self.projection = nn.Linear(channels, width)

    def forward(self, words: Sequence[Sequence[int]]) -> Tensor:
        """(U, P) for words given as characters."""
        marked = [[WORD_START, *word[: self.characters - 2], WORD_END] for word in words]
        filled = [word + [FILL] * (self.characters - len(word)) for word in marked]
        ids = torch.tensor(filled, device=self.embedding.weight.device)
        return torch.cat([self._encode(part) for part in ids.split(WORDS_AT_ONCE)])

    def _encode(self, ids: Tensor) -> Tensor:
        characters = self.embedding(ids).transpose(1, 2)  # (U, embedding, C)
        features = torch.cat([convolve(characters).amax(2) for convolve in self.filters], dim=1)
        return self.projection(self.highways(self.activation(features))).float()


class ProjectedLstm(nn.Module):
    """One direction of one layer. Its cell is clipped, and its output projected and clipped."""

    def __init__(self, options: LstmOptions) -> None:
        super().__init__()
        self.options = options
        self.input = nn.Linear(options.projection_dim, 4 * options.dim)
        self.recurrent = nn.Linear(options.projection_dim, 4 * options.dim, bias=False)
        self.projection = nn.Linear(options.dim, options.projection_dim, bias=False)

    def forward(self, words: Tensor, batch_sizes: list[int]) -> Tensor:
        """(T, P) to (T, P), both in the order of a packed sequence. The state starts at zero in every call."""
        options = self.options
        state = words.new_zeros(batch_sizes[0], options.projection_dim)
        cell = words.new_zeros(batch_sizes[0], options.dim)
        spans = [batch_sizes[step : step + STEPS_AT_ONCE] for step in range(0, len(batch_sizes), STEPS_AT_ONCE)]
        states = []
        for sizes, span in zip(spans, words.split([sum(sizes) for sizes in spans]), strict=True):
            for projected in self.input(span).split(sizes):
                rows = len(projected)
                write, candidate, forget, read = (projected + self.recurrent(state[:rows])).float().chunk(4, dim=1)
                # TensorFlow, which trained the published weights, adds 1 to the forget gate.
                cell = (forget + 1).sigmoid() * cell[:rows] + write.sigmoid() * candidate.tanh()
                cell = cell.clamp(-options.cell_clip, options.cell_clip)
                state = self.projection(read.sigmoid() * cell.tanh()).float()
                state = state.clamp(-options.proj_clip, options.proj_clip)
                states.append(state)
        return torch.cat(states)


class Elmo(nn.Module):
    def __init__(self, options: ElmoOptions, layers: Sequence[int]) -> None:
        """`layers` are the ones to give: 0 is the character CNN, 1 the first LSTM. None above them is built."""
        super().__init__()
        self.options, self.layers = options, list(layers)
        self.cnn = CharacterCnn(options.char_cnn, options.lstm.projection_dim)
        self.forwards = nn.ModuleList(ProjectedLstm(options.lstm) for _ in range(max(layers)))
        self.backwards = nn.ModuleList(ProjectedLstm(options.lstm) for _ in range(max(layers)))

    def forward(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """(B, S, layers, 2P), zero at padding."""
        distinct = {word: index for index, word in enumerate(dict.fromkeys(w for text in texts for w in text), 2)}
        vectors = self.cnn([[TEXT_START], [TEXT_END], *(word.encode(errors="ignore") for word in distinct)])
        ids = [index for text in texts for index in (0, *(distinct[word] for word in text), 1)]
        words = vectors.index_select(0, torch.tensor(ids, device=vectors.device))  # (T, P), text after text
        lengths = [len(text) + 2 for text in texts]
        places = torch.arange(len(words), device=words.device).split(lengths)
        forwards = self._read(self.forwards, words, list(places))
        backwards = self._read(self.backwards, words, [text.flip(0) for text in places])
        both = torch.cat([forwards, backwards], dim=2)  # (T, layers, 2P)
        return pad_sequence([text[1:-1] for text in both.split(lengths)], batch_first=True)

    def blocks(self) -> list[list[nn.Parameter]]:
        """The parameters by layer, top first."""
        lstms = zip(self.forwards, self.backwards, strict=True)
        return [list(self.cnn.parameters()), *([*one.parameters(), *other.parameters()] for one, other in lstms)][::-1]

    def _read(self, lstms: nn.ModuleList, words: Tensor, texts: list[Tensor]) -> Tensor:
        """(T, layers, P) from one direction. `texts` hold each text's places in `words`, in the order of reading."""
        packed = pack_sequence(texts, enforce_sorted=False)
        layers = [words.index_select(0, packed.data)]
        for number, lstm in enumerate(lstms):
            output = lstm(layers[-1], packed.batch_sizes.tolist())
            layers.append(output + layers[-1] if number and self.options.lstm.use_skip_connections else output)
        return torch.stack([layers[layer] for layer in self.layers], dim=1).index_select(0, packed.data.argsort())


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
