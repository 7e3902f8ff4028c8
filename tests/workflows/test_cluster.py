"""Several devices and several workers, against one device at the same global batch."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice

import numpy as np
import pytest
from kill_and_resume import curves, weights
from support import COMMAND, TINY_RECIPE, succeed

pytestmark = pytest.mark.full
TOLERANCE = 1e-3


def command(lesions, out, backend, *others):
    # Each TensorFlow replica draws its own dropout. Two rates make a MultiOptimizer.
    settings = "--set=epochs=4", "--set=dropout=0", "--set=two_rates=true", "--precision=float32"
    start = COMMAND, "fit", TINY_RECIPE, "--data", lesions, "--out", out, "--backend", backend
    return [*start, *settings, "--stop-after=train", *others]


def assert_alike(ours, theirs):
    np.testing.assert_allclose(weights(ours), weights(theirs), atol=TOLERANCE)
    for name in ("loss", "val_loss"):
        expected = [epoch[name] for epoch in curves(theirs)]
        assert [epoch[name] for epoch in curves(ours)] == pytest.approx(expected, abs=TOLERANCE)


@pytest.fixture(scope="module")
def alone(lesions, tmp_path_factory):
    @cache
    def run(backend):
        succeed(*command(lesions, out := tmp_path_factory.mktemp(backend), backend))
        return out

    return run


@contextmanager
def two_workers(lesions, folder, *others):
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = "--workers=2", f"--coordinator=127.0.0.1:{free.getsockname()[1]}", *others
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = []
        for i in (0, 1):
            start = command(lesions, folder / str(i), "jax", *shared, f"--worker={i}")
            workers.append(stack.enter_context(subprocess.Popen(start, **pipes)))
            stack.callback(workers[i].kill)
        yield workers


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_two_devices(backend, alone, lesions, tmp_path):
    succeed(*command(lesions, tmp_path, backend, "--devices=2"))
    assert_alike(tmp_path, alone(backend))


def test_two_workers_of_which_only_the_chief_writes(alone, lesions, tmp_path):
    options = "--stop-after=report", "--max-dice-drop=1", "--json"
    with two_workers(lesions, tmp_path, *options) as workers:
        (chief, said), (other, _) = (worker.communicate(timeout=300) for worker in workers)
    assert [worker.returncode for worker in workers] == [0, 0], said
    assert ("report" in json.loads(chief), other) == (True, "")
    assert not (tmp_path / "1").exists()
    assert_alike(tmp_path / "0", alone("jax"))


def test_the_chief_names_a_lost_worker_and_says_how_to_go_on(lesions, tmp_path):
    with two_workers(lesions, tmp_path, "--set=epochs=9999") as (chief, other):
        next(line for line in chief.stderr if line.startswith("Epoch 2/"))
        other.kill()
        advice, error = islice((x for x in chief.stderr if not x.startswith("Epoch")), 2)
    assert advice.startswith("Stopped. To go on, with the same device options")
    assert error.startswith("Error: Another worker stopped answering")
