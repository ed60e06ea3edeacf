"""A stand-in for `cuda:0` that any build of torch can run.

Its tensors are CPU tensors whose storage carries a mark. To Python they report `cuda:0`, and as on a real GPU they
cannot be mixed with host tensors or turned into arrays. So the code takes its CUDA branches, on the CPU's kernels.
It shows nothing of CUDA's own kernels, streams or speed.

torch's fake tensors would not do: they hold no values, and a build without CUDA aborts when one needs a gradient.
"""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, redispatch_function
from torch.utils import checkpoint
from torch.utils._python_dispatch import TorchDispatchMode

from copysum.compute.gpus import usable_gpus

GPU, HOST = torch.device("cuda:0"), torch.device("cpu")
DRIVER = {
    "is_available": True,
    "_lazy_init": None,
    "device_count": 1,
    "current_device": 0,
    "get_arch_list": ["sm_90"],
    "get_device_capability": (9, 0),
    "get_device_name": "Stand-in",
    "is_bf16_supported": True,
    "is_current_stream_capturing": False,
    "mem_get_info": (80e9, 80e9),
    "memory_reserved": 0,
    "synchronize": None,
}
# Calls that may be given tensors of both devices.
CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_parse_to", "expand_as", "view_as", "is_set_to"}
INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
HOST_ARGUMENT = {"_pack_padded_sequence": 1, "_pad_packed_sequence": 1, "lstm": 1}  # the place of a sequence's lengths
# Operators whose result, or its shape, the host must read from the device.
READING = {"_local_scalar_dense", "item", "is_nonzero", "equal", "nonzero", "masked_select", "_unique2", "bincount"}
READING |= {"masked_scatter_backward"}
# Where CUDA's mixed precision casts and the CPU's does not.
CASTS = dict.fromkeys(["softmax", "log_softmax", "layer_norm", "sum", "cumsum", "exp", "log", "pow"], torch.float32)
CASTS |= {"lstm_cell": torch.bfloat16}
# CUDA computes an LSTM cell with two transposes, two products and one kernel, where the CPU needs 15 operators.
FUSED_CELL = 5


class StandIn:
    def __init__(self):
        self.operators = 0  # that ran on the device, views included
        self.waits = []  # the name of each call at which the host would wait for the device
        self.largest = math.inf  # a new tensor of more bytes runs out of memory
        self.computing = False  # whether the call in progress is the device's


@contextmanager
def stand_in_gpu():
    gpu = StandIn()
    with ExitStack() as stack:
        for name, answer in DRIVER.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        stack.enter_context(patch.object(torch.backends.cudnn, "is_acceptable", lambda tensor: False))
        stack.enter_context(patch.object(torch._C, "_group_tensors_by_device_and_dtype", _grouped))
        # A checkpoint asks for a tensor's device in the midst of a call, where the answer is still the CPU.
        stack.enter_context(patch.dict(checkpoint._allowed_determinism_checks_to_fns, default=Tensor.size))
        usable_gpus.cache_clear()
        stack.callback(usable_gpus.cache_clear)
        stack.enter_context(_Operators(gpu))
        stack.enter_context(_Calls(gpu))
        yield gpu


