"""The committed recipes, on generated files."""

import numpy as np
import pytest
from PIL import Image
from support import ROOT, TINY_RECIPE

import kerasseg
from kerasseg.metadata import read_metadata
from kerasseg.runtime.tiling import tiled_logits
from kerasseg.workflows.recipe_file import RecipeFile

RECIPES = ROOT / "recipes"


def build(name, data, **settings):
    file = RecipeFile.load(RECIPES / f"{name}.py")
    return file.build(data, file.arguments(settings))


@pytest.fixture(scope="module")
def qata(lesions, tmp_path_factory):
    """Grey pairs in QaTa-COV19's official layout, with three images of each patient."""
    root = tmp_path_factory.mktemp("download") / "QaTa-COV19-v2"
    for index, sample in enumerate(kerasseg.load_dataset(lesions)):
        name = f"sub-S{index // 3:05d}_ses-E{index}_cr.png" if index % 9 else f"covid_{index}.png"
        folder = root / ("Train Set" if index < 33 else "Test Set")
        pair = {
            f"Images/{name}": sample.image[..., 0],
            f"Ground-truths/mask_{name}": sample.mask * 255,
        }
        for path, array in pair.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).resize((224, 224), Image.Resampling.NEAREST).save(folder / path)
    return root


@pytest.mark.parametrize(
    ("recipe", "model", "parameters"),
    [
        ("biunet_monuseg", "unet", 14_751_873),
        ("biunet_qata_cov19", "attention_unet", 34_878_573),
        ("bisenet_kvasir", "unet", 7_812_641),
        ("bisenet_kvasir", "hardnet", 3_808_929),
    ],
)
def test_a_baseline_is_one_setting_away(recipe, model, parameters, lesions):
    built = build(recipe, kerasseg.load_dataset(lesions), model=model)
    assert kerasseg.count(built.model).parameters == parameters


@pytest.mark.parametrize(
    ("recipe", "switch"), [("biunet_monuseg", "pixel_merge"), ("bisenet_kvasir", "spatial_path")]
)
def test_a_switch_that_a_baseline_lacks_is_refused(recipe, switch, lesions):
    with pytest.raises(kerasseg.SettingError, match="none of its switches"):
        build(recipe, kerasseg.load_dataset(lesions), model="unet", **{switch: "false"})


def test_qata_keeps_patients_whole_unless_validation_is_listed(qata, tmp_path):
    data = kerasseg.load_dataset(qata)
    recipe = build("biunet_qata_cov19", data, width=0.125)
    train, val = ({s.name[:10] for s in part} for part in (recipe.split.train, recipe.split.val))
    assert (recipe.batch_size, len(recipe.split.test), train & val) == (24, 7, set())
    (tmp_path / "val.txt").write_bytes(b"\xef\xbb\xbfmask_covid_0.png\r\n\r\ncovid_9 \r\n")
    recipe = build("biunet_qata_cov19", data, width=0.125, val_names=str(tmp_path / "val.txt"))
    assert recipe.split.names()["val"] == ["covid_0", "covid_9"]


@pytest.mark.full
def test_qata_runs_to_a_report_in_the_papers_protocol(qata, tmp_path):
    settings = {"width": 0.125, "size": 64, "epochs": 10, "batch_size": 4, "learning_rate": 3e-3}
    run = kerasseg.fit(RECIPES / "biunet_qata_cov19.py", qata, out=tmp_path, settings=settings)
    scores = run.read("scores")["models"]
    assert scores["int8"]["dice"] == pytest.approx(scores["keras"]["dice"], abs=0.01)
    assert scores["int8"]["dice"] > 0.5
    assert "as in the BiUNet paper" in run.report.read_text()


def test_a_model_trained_on_crops_is_chosen_scored_and_run_in_tiles(lesions, tmp_path):
    run = kerasseg.fit(
        TINY_RECIPE, lesions, out=tmp_path / "run", settings={"crops": 8, "epochs": 4}
    )
    assert {read_metadata(path).tile_overlap for path in run.models().values()} == {4}
    best = max(epoch["val_dice"] for epoch in run.read("history")["epochs"])
    assert kerasseg.evaluate(run.model, lesions, split="val").dice == pytest.approx(best, abs=1e-3)
    assert run.read("scores")["models"]["int8"]["dice"] > 0.9
    image = kerasseg.load_dataset(lesions)[0].image
    assert kerasseg.Segmenter(run.models()["int8"]).logits(image).shape[:2] == image.shape[:2]


def test_the_nuclei_recipe_costs_less_for_a_slide_than_biunet(lesions):
    recipe = build("nuclei_monuseg", kerasseg.load_dataset(lesions), encoder_weights=None)
    slide, tile = np.zeros((1000, 1000, 3), np.float32), recipe.model.input_shape[1:3]
    tiles = len(list(tiled_logits(np.copy, slide, tile, recipe.metadata().tile_overlap)))
    assert tiles * kerasseg.count(recipe.model).macs < 27.6e9
