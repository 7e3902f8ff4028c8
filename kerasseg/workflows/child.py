"""An object that lives in a process of its own, where it may log freely or abort."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

from kerasseg.errors import KerassegError, ModelError


class Child:
    """Inside a `with` block, `call` runs the methods of a copy of `worker` in a new process.

    The errors that a user can cause come back as they are. Any other end of the process is a
    ModelError that begins with `failure`.
    """

    def __init__(self, worker: object, failure: str, **environment: str) -> None:
        self._worker, self._failure, self._environment = worker, failure, environment

    def __enter__(self) -> "Child":
        self._log = tempfile.TemporaryFile()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={**os.environ, **self._environment, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._messages = [self._worker]
        return self

    def __exit__(self, *_: object) -> None:
        # On SIGTERM the child unwinds, and removes its drafts.
        self._process.terminate()
        with suppress(BrokenPipeError), self._log, self._process:
            pass

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            for message in (*self._messages, (method, arguments)):
                pickle.dump(message, self._process.stdin)
            self._messages = []
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError):
            status = self._process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace")
            said = log.rpartition("Traceback (most recent call last):\n")[2].splitlines()
            # The frames are indented. What follows them is the message, however it is set out.
            start = next((i for i, line in enumerate(said) if line[:1].strip()), 0)
            cause = " ".join(" ".join(said[start:]).split())
            cause = cause if len(cause) < 1500 else f"{cause[:500]} ... {cause[-1000:]}"
            raise ModelError(f"{self._failure} (status {status}): {cause}") from None
        if isinstance(result, Exception):
            raise result
        return result


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Whatever the worker prints goes to the log, not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    worker = pickle.load(sys.stdin.buffer)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = getattr(worker, method)(*arguments)
            except (KerassegError, OSError) as error:
                result = error
            pickle.dump(result, replies)
            replies.flush()
    # Unloading TensorFlow takes a second, and there is nothing left to save.
    os._exit(0)


if __name__ == "__main__":
    _serve()
