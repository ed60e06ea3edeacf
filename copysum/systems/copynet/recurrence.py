"""The decoder's loop over a known summary, with its backward pass written by hand. Axes as in network.py.

Autograd would record two hundred small operators a step, and add up every weight's gradient step by step. Here the
loop holds only what depends on the step before, and the rest is computed for all steps at once.
tests/test_recurrence.py holds it to the plain formulas.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from copysum.compute.hardware import upload
from copysum.compute.linear import transposed_product
from copysum.systems.copynet.attention import Scorer


class Places(NamedTuple):
    """The N places, step after step, at which the word before a step stands in its source.

    The selective read is an attention over these alone, in which no article sees those of another.
    """

    articles: Tensor  # (N)
    steps: Tensor  # (N)
    positions: Tensor  # (N)
    others: Tensor  # (B, N): 0 at an article's own places and -inf at the rest
    counts: list[int]  # for each step

    @classmethod
    def of(cls, matches: Tensor, device: torch.device) -> "Places":
        """`matches` (B, T, S), on the host, marks where each target word stands."""
        batch, length, _ = matches.shape
        found = F.pad(matches[:, :-1], (0, 0, 1, 0)).transpose(0, 1).nonzero()
        counts = found[:, 0].bincount(minlength=length).tolist()
        steps, articles, positions = upload(found, device).unbind(1)
        others = torch.where(articles == torch.arange(batch, device=device)[:, None], 0.0, -torch.inf)
        return cls(articles, steps, positions, others, counts)

    def pick(self, vectors: Tensor) -> Tensor:
        """Of `vectors` (B, S, H), those (N, H) at the places."""
        return vectors.flatten(0, 1).index_select(0, self.articles * vectors.shape[1] + self.positions).float()

    def spread(self, values: Tensor, length: int) -> Tensor:
        """`values` (B, N), which are zero at another article's places, as (B, T, S)."""
        zeros = values.new_zeros(len(values), len(self.counts), length)
        return zeros.index_put_((self.articles, self.steps, self.positions), values.sum(0))


class Inputs(NamedTuple):
    first: Tensor  # (B, H), the state before the first step
    words: Tensor  # (T, B, H), what each step's word and the bias add to the cell's input
    states: Tensor  # (B, S, H), in the type in which the large products are computed
    copy_keys: Tensor  # (B, S, H)
    keys: Tensor  # the attention's
    vector: Tensor | None  # additive attention's
    query_weight: Tensor  # (Q, H)
    reads_weight: Tensor  # (H, 2H), from the attentive and the selective read to the cell's input
    gates_weight: Tensor  # (4H, 2H), from the cell's input and state to its gates
    gates_bias: Tensor

    def weights(self) -> list[Tensor]:
        return [weight.to(self.states.dtype) for weight in (self.query_weight, self.reads_weight, self.gates_weight)]


class _Step(NamedTuple):
    query: Tensor  # (B, 1, Q)
    attention: Tensor  # (B, 1, S)
    reads: Tensor  # (B, 2H)
    joined: Tensor  # (B, 2H), the cell's input and the state before
    gates: Tensor  # (B, 4H), all after a sigmoid
    new: Tensor  # (B, H), what the input gate lets in
    cell: Tensor  # (B, H), before the step
    squashed: Tensor  # (B, H), the tanh of the cell after it


class _Selective(NamedTuple):
    """The selective reads of all steps."""

    copy_keys: Tensor  # (N, H)
    states: Tensor  # (N, H)
    shares: Tensor  # (B, N)


def decoder_states(inputs: Inputs, scorer: type[Scorer], padding: Tensor, places: Places) -> Tensor:
    """The state (B, T, H) after each step."""
    with torch.autocast(inputs.states.device.type, enabled=False):
        return _Recurrence.apply(scorer, padding, places, *inputs)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scorer: type[Scorer], padding: Tensor, places: Places, *tensors: Any) -> Tensor:
        given = Inputs(*tensors)
        dtype, width = given.states.dtype, given.first.shape[1]
        to_query, to_input, to_gates = (weight.T.contiguous() for weight in given.weights())
        bias, score = given.gates_bias.to(dtype), scorer(given.keys, given.vector, padding)
        all_keys, all_states = places.pick(given.copy_keys), places.pick(given.states)
        by_step = zip(
            given.words.to(dtype),
            places.others.split(places.counts, 1),
            all_keys.T.split(places.counts, 1),
            all_states.split(places.counts),
            strict=True,
        )

        hidden, cell = given.first, torch.zeros_like(given.first)
        outputs, steps, selections = [], [], []
        for word, others, place_keys, place_states in by_step:
            query = hidden.to(dtype).mm(to_query).unsqueeze(1)
            attention = score.attention(query)
            selection = others.addmm(hidden, place_keys).softmax(-1).nan_to_num_()  # without a place, it reads zeros
            attentive_read = attention.to(dtype).bmm(given.states).squeeze(1)
            reads = torch.cat([attentive_read, selection.mm(place_states).to(dtype)], 1)
            joined = torch.cat([word.addmm(reads, to_input), hidden.to(dtype)], 1)
            raw = bias.addmm(joined, to_gates).to(cell.dtype)
            gates, new = raw.sigmoid(), raw[:, 2 * width : 3 * width].contiguous().tanh()
            enter, keep, _, show = gates.chunk(4, 1)
            before, cell = cell, (keep * cell).addcmul_(enter, new)
            squashed = cell.tanh()
            hidden = show * squashed
            outputs.append(hidden)
            selections.append(selection)
            steps.append(_Step(query, attention, reads, joined, gates, new, before, squashed))

        ctx.save_for_backward(*tensors)
        ctx.steps = _Step._make(map(torch.stack, zip(*steps, strict=True)))
        ctx.selective = _Selective(all_keys, all_states, torch.cat(selections, 1))
        ctx.scorer, ctx.padding, ctx.places = scorer, padding, places
        return torch.stack(outputs, 1)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        given = Inputs(*ctx.saved_tensors)
        with torch.autocast(given.states.device.type, enabled=False):
            score = ctx.scorer(given.keys, given.vector, ctx.padding)
            return None, None, None, *_gradients(grad_outputs, given, ctx.steps, ctx.selective, score, ctx.places)