class _Calls(TorchFunctionMode):
    """Sees each call of torch from Python, and decides on which device it runs."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            answers = {"device": GPU, "is_cuda": True, "is_cpu": False}
            if function.__self__.__name__ in answers and _on_gpu(args[0]):
                return answers[function.__self__.__name__]
            return function(*args)
        if name in ("to", "cuda", "cpu", "type_as"):
            return self._move(name, args, kwargs)
        given = list(_tensors([args, list(kwargs.values())]))
        on_gpu = any(map(_on_gpu, given))
        if name in ("backward", "grad"):  # these call Python again, which has to be seen too
            with self, self._computing(on_gpu):
                return redispatch_function(function, types, args, kwargs)
        if kwargs.get("device") is not None and name != "_parse_to":
            return self._make(function, args, kwargs, on_gpu)
        if not on_gpu:
            with self._computing(False):
                return function(*args, **kwargs)
        self._check(name, args, kwargs, given)
        with self._computing(name != "copy_" or _on_gpu(args[0])), _mixed_precision() as mixed:
            if mixed and name in CASTS:
                args = [_cast(argument, CASTS[name]) for argument in args]
            before = self.gpu.operators
            result = function(*args, **kwargs)
        if name == "lstm_cell" and not torch.is_grad_enabled():
            self.gpu.operators = before + FUSED_CELL
        if name == "_pack_padded_sequence":
            result[1].untyped_storage().on_gpu = False
        return result

    def _check(self, name, args, kwargs, given):
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError("a tensor on cuda:0 cannot become an array: call .cpu() first")
        lengths = args[HOST_ARGUMENT[name]] if name in HOST_ARGUMENT and torch.is_tensor(args[1]) else None
        if lengths is not None and _on_gpu(lengths):
            raise RuntimeError(f"{name} needs its lengths on the host")
        on_host = [tensor for tensor in given if tensor.dim() and not _on_gpu(tensor) and tensor is not lengths]
        copies = name == "copy_" or (name in INDEXING and _on_gpu(args[0]))
        if on_host and not copies and name not in CROSSING:
            raise RuntimeError(f"{name} was given tensors of two devices, cuda:0 and cpu")
        if name in ("tolist", "numpy") or (on_host and copies and not kwargs.get("non_blocking")):
            self.gpu.waits.append(name)

    def _make(self, function, args, kwargs, from_gpu):
        """A call that names the device of its result."""
        device = torch.device(kwargs["device"])
        to_gpu = device.type == "cuda"
        if function.__name__ in ("tensor", "as_tensor", "asarray") and device.type != "meta":
            with self._computing(from_gpu):
                made = function(*args, **kwargs | {"device": HOST})
            return self._move("to", (made, device), {})
        with self._computing(to_gpu):
            return function(*args, **kwargs | {"device": HOST if to_gpu else device})

    def _move(self, name, args, kwargs):
        tensor, *rest = args
        copy, other = kwargs.pop("copy", False), next(_tensors(rest), None)
        if name in ("cuda", "cpu"):
            device, dtype, non_blocking = torch.device(name), None, kwargs.get("non_blocking")
        else:
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*rest, **kwargs)
        like = tensor if device is None else other
        to_gpu = device.type == "cuda" if like is None else _on_gpu(like)
        crosses = to_gpu != _on_gpu(tensor)
        if crosses and not non_blocking:
            self.gpu.waits.append("upload" if to_gpu else "download")
        with self._computing(to_gpu):
            return tensor.to(HOST if to_gpu else device, dtype, copy=copy or crosses)

    @contextmanager
    def _computing(self, on_gpu):
        before, self.gpu.computing = self.gpu.computing, on_gpu
        try:
            yield
        finally:
            self.gpu.computing = before


class _Operators(TorchDispatchMode):
    """Sees the operators that a call comes to, also in a backward pass. It counts them and marks their results."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            result = operator(*args, **kwargs or {})
            if self.gpu.computing:
                self.gpu.operators += 1
                if _waits(operator, args):
                    self.gpu.waits.append(operator.overloadpacket.__name__)
                self._mark(result, [tensor.untyped_storage() for tensor in _tensors(args)])
        return result

    def _mark(self, result, given):
        for storage in (tensor.untyped_storage() for tensor in _tensors([result])):
            if not any(storage is other for other in given):
                if storage.nbytes() > self.gpu.largest:
                    raise torch.OutOfMemoryError(f"the stand-in has no room for {storage.nbytes()} bytes")
                storage.on_gpu = True


def _waits(operator, args):
    name = operator.overloadpacket.__name__
    if name in ("index", "index_put", "index_put_", "_index_put_impl_"):
        # A mask is turned into positions, unless it only fills in one number.
        fills = name != "index" and args[2].numel() == 1 and not _on_gpu(args[2])
        return not fills and any(index.dtype == torch.bool for index in _tensors(args[1]))
    return (name in READING and _on_gpu(args[0])) or operator is torch.ops.aten.repeat_interleave.Tensor


@contextmanager
def _mixed_precision():
    """Where CUDA's is asked for, the CPU's takes its place."""
    mixed, before = torch.is_autocast_enabled("cuda"), torch.is_autocast_enabled("cpu")
    torch.set_autocast_enabled("cpu", mixed)
    try:
        yield mixed
    finally:
        torch.set_autocast_enabled("cpu", before)


def _cast(value, dtype):
    if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
        return [_cast(part, dtype) for part in value]
    return value.to(dtype) if isinstance(value, Tensor) and value.is_floating_point() else value


def _grouped(lists, with_indices, group=torch._C._group_tensors_by_device_and_dtype):
    """The optimizers ask C++ for their tensors' devices."""
    groups = group(lists, with_indices).items()
    return {(parts[0][0].device, dtype): (parts, indices) for (_, dtype), (parts, indices) in groups}


def _on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)
