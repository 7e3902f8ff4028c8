import json
import re

import pytest
from support import ROOT, SMALL, TINY_RECIPE, kerasseg_command


def test_fit_prints_progress_without_noise_and_ends_with_the_report(finished_run):
    folder, done = finished_run
    assert done.stdout.splitlines()[-1] == str(folder / "report.html")
    ours = ("40 images", "Training", "Epoch", "Exporting", "Validation", "Scoring", "Timing")
    assert [line for line in done.stderr.splitlines() if not line.startswith(ours)] == []
    assert re.search(r"Epoch 3/12 .* val Dice 0\.\d+ .* left\n", done.stderr)


def test_evaluate_prints_a_table_or_json(run, lesions):
    arguments = ("evaluate", run / "model_int8.tflite", lesions)
    scores = json.loads(kerasseg_command(*arguments, "--json").stdout)
    title, _, row = kerasseg_command(*arguments).stdout.splitlines()
    assert (title, row.split()[1]) == ("Accuracy on 6 test images", f"{scores['dice']:.4f}")


def test_benchmark_names_the_device_runtime_and_threads(run):
    arguments = ("benchmark", *run.glob("*[28].tflite"), "--threads", "1", "--seconds", "0.05")
    done = kerasseg_command(*arguments, "--json")
    result = json.loads(done.stdout)
    assert done.stderr == ""
    assert [timing["threads"] for timing in result["timings"]] == [1, 1]
    table = kerasseg_command(*arguments).stdout.splitlines()
    assert table[0] == f"On {result['device']}"
    assert re.search(r"LiteRT [\d.]+, 1 thread$", table[2])


def test_inspect_prints_a_table_or_json():
    assert (
        "uint8 (1, 176, 192, 3), scale 1, zero point 0" in kerasseg_command("inspect", SMALL).stdout
    )
    found = json.loads(kerasseg_command("inspect", SMALL, "--json").stdout)
    assert found["metadata"]["classes"] == ["background", "polyp"]
    assert (found["xnnpack_partitions"], found["outside_xnnpack"]) == (1, {"QUANTIZE": 1})


def test_predict_fails_when_an_image_does(run, lesions, tmp_path):
    model, out = run / "model_int8.tflite", tmp_path / "out"
    done = kerasseg_command("predict", model, lesions / "images", "--out", out)
    assert (done.returncode, len(list(out.iterdir()))) == (0, 40)
    (tmp_path / "empty.png").touch()
    done = kerasseg_command("predict", model, tmp_path / "empty.png", "--out", out)
    assert done.returncode == 1
    assert "empty.png cannot be read" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", TINY_RECIPE, "--data", "nowhere"], "nowhere: no such folder"),
        (["fit", TINY_RECIPE], "--data"),
        (
            ["fit", "nothing.py", "--data", "DATA"],
            "nothing.py is not a data folder or a recipe file",
        ),
        (["fit", TINY_RECIPE, "--data", "DATA", "--set", "epochs"], "KEY=VALUE"),
        (["fit", TINY_RECIPE, "--data", "DATA", "--set", "epoch=1"], "Did you mean 'epochs'?"),
        (["fit", TINY_RECIPE, "--data", "DATA", "--backend", "mxnet"], "tensorflow, jax, torch"),
        (["fit", TINY_RECIPE, "--resume"], "no run to resume"),
        (["fit", ROOT / "recipes/biunet_qata_cov19.py"], "Sign in there"),
        (["fit", "DATA", "--minutes", "0"], "above 0"),
        (["fit", "DATA", "--folds", "41"], "from 2 to 40"),
        (["fit", "DATA", "--workers", "2"], "--coordinator"),
        (["check", "DATA", "--patients", "("], "not a regular expression"),
        (["export", "."], "not a run folder"),
        (["evaluate", "model.tflite", "DATA"], "model.tflite: no such model file"),
        (["benchmark", TINY_RECIPE], "is not a model"),
        (["benchmark", SMALL, "--threads", "1,two"], "such as 1,2,4"),
        (["benchmark", SMALL, "--runtime", "tflite-runtime"], '".[tflite-runtime]"'),
        (["inspect", SMALL, "--runtime", "onnx"], "ai-edge-litert or tflite-runtime"),
        (
            ["predict", SMALL, "/dev/video99", "--out", "a.mp4"],
            "Camera /dev/video99 gives no picture",
        ),
        (["predict", SMALL, "picamera", "--out", "a.mp4"], "apt install python3-picamera2"),
        (["predict", SMALL, "DATA"], "--out, --areas or --live"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(arguments, cause, lesions, tmp_path):
    done = kerasseg_command(*[lesions if a == "DATA" else a for a in arguments], cwd=tmp_path)
    assert done.returncode == 1
    *progress, message = done.stderr.splitlines()
    assert all(line.startswith("40 images") for line in progress)
    assert message.startswith("Error: ")
    assert cause in message
    assert list(tmp_path.iterdir()) == []
