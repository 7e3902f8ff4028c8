"""A `.tflite` file on LiteRT."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from kerasseg.cores import all_cores
from kerasseg.errors import ModelError, SettingError


@dataclass(frozen=True)
class Delegation:
    """How many XNNPACK partitions a graph has, and the operators that run outside them."""

    partitions: int
    outside: tuple[str, ...]


class TFLiteModel:
    """A callable from a batch of one to the file's first output. Threads may share it."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise SettingError(f"threads must be at least 1. Received: {threads}")
        if not path.is_file():
            raise ModelError(f"{path}: no such model file.")
        self.threads = threads or all_cores()
        try:
            self._interpreter = Interpreter(
                model_content=path.read_bytes(), num_threads=self.threads
            )
            self._interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"{path} is not a .tflite file that LiteRT can run: {error}"
            ) from error
        self.input = self._interpreter.get_input_details()[0]
        self.output = self._interpreter.get_output_details()[0]
        self.input_shape = tuple(self.input["shape"].tolist())
        self._lock = threading.Lock()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with self._lock:
            self._interpreter.tensor(self.input["index"])()[...] = batch
            self._interpreter.invoke()
            output: np.ndarray = self._interpreter.get_tensor(self.output["index"])
        return output

    def delegation(self) -> Delegation:
        # LiteRT keeps the operators that it has delegated in its list and appends the partitions,
        # so a tensor's last producer is the one that runs.
        operators = self._interpreter._get_ops_details()
        producers = {tensor: operator for operator in operators for tensor in operator["outputs"]}
        running: dict[int, str] = {}
        needed = [output["index"] for output in self._interpreter.get_output_details()]
        while needed:
            operator = producers.get(needed.pop())
            if operator is not None and operator["index"] not in running:
                running[operator["index"]] = operator["op_name"]
                needed.extend(operator["inputs"])
        outside = tuple(name for _, name in sorted(running.items()) if name != "DELEGATE")
        return Delegation(len(running) - len(outside), outside)
