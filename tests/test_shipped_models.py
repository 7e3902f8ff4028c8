"""The files in tflite/ are the ones that their results describe, and meet their budgets."""

import json

import pytest
from support import ROOT, a76

import kerasseg
from kerasseg.files import sha256
from kerasseg.runtime.interpreter import Delegation, TFLiteModel

FOLDER = ROOT / "tflite"
MOST_INSTRUCTIONS = {
    "bise_unet_kvasir": 130,
    "edge_unet_small_kvasir": 34,
    "edge_unet_large_kvasir": 130,
    "nuclei_monuseg": 60,
}
pytestmark = pytest.mark.parametrize("name", MOST_INSTRUCTIONS)


def results(name):
    return json.loads((FOLDER / "results" / name / "scores.json").read_text())


def test_the_results_and_the_card_belong_to_the_files(name):
    scores = results(name)
    for path in FOLDER.glob(f"{name}_*.tflite"):
        assert sha256(path) == scores["sha256"][path.stem.rpartition("_")[2]]
    assert f"{scores['models']['int8']['dice']:.4f}" in (FOLDER / f"{name}.md").read_text()


def test_all_but_the_input_runs_in_one_xnnpack_partition(name):
    assert TFLiteModel(FOLDER / f"{name}_int8.tflite").delegation() == Delegation(1, ("QUANTIZE",))


def test_the_test_dice_is_reproduced(name, real_data):
    data = real_data / ("monuseg" if "monuseg" in name else "kvasir-seg")
    scores = kerasseg.evaluate(FOLDER / f"{name}_int8.tflite", data, split="test")
    assert scores.dice == pytest.approx(results(name)["models"]["int8"]["dice"], abs=0.001)


@pytest.mark.full
def test_the_cost_on_a_cortex_a76(name):
    count = a76("count", "ai-edge-litert", FOLDER / f"{name}_int8.tflite")
    assert 1 < float(count) <= MOST_INSTRUCTIONS[name]
