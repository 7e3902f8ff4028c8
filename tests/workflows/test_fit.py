import json
import shutil
import signal
import subprocess

import pytest
from generate_images import generate
from support import COMMAND, ROOT, TINY_RECIPE, kerasseg_command

import kerasseg


def read(run, name):
    return json.loads((run / f"{name}.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_run_folder_holds_the_whole_job(run):
    assert sorted(contents(run)) == [
        "benchmark.json", "export.json", "history.json", "model.keras", "model_fp16.tflite",
        "model_fp32.tflite", "model_int8.tflite", "recipe.py", "report.html", "run.json",
        "samples.json", "scores.json", "split.json",
    ]  # fmt: skip
    assert (run / "recipe.py").read_text() == TINY_RECIPE.read_text()
    assert read(run, "run")["arguments"]["epochs"] == "12"
    assert {"kerasseg", "keras", "tensorflow"} <= read(run, "run")["versions"].keys()
    scores = read(run, "scores")["models"]
    assert [image["name"] for image in scores["int8"]["images"]] == read(run, "split")["test"]
    assert scores["keras"]["dice"] > 0.85
    assert scores["fp32"]["dice"] == pytest.approx(scores["keras"]["dice"], abs=1e-4)
    assert scores["int8"]["dice"] == pytest.approx(scores["keras"]["dice"], abs=0.01)


def test_the_report_shows_the_four_models_and_keeps_names_as_text(run):
    page = (run / "report.html").read_text()
    for scores in read(run, "scores")["models"].values():
        assert f"<td>{scores['dice']:.4f}</td>" in page
    assert page.count("data:image/jpeg") == 25
    assert "&lt;b&gt;lesion" in page
    assert "<b>" not in page


def test_a_finished_run_is_not_overwritten_unasked(run, lesions):
    before = contents(run)
    with pytest.raises(kerasseg.SettingError, match="already holds a run"):
        kerasseg.fit(TINY_RECIPE, lesions, out=run)
    kerasseg.fit(TINY_RECIPE, out=run, resume=True)
    with pytest.raises(kerasseg.SettingError, match="no setting"):
        kerasseg.fit(TINY_RECIPE, lesions, out=run, overwrite=True, settings={"typo": 1})
    with pytest.raises(kerasseg.SettingError, match="would replace it"):
        kerasseg.fit(
            ROOT / "recipes/edge_unet_kvasir.py",
            lesions,
            out=run,
            overwrite=True,
            settings={"start_from": run / "model.keras"},
        )
    assert contents(run) == before


def test_overwriting_leaves_nothing_of_the_old_run_and_all_of_the_users(run, lesions):
    (run / "notes.txt").write_text("mine")
    kerasseg.fit(TINY_RECIPE, lesions, out=run, overwrite=True, stop_after="train")
    assert sorted(contents(run)) == [
        "history.json", "model.keras", "notes.txt", "recipe.py", "run.json", "split.json"
    ]  # fmt: skip


def test_a_users_file_is_not_replaced(lesions, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(kerasseg.SettingError, match=r"would replace .*model\.keras"):
        kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path)


def test_resuming_names_what_has_changed(run, lesions, tmp_path):
    data = shutil.copytree(lesions, tmp_path / "data")
    (data / "images/case_003.jpg").unlink()
    (tmp_path / "edited.py").write_text(TINY_RECIPE.read_text() + "# edited\n")
    for arguments, cause in [
        ({"settings": {"epochs": 3}}, "epochs was 12 and is now 3"),
        ({"seed": 1}, "--seed was 0 and is now 1"),
        ({"data": data}, "not those that it started with"),
        ({"recipe": tmp_path / "edited.py"}, r"edited\.py has changed"),
    ]:
        with pytest.raises(kerasseg.SettingError, match=cause):
            kerasseg.fit(**{"recipe": TINY_RECIPE, **arguments}, out=run, resume=True)


def test_a_killed_run_resumes(lesions, tmp_path):
    arguments = ["fit", TINY_RECIPE, "--out", tmp_path, "--stop-after", "train"]
    start = [COMMAND, *arguments, "--data", lesions, "--set", "epochs=40"]
    with subprocess.Popen(start, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 2/"))
        process.send_signal(signal.SIGKILL)
    done = kerasseg_command(*arguments, "--resume")
    assert "Resuming after epoch" in done.stderr
    assert "Epoch 2/" not in done.stderr
    assert len(read(tmp_path, "history")["epochs"]) == 40


@pytest.mark.full
@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_whole_job_on_another_backend_with_three_classes(backend, tmp_path):
    data = generate(tmp_path / "data", count=40, classes=3)
    done = kerasseg_command(
        "fit", TINY_RECIPE, "--data", data, "--backend", backend, "--set", "epochs=20", "--json",
        cwd=tmp_path,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert "WARNING" not in done.stderr
    results = json.loads(done.stdout)
    assert results["benchmark"]["timings"][0]["runtime"].endswith(backend)
    scores = results["scores"]["models"]
    assert scores["int8"]["dice"] > 0.7
    assert scores["fp32"]["dice"] == pytest.approx(scores["keras"]["dice"], abs=1e-4)


def test_a_size_that_the_network_cannot_take_is_refused_before_training(lesions, tmp_path):
    with pytest.raises(kerasseg.SettingError, match="multiples of 32, such as 96 or 128"):
        kerasseg.fit(
            ROOT / "recipes/bisenet_kvasir.py", lesions, out=tmp_path, settings={"size": 100}
        )
    assert not contents(tmp_path)
