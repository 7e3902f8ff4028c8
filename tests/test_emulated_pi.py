"""The base install for aarch64, on an emulated Cortex-A76."""

import json
import shutil

import numpy as np
import pytest
from support import SMALL, a76

import kerasseg
from kerasseg.data.masks import read_stored_mask

pytestmark = pytest.mark.full
FP16 = SMALL.with_name("edge_unet_small_kvasir_fp16.tflite")


@pytest.fixture(scope="module")
def two_pairs(lesions, tmp_path_factory):
    root = tmp_path_factory.mktemp("two_pairs")
    for folder in ("images", "masks"):
        (root / folder).mkdir()
        for path in sorted((lesions / folder).iterdir())[:2]:
            shutil.copy(path, root / folder)
    return root


@pytest.mark.parametrize("runtime", ["ai-edge-litert", "tflite-runtime"])
def test_its_masks_are_this_machines(runtime, two_pairs, tmp_path):
    arguments = (SMALL, two_pairs / "images", "--out", tmp_path, "--runtime", runtime)
    a76("kerasseg", runtime, "predict", *arguments)
    for sample in kerasseg.load_dataset(two_pairs):
        expected = kerasseg.Segmenter(SMALL)(sample.image)
        assert expected.mean() > 0.03
        assert (
            np.mean(expected == read_stored_mask(tmp_path / f"{sample.name}.png").values) >= 0.995
        )


def test_the_benchmark_compares_the_runtimes_and_names_the_remedy():
    options = ("--runtime=ai-edge-litert,tflite-runtime", "--seconds=0.001", "--threads=1")
    result = json.loads(a76("kerasseg", "tflite-runtime", "benchmark", SMALL, *options, "--json"))
    litert, older = result["timings"]
    assert result["device"].endswith("(aarch64)")
    assert (litert["runtime"].split()[0], litert["advice"]) == ("LiteRT", None)
    assert older["runtime"].startswith("tflite-runtime")
    assert "Use --runtime ai-edge-litert" in older["advice"]


def test_the_fp16_file_computes_in_float16_there(two_pairs):
    scores = json.loads(a76("kerasseg", "ai-edge-litert", "evaluate", FP16, two_pairs, "--json"))
    assert scores["arithmetic"] == "float16"
    assert scores["dice"] == pytest.approx(kerasseg.evaluate(FP16, two_pairs).dice, abs=0.005)
