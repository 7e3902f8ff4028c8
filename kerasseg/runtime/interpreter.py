"""A `.tflite` file on LiteRT or on its predecessor, tflite-runtime."""

import threading
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kerasseg.cores import all_cores
from kerasseg.errors import ModelError, SettingError
from kerasseg.runtime.names import DEFAULT_RUNTIME, RUNTIMES

_FREE_SIDE = 256
_INSTALL = 'With Python 3.11, in the kerasseg folder, run: pip install ".[tflite-runtime]"'


@dataclass(frozen=True)
class Delegation:
    """How many XNNPACK partitions a graph has, and the operators that run outside them."""

    partitions: int
    outside: tuple[str, ...]


def interpreter_class(runtime: str) -> Any:
    if runtime not in RUNTIMES:
        raise SettingError(f"The runtime must be {' or '.join(RUNTIMES)}. Received: {runtime!r}")
    if runtime != DEFAULT_RUNTIME and not np.__version__.startswith("1."):
        raise SettingError(f"{runtime} needs NumPy 1. {_INSTALL}")
    try:
        return import_module(f"{runtime.replace('-', '_')}.interpreter").Interpreter
    except ImportError as error:
        remedy = "Reinstall kerasseg." if runtime == DEFAULT_RUNTIME else _INSTALL
        raise SettingError(f"{runtime} cannot be imported: {error}. {remedy}") from error


class TFLiteModel:
    """A callable from a batch of one to the file's first output. Threads may share it."""

    def __init__(
        self, path: Path, threads: int | None = None, runtime: str = DEFAULT_RUNTIME
    ) -> None:
        if threads is not None and threads < 1:
            raise SettingError(f"threads must be at least 1. Received: {threads}")
        if not path.is_file():
            raise ModelError(f"{path}: no such model file.")
        self.path, self.threads, self.runtime = path, threads or all_cores(), runtime
        build = interpreter_class(runtime)
        try:
            self._interpreter = build(model_content=path.read_bytes(), num_threads=self.threads)
            self._has_free_sides = self._fix_free_sides()
            self._interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"{path} is cut short, or is not a .tflite file that {RUNTIMES[runtime]} can run: "
                f"{' '.join(str(error).split())}"
            ) from error
        self.inputs = self._interpreter.get_input_details()
        self.outputs = self._interpreter.get_output_details()
        self.input, self.output = self.inputs[0], self.outputs[0]
        self.input_shape = tuple(self.input["shape"].tolist())
        self.invoke = self._interpreter.invoke
        self._lock = threading.Lock()

    def _fix_free_sides(self) -> bool:
        """Size the sides that a foreign file leaves open, which would otherwise be 1."""
        free = [x for x in self._interpreter.get_input_details() if -1 in x["shape_signature"][1:]]
        for tensor in free:
            sides = [_FREE_SIDE if side < 0 else side for side in tensor["shape_signature"][1:]]
            self._interpreter.resize_tensor_input(tensor["index"], [tensor["shape"][0], *sides])
        return bool(free)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with self._lock:
            self._interpreter.tensor(self.input["index"])()[...] = batch
            self.invoke()
            output: np.ndarray = self._interpreter.get_tensor(self.output["index"])
        return output

    def describe_runtime(self) -> str:
        return f"{RUNTIMES[self.runtime]} {version(self.runtime)}"

    def run_on_noise(self) -> np.ndarray:
        """Fill every input, whatever its type, and return the first output."""
        rng = np.random.default_rng(0)
        with self._lock:
            for tensor in self.inputs:
                # Wider integers are usually indices, for which only zero is safe.
                is_index = np.dtype(tensor["dtype"]).kind != "f" and tensor["dtype"]().nbytes > 1
                values = rng.integers(0, 1 if is_index else 128, tensor["shape"])
                self._interpreter.set_tensor(tensor["index"], values.astype(tensor["dtype"]))
            self.invoke()
            return np.asarray(self._interpreter.get_tensor(self.output["index"]))

    def operators(self) -> list[tuple[str, list[dict[str, Any]], dict[str, Any]]]:
        """List the file's operators, each with the details of its inputs and first output."""
        tensors = {tensor["index"]: tensor for tensor in self._interpreter.get_tensor_details()}
        return [
            (op["op_name"], [tensors.get(i, {}) for i in op["inputs"]], tensors[op["outputs"][0]])
            for op in self._interpreter._get_ops_details()
            if op["op_name"] != "DELEGATE" and len(op["outputs"])
        ]

    def arithmetic(self) -> str:
        """Name what this CPU really computes the convolutions in, such as int8 or float16."""
        kinds = {
            np.dtype(output["dtype"]).name
            for name, _, output in self.operators()
            if "CONV" in name or name == "FULLY_CONNECTED"
        }
        if kinds - {"float32"}:
            return " and ".join(sorted(kinds, reverse=True))
        # No interface says whether XNNPACK took up a file's request for half precision, but
        # results that were computed in it have no further digits.
        try:
            values = np.unique(self.run_on_noise())
        except RuntimeError:
            return "unknown"
        with np.errstate(over="ignore"):
            short = np.array_equal(values, values.astype(np.float16))
        return "float16" if short and np.any(values != values.round()) else "float32"

    def advice(self) -> str | None:
        """Say what a reader of this file's timings must know, if anything."""
        if self._has_free_sides:
            return f"{self.path} has no fixed input size, so it runs at {self.input_shape}."
        if self.runtime != DEFAULT_RUNTIME and "CONV_2D" in self.delegation().outside:
            return (
                f"{self.runtime} does not give int8 operators to XNNPACK, which can make this "
                f"file slower than FP32. Use --runtime {DEFAULT_RUNTIME}."
            )
        return None

    def delegation(self) -> Delegation:
        # LiteRT keeps the operators that it has delegated in its list and appends the partitions,
        # so a tensor's last producer is the one that runs.
        operators = self._interpreter._get_ops_details()
        producers = {tensor: operator for operator in operators for tensor in operator["outputs"]}
        running: dict[int, str] = {}
        needed = [output["index"] for output in self.outputs]
        while needed:
            operator = producers.get(needed.pop())
            if operator is not None and operator["index"] not in running:
                running[operator["index"]] = operator["op_name"]
                needed.extend(operator["inputs"])
        outside = tuple(name for _, name in sorted(running.items()) if name != "DELEGATE")
        return Delegation(len(running) - len(outside), outside)
