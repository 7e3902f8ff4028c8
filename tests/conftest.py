import os
import shutil
from pathlib import Path

import pytest
from generate_images import generate
from hypothesis import settings
from support import TINY_RECIPE, kerasseg_command

from kerasseg.workflows.backend import start_keras

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_configure():
    # No test may reach a publisher, whatever goes wrong.
    os.environ["KERASSEG_MIRROR"] = "file:///nowhere"
    start_keras()


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def lesions(tmp_path_factory):
    """A generated two-class data folder. Tests must not change it."""
    return generate(tmp_path_factory.mktemp("lesions"), count=40)


@pytest.fixture(scope="session")
def finished_run(lesions, tmp_path_factory):
    """The folder and the process of one whole `kerasseg fit`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    done = kerasseg_command(
        "fit", TINY_RECIPE, "--data", lesions, "--out", folder, "--set", "epochs=12",
        "--classes", "background,<b>lesion",
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.fixture
def run(finished_run, tmp_path):
    """A copy of the finished run."""
    return Path(shutil.copytree(finished_run[0], tmp_path / "run"))


@pytest.fixture(scope="session")
def real_data():
    if "KERASSEG_TEST_DATA" not in os.environ:
        pytest.skip("KERASSEG_TEST_DATA is not set")
    return Path(os.environ["KERASSEG_TEST_DATA"])