def _gradients(
    grad_outputs: Tensor, given: Inputs, steps: _Step, selective: _Selective, score: Scorer, places: Places
) -> Inputs:
    """The gradient of each input. `steps` holds all steps along a first axis."""
    dtype, exact, width = given.states.dtype, given.first.dtype, given.first.shape[1]
    query_weight, reads_weight, gates_weight = given.weights()
    columns = given.states.mT
    of_cell = zip(grad_outputs.unbind(1), *_cell_slopes(steps), strict=True)
    of_reads = zip(
        steps.query,
        steps.attention,
        selective.shares.split(places.counts, 1),
        selective.states.T.split(places.counts, 1),
        selective.copy_keys.split(places.counts),
        strict=True,
    )

    grad_hidden, grad_cell = torch.zeros_like(given.first), torch.zeros_like(given.first)
    found, grad_selections = [], []
    for cell_parts, read_parts in reversed(list(zip(of_cell, of_reads, strict=True))):
        grad_output, cell_slope, gate_slopes, keep = cell_parts
        grad_cell.addcmul_(grad_hidden.add_(grad_output), cell_slope)
        grad_gates = torch.cat([grad_cell, grad_cell, grad_cell, grad_hidden], 1).mul_(gate_slopes).to(dtype)
        grad_cell.mul_(keep)
        grad_input, grad_before = grad_gates.mm(gates_weight).chunk(2, 1)
        grad_reads = grad_input.mm(reads_weight)
        grad_attentive, grad_selective = grad_reads.chunk(2, 1)

        query, attention, selection, place_states, place_keys = read_parts
        grad_attention = _through_softmax(grad_attentive.unsqueeze(1).bmm(columns).to(exact), attention)
        grad_query = score.backward(query, grad_attention).squeeze(1).to(dtype)
        grad_selection = _through_softmax(grad_selective.to(exact).mm(place_states), selection)
        grad_hidden = grad_before.addmm(grad_query, query_weight).to(exact).addmm_(grad_selection, place_keys)
        found.append((grad_gates, grad_input, grad_reads, grad_attention, grad_query))
        grad_selections.append(grad_selection)

    gates, inputs, reads, scores, queries = map(torch.stack, zip(*reversed(found), strict=True))
    before = steps.joined[..., width:]
    length = given.states.shape[1]
    shares = torch.cat([_by_article(steps.attention), places.spread(selective.shares, length)], 1)  # (B, 2T, S)
    copy_scores = places.spread(torch.cat(grad_selections[::-1], 1), length)
    keys, vector = score.gradients(_by_article(steps.query), _by_article(scores))
    return Inputs(
        first=grad_hidden,
        words=inputs,
        states=shares.to(dtype).mT @ torch.cat(reads.transpose(0, 1).chunk(2, -1), 1),
        copy_keys=copy_scores.to(dtype).mT @ before.transpose(0, 1),
        keys=keys,
        vector=vector,
        query_weight=_weight_gradient(queries, before),
        reads_weight=_weight_gradient(inputs, steps.reads),
        gates_weight=_weight_gradient(gates, steps.joined),
        gates_bias=gates.sum((0, 1), dtype=exact),
    )


def _cell_slopes(steps: _Step) -> tuple[Tensor, Tensor, Tensor]:
    """The derivatives of the state by the cell, of the cell or the state by each gate, and of the cell by the last."""
    enter, keep, _, show = steps.gates.chunk(4, -1)
    through_sigmoid, through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
    by_gate = [
        through_sigmoid(steps.new, enter),
        through_sigmoid(steps.cell, keep),
        through_tanh(enter, steps.new),
        through_sigmoid(steps.squashed, show),
    ]
    return through_tanh(show, steps.squashed), torch.cat(by_gate, -1), keep


def _through_softmax(grad: Tensor, shares: Tensor) -> Tensor:
    return torch._softmax_backward_data(grad, shares, -1, shares.dtype)


def _by_article(steps: Tensor) -> Tensor:
    """(T, B, 1, n) as (B, T, n)."""
    return steps.squeeze(2).transpose(0, 1)


def _weight_gradient(grad_outputs: Tensor, inputs: Tensor) -> Tensor:
    return transposed_product(grad_outputs.flatten(0, 1), inputs.flatten(0, 1))
