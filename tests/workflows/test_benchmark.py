import json

import keras
import pytest
import tensorflow as tf
from support import SMALL, kerasseg_command

import kerasseg
from kerasseg.conversion.convert import Converter


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """Someone else's file: two inputs, one of them indices, and no image."""

    @tf.function(input_signature=[tf.TensorSpec((1, 5), tf.int32), tf.TensorSpec((3, 4))])
    def model(indices, table):
        return tf.gather(table, indices)

    path = tmp_path_factory.mktemp("foreign") / "lookup.tflite"
    converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function()])
    path.write_bytes(converter.convert())
    return path


def test_a_thread_sweep_over_our_file_and_a_foreign_one(foreign):
    timings = kerasseg.benchmark([SMALL, foreign], threads=[1, 2], seconds=0.02).timings
    assert [(t.threads, t.arithmetic, t.frame_ms is None) for t in timings] == [
        (threads, *rest) for threads in (1, 2) for rest in (("int8", False), ("float32", True))
    ]
    assert all(0 < t.median_ms <= t.p90_ms <= t.p99_ms and t.load_ms > 0 for t in timings)
    # This process holds TensorFlow, and several times as much.
    assert timings[1].peak_mb < timings[0].peak_mb < 150


def test_a_foreign_file_is_inspected_but_not_run_on_frames(foreign):
    found = kerasseg.inspect(foreign)
    assert (found.metadata, found.outside_xnnpack, len(found.inputs)) == (None, {"GATHER": 1}, 2)
    with pytest.raises(kerasseg.ModelError, match="no kerasseg metadata"):
        kerasseg.Segmenter(foreign)


@pytest.mark.parametrize("verb", [kerasseg.benchmark, kerasseg.inspect, kerasseg.Segmenter])
@pytest.mark.parametrize("share", [0, 0.001, 0.5])
def test_a_truncated_file_is_named(verb, share, tmp_path):
    (tmp_path / "cut.tflite").write_bytes(SMALL.read_bytes()[: int(share * SMALL.stat().st_size)])
    with pytest.raises(kerasseg.ModelError, match=r"cut\.tflite is cut short"):
        verb(tmp_path / "cut.tflite")


def test_a_files_macs_are_those_of_its_keras_model(tmp_path):
    images = keras.Input((14, 28, 3))
    x = kerasseg.layers.PixelExpand(8)(kerasseg.layers.DSConv(6, strides=2)(images))
    model = keras.Model(images, kerasseg.layers.BiLevelRoutingAttention(2)(x))
    (tmp_path / "model.tflite").write_bytes(Converter(model).fp32())
    assert kerasseg.inspect(tmp_path / "model.tflite").macs == kerasseg.count(model).macs


def test_a_devices_benchmark_goes_into_the_report_and_stays(run, tmp_path):
    files = (run / "model_fp32.tflite", run / "model_int8.tflite")
    done = kerasseg_command("benchmark", *files, "--seconds=0.02", "--sustained=0.1", "--json")
    result = json.loads(done.stdout)
    assert result["timings"][0]["sustained"][-1]["seconds"] >= 0.1
    result["device"] = "<i>board"
    result["timings"][0]["median_ms"], result["timings"][1]["median_ms"] = 9.0, 4.0
    (tmp_path / "pi5.json").write_text(json.dumps(result), "utf-16")
    kerasseg.report(run, benchmark=tmp_path / "pi5.json")
    page = kerasseg.report(run).read_text()
    assert "On &lt;i&gt;board" in page
    assert "| int8 | 2.25 | 4.00 |" in (run / "report.md").read_text()

    for timing in result["timings"]:
        timing["sha256"] = "another model"
    for text, cause in {
        json.dumps(result): "times none of",
        "Model  p50": "is not the output",
    }.items():
        (tmp_path / "pi5.json").write_text(text)
        with pytest.raises(kerasseg.SettingError, match=cause):
            kerasseg.report(run, benchmark=tmp_path / "pi5.json")


def test_sides_that_a_file_leaves_open_are_not_timed_at_one_pixel(tmp_path):
    spec = tf.TensorSpec((None, None, None, 3))
    model = tf.function(lambda x: tf.nn.conv2d(x, tf.ones((1, 1, 3, 2)), 1, "SAME"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([model.get_concrete_function(spec)])
    (tmp_path / "open.tflite").write_bytes(converter.convert())
    assert kerasseg.inspect(tmp_path / "open.tflite").macs == 256 * 256 * 6
    (timing,) = kerasseg.benchmark(tmp_path / "open.tflite", seconds=0.01).timings
    assert "runs at (1, 256, 256, 3)" in timing.advice
