"""Running networks: ONNX Runtime sessions, and the networks that this process has opened."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from tagmask.errors import InputError
from tagmask.nn.weights import Weights, read_tensors

Arrays = dict[str, np.ndarray]

_opening = threading.RLock()
_opened: dict[str, Any] = {}


class Network(ABC):
    """ONNX graphs, and the arrays that go with them. It can be run from several threads."""

    NAME: ClassVar[str]  # for messages
    VERSION: ClassVar[int] = 1  # of `convert`, for the cache

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._sessions: dict[tuple[str, int], Any] = {}
        self._lock = threading.Lock()

    @staticmethod
    @abstractmethod
    def convert(tensors: Mapping[str, np.ndarray]) -> Arrays:
        """The network's arrays, from the makers' float32 tensors. A graph is `Graph.serialize`'s array."""

    @classmethod
    def open(cls, weights: Weights, cached: Callable[..., Arrays] | None = None) -> Self:
        """The network, which models, threads and cluster tasks share. Its weights are downloaded if need be.

        `cached` is a `SceneCache`, which keeps the converted weights for a quick start.
        """

        def convert() -> Arrays:
            try:
                return cls.convert(read_tensors(found))
            except KeyError as error:
                raise InputError(
                    f"these are not {cls.NAME} weights: {error} is missing", found.path
                ) from None

        found = weights.find()
        key = f"network {cls.__name__} {cls.VERSION} {found.sha256}"
        with _opening:
            if key not in _opened:
                _opened[key] = cls(cached(key, convert, shared=True) if cached else convert())
            network: Self = _opened[key]
        return network

    def run(self, graph: str, inputs: Mapping[str, np.ndarray], threads: int = 1) -> list[np.ndarray]:
        """The outputs, in order, of the graph `self.arrays[graph]`. `threads` only changes speed."""
        with self._lock:
            if (graph, threads) not in self._sessions:
                self._sessions[graph, threads] = _session(self.arrays[graph].tobytes(), threads)
        return list(self._sessions[graph, threads].run(None, inputs))


def _session(model: bytes, threads: int) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@cache
def _onnxruntime() -> ModuleType:
    """With telemetry off, and one pool of memory for all graphs, which keeps it in the CPU's cache."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported
    import onnxruntime as ort

    ort.disable_telemetry_events()
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
    return ort
