import json
import resource
import signal
import subprocess
import sys

import pytest
from support import COMMAND, ROOT, TINY_RECIPE, kerasseg_command, succeed

import kerasseg


def test_a_run_killed_at_random_ends_as_an_unbroken_one(lesions, tmp_path):
    arguments = tmp_path, 3, TINY_RECIPE, "--data", lesions, "--set=epochs=60"
    printed = succeed(sys.executable, ROOT / "tools/kill_and_resume.py", *arguments)
    assert "differ by 0. The histories are equal: True" in printed
    assert not list(tmp_path.glob("broken/.*"))


def test_a_running_folder_is_locked_and_sigterm_says_how_to_go_on(lesions, tmp_path):
    start = [COMMAND, "fit", TINY_RECIPE, "--data", lesions, "--out", tmp_path, "--set=epochs=9999"]
    start += ["--stop-after=train"]
    with subprocess.Popen(start, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if line.startswith("Epoch 2/"))
            for call in ({"resume": True}, {"overwrite": True}):
                with pytest.raises(kerasseg.SettingError, match="Another run is using"):
                    kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path, **call)
        finally:
            process.send_signal(signal.SIGTERM)
        rest = process.stderr.read()
    assert f"kerasseg fit {tmp_path} --resume --stop-after train" in rest
    assert "Traceback" not in rest
    assert process.returncode == 130
    assert (tmp_path / "checkpoint.npz").exists()


def test_a_full_disk_is_one_message_and_the_run_goes_on_afterwards(lesions, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    arguments = "--data", lesions, "--set=size=16", "--set=epochs=9", "--stop-after=train"
    done = kerasseg_command("fit", TINY_RECIPE, *arguments, "--out", tmp_path, preexec_fn=no_room)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "File too large" in done.stderr.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "recipe.py",
        "run.json",
        "split.json",
    ]
    kerasseg.fit(tmp_path, resume=True, stop_after="train")
    assert len(json.loads((tmp_path / "history.json").read_text())["epochs"]) == 9


def test_a_model_that_predicts_nothing_is_a_failure(lesions, tmp_path):
    blind = TINY_RECIPE.read_text().replace(
        "    split =", "    logits = logits * 0 - 1\n    split ="
    )
    (tmp_path / "blind.py").write_text(blind)
    for resume in (False, True):
        with pytest.raises(kerasseg.ModelError, match="marks nothing"):
            kerasseg.fit(tmp_path / "blind.py", lesions, out=tmp_path / "run", resume=resume)
    assert not list(tmp_path.glob("run/*.tflite"))
