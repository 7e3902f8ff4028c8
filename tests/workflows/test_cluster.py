"""Several devices and several workers, against one device at the same global batch."""

import socket
import subprocess
from contextlib import ExitStack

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


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_two_devices(backend, lesions, tmp_path):
    succeed(*command(lesions, tmp_path / "one", backend))
    succeed(*command(lesions, tmp_path / "two", backend, "--devices=2"))
    assert_alike(tmp_path / "two", tmp_path / "one")


def test_two_workers_of_which_only_the_chief_writes(lesions, tmp_path):
    succeed(*command(lesions, tmp_path / "one", "jax"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = "--workers=2", f"--coordinator=127.0.0.1:{free.getsockname()[1]}"
    shared += "--stop-after=report", "--max-dice-drop=1"
    with ExitStack() as stack:
        workers = [
            subprocess.Popen(command(lesions, tmp_path / str(i), "jax", *shared, f"--worker={i}"))
            for i in (0, 1)
        ]
        for worker in workers:
            stack.callback(worker.kill)
        assert [worker.wait(300) for worker in workers] == [0, 0]
    assert (tmp_path / "0/report.html").exists()
    assert not (tmp_path / "1").exists()
    assert_alike(tmp_path / "0", tmp_path / "one")
