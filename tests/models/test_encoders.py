import sys

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file
from support import execute

import kerasseg
from kerasseg.models.encoders import ENCODERS, encode
from kerasseg.models.pretrained import load_encoder_weights


@pytest.mark.full
@pytest.mark.every_backend
@pytest.mark.parametrize("name", ENCODERS)
def test_features_match_timms(name, tmp_path):
    # timm runs in a process of its own, because torch and TensorFlow can clash in one.
    code = """
import sys, numpy, timm, torch
model = timm.create_model(sys.argv[1], pretrained=True).eval()
images = torch.randn(2, 3, 64, 96, generator=torch.manual_seed(0))
with torch.no_grad():
    maps = [model.bn1(model.conv_stem(images))]
    for stage in model.blocks[:-1]:
        maps.append(stage(maps[-1]))
numpy.savez(sys.argv[2], **{str(64 // x.shape[2]): x.permute(0, 2, 3, 1) for x in [images, *maps]})
"""
    done = execute(
        sys.executable, "-c", code, f"hf-hub:{ENCODERS[name].repository}", tmp_path / "timm"
    )
    assert done.returncode == 0, done.stderr
    expected = np.load(tmp_path / "timm.npz")
    images = keras.Input((64, 96, 3))
    model = keras.Model(images, {str(stride): x for stride, x in encode(images, name).items()})
    load_encoder_weights(model, name, "imagenet")
    features = model.predict_on_batch(expected["1"])
    for stride in ("2", "4", "8", "16", "32"):
        scale = np.abs(expected[stride]).max()
        np.testing.assert_allclose(features[stride], expected[stride], atol=1e-4 * scale)


def test_without_a_network_the_error_says_how_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    done = execute(sys.executable, "-c", "import kerasseg; kerasseg.models.EdgeUNet()")
    assert done.returncode == 1
    assert "pass its path as encoder_weights" in done.stderr.splitlines()[-1]


def test_a_local_file_fills_the_encoder(tmp_path):
    kernel = np.arange(32 * 27, dtype="float32").reshape(32, 3, 3, 3)
    save_file({"conv_stem.weight": kernel}, tmp_path / "stem.safetensors")
    images = keras.Input((32, 32, 3))
    whole = keras.Model(images, encode(images, "mobilenetv2")[32])
    with pytest.raises(kerasseg.ModelError, match="no weights that fit encoder_bn1"):
        load_encoder_weights(whole, "mobilenetv2", tmp_path / "stem.safetensors")
    stem = whole.get_layer("encoder_conv_stem")
    np.testing.assert_array_equal(stem.get_weights()[0][1, 2, 0], kernel[:, 0, 1, 2])


def test_a_missing_file_or_unknown_encoder_is_named(tmp_path):
    with pytest.raises(kerasseg.ModelError, match=r"absent\.safetensors cannot be read"):
        kerasseg.models.EdgeUNet((32, 32, 3), encoder_weights=tmp_path / "absent.safetensors")
    with pytest.raises(kerasseg.SettingError, match="mobilenetv2, mobilenetv4"):
        kerasseg.models.EdgeUNet((32, 32, 3), encoder="resnet")
