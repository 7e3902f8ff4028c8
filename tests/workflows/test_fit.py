import json
import shutil

import pytest
from generate_images import generate
from support import ROOT, TINY_RECIPE, kerasseg_command

import kerasseg
from kerasseg.training import pace
from kerasseg.workflows.recipe_file import RecipeFile


def read(run, name):
    return json.loads((run / f"{name}.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_run_folder_holds_the_whole_job(run):
    assert sorted(contents(run)) == [
        "benchmark.json", "export.json", "history.json", "model.keras", "model_fp16.tflite",
        "model_fp32.tflite", "model_int8.tflite", "recipe.py", "report.csv", "report.html",
        "report.json", "report.md", "report.tex", "run.json", "samples.json", "scores.json",
        "split.json",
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
        assert f">{scores['dice']:.4f} <small>" in page
    assert page.count("data:image/jpeg") >= 12
    assert "&lt;b&gt;lesion" in page
    assert "<b>" not in page


def test_a_finished_run_is_not_overwritten_unasked(run, lesions):
    before = contents(run)
    with pytest.raises(kerasseg.SettingError, match="already holds a run"):
        kerasseg.fit(TINY_RECIPE, lesions, out=run)
    kerasseg.fit(TINY_RECIPE, out=run, resume=True)
    (run / "model.keras").rename(run.parent / "moved.keras")
    with pytest.raises(kerasseg.SettingError, match="already holds a run"):
        kerasseg.fit(TINY_RECIPE, lesions, out=run)
    (run.parent / "moved.keras").rename(run / "model.keras")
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
        ({"patients": r"\d$"}, "--patients was None"),
        ({"data": data}, "not those that it started with"),
        ({"recipe": tmp_path / "edited.py"}, "recipe file has changed"),
    ]:
        with pytest.raises(kerasseg.SettingError, match=cause):
            kerasseg.fit(**{"recipe": TINY_RECIPE, **arguments}, out=run, resume=True)


def test_folds_test_each_patient_once_and_are_reported_together(lesions, tmp_path):
    options = {"folds": 2, "patients": r"case_(\d\d)", "settings": {"epochs": 10}}
    with pytest.raises(kerasseg.DataError, match="too few"):
        kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path, **{**options, "patients": "_0[01]|_0"})
    options["patients"] = r"\d$"
    run = kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path, max_dice_drop=0.05, **options)
    tests = [read(tmp_path / f"fold_{fold}", "split")["test"] for fold in (1, 2)]
    assert len({*tests[0], *tests[1]}) == 40
    assert not {name[-1] for name in tests[0]} & {name[-1] for name in tests[1]}
    assert "Over 2 folds" in run.report.read_text()
    assert "resamples of patients" in run.report.read_text()
    before = run.report.read_text()
    assert kerasseg.fit(tmp_path, resume=True).report.read_text() == before
    assert kerasseg.report(tmp_path).read_text() == before
    options |= {"folds": 3, "settings": {"epochs": 6}, "stop_after": "train"}
    kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path, overwrite=True, **options)
    assert not [*tmp_path.rglob("report.*"), *tmp_path.rglob("*.tflite")]


def test_resuming_with_a_tighter_budget_exports_again(run):
    kerasseg.fit(run, resume=True, max_dice_drop=0.004, stop_after="export")
    assert read(run, "export")["budget"]["max_dice_drop"] == 0.004
    assert not (run / "report.html").exists()


def test_an_error_in_a_users_augmentation_names_its_line(lesions, tmp_path):
    source = TINY_RECIPE.read_text().replace(
        "kerasseg.Augmentation(flips=flips)", "lambda image, mask, strength=2: strength / 0"
    )
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(kerasseg.SettingError, match=r"bad\.py, line \d+: ZeroDivisionError"):
        kerasseg.fit(tmp_path / "bad.py", lesions, out=tmp_path / "run")


@pytest.mark.full
def test_a_folder_alone_gets_a_recipe_whose_steps_fit_the_minutes(lesions, tmp_path, monkeypatch):
    def slower(*arguments, measure=pace.measure_pace):
        """Measure, but report a step of an hour, so that this machine's speed plays no part."""
        assert min(vars(measure(*arguments)).values()) > 0
        return pace.Pace(start=0, step=3600, epoch=0)

    monkeypatch.setattr(pace, "measure_pace", slower)
    monkeypatch.chdir(tmp_path)
    small = {"height": 32, "width": 48, "encoder_weights": None}
    run = kerasseg.fit(lesions, minutes=53 * 60, settings=small, stop_after="train")
    assert (run.path.name, len(run.read("history")["epochs"])) == (lesions.name, 2)
    written = RecipeFile.load(run.recipe).arguments({})
    assert written.items() >= {**small, "steps": 50}.items()
    assert {name: str(value) for name, value in written.items()} == run.read("run")["arguments"]


@pytest.mark.parametrize("precision", ["bfloat16", pytest.param("float16", marks=pytest.mark.full)])
def test_mixed_precision_exports_as_float32(precision, lesions, tmp_path):
    options = {"precision": precision, "settings": {"epochs": 12}, "stop_after": "export"}
    exported = kerasseg.fit(TINY_RECIPE, lesions, out=tmp_path, **options).read("export")
    assert exported["fp32"]["check"]["largest_error"] < 1e-4
    assert exported["int8"]["val_dice"] > 0.85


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
