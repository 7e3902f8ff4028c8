import csv
import resource
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
from PIL import Image
from support import COMMAND, kerasseg_command

import kerasseg
from kerasseg.resizing import resize_image
from kerasseg.runtime import recording


@pytest.fixture
def model(finished_run):
    return finished_run[0] / "model_int8.tflite"


@pytest.fixture(scope="module")
def frames(lesions):
    return [resize_image(sample.image, (96, 128)) for sample in kerasseg.load_dataset(lesions)]


@pytest.fixture
def video(frames, tmp_path):
    writer = cv2.VideoWriter(tmp_path / "in.avi", cv2.VideoWriter.fourcc(*"FFV1"), 12.5, (128, 96))
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return tmp_path / "in.avi"


def read_video(path):
    capture = cv2.VideoCapture(path)
    pictures = []
    while (picture := capture.read()[1]) is not None:
        pictures.append(picture[..., ::-1])
    return pictures, capture.get(cv2.CAP_PROP_FPS)


def read_table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_file_loses_no_frame(model, video, frames, tmp_path):
    result = kerasseg.predict(model, video, out=tmp_path / "masks", areas=tmp_path / "areas.csv")
    assert (result.pictures, result.dropped, result.failures) == (40, 0, ())
    rows, segmenter = read_table(tmp_path / "areas.csv"), kerasseg.Segmenter(model)
    for index, (frame, row) in enumerate(zip(frames, rows, strict=True)):
        mask = segmenter(frame)
        np.testing.assert_array_equal(Image.open(tmp_path / f"masks/in_{index:06d}.png"), mask)
        assert (float(row["seconds"]), int(row["<b>lesion pixels"])) == (index / 12.5, mask.sum())
    with pytest.raises(kerasseg.SettingError, match="already exists"):
        kerasseg.predict(model, video, out=tmp_path / "masks")
    kerasseg.predict(model, video, out=tmp_path / "masks", frames=2, overwrite=True)
    assert len(list((tmp_path / "masks").iterdir())) == 2


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".webm"])
def test_an_overlay_video_keeps_the_frame_rate_and_colours(model, video, frames, tmp_path, suffix):
    kerasseg.predict(model, video, out=tmp_path / f"out{suffix}", frames=30)
    pictures, fps = read_video(tmp_path / f"out{suffix}")
    assert (len(pictures), fps) == (30, 12.5)
    inside = kerasseg.Segmenter(model)(frames[29]) > 0
    change = pictures[29].astype(float) - frames[29]
    assert np.abs(change[~inside].mean(0)).max() < 6
    assert change[inside].mean(0)[1] > 20


def test_the_input_video_is_never_replaced(model, video):
    with pytest.raises(kerasseg.SettingError, match="is the input video"):
        kerasseg.predict(model, video, out=video, overwrite=True)


def test_a_damaged_video_is_reported(model, video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "of the 40 frames" in kerasseg.predict(model, video, out=tmp_path / "a.mp4").failures[0]
    video.write_text("not a video")
    with pytest.raises(kerasseg.DataError, match="cannot be read as a video"):
        kerasseg.predict(model, video, out=tmp_path / "b.mp4")


def test_the_frames_after_a_damaged_one_are_kept(model, frames, tmp_path):
    with recording.recording(tmp_path / "in.avi", fps=1) as recorder:
        for second, frame in enumerate(frames):
            recorder.add(frame, second)
    parts = (tmp_path / "in.avi").read_bytes().split(b"\xff\xd8")
    parts[38] = bytes(len(parts[38]) - 10) + parts[38][-10:]
    (tmp_path / "in.avi").write_bytes(b"\xff\xd8".join(parts))
    result = kerasseg.predict(model, tmp_path / "in.avi", areas=tmp_path / "a.csv")
    assert [row["frame"] for row in read_table(tmp_path / "a.csv")[-3:]] == ["36", "38", "39"]
    assert "cannot be decoded" in result.failures[0]


def test_a_name_that_would_crash_opencv_is_refused(model, video, tmp_path):
    with pytest.raises(kerasseg.DataError, match="not valid UTF-8"):
        kerasseg.predict(model, video.rename(tmp_path / "caf\udce9.avi"), out=tmp_path)


def test_a_slow_encoder_does_not_fall_ever_further_behind(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_LONGEST_CATCHING_UP", -1)
    with recording.recording(tmp_path / "a.avi", fps=30) as recorder:
        for seconds in (0, 1, 2):
            recorder.add(frames[0], seconds)
    assert (recorder.count, recorder.missed) == (3, 58)


def test_a_live_source_drops_stale_frames_and_keeps_the_last(model, frames, tmp_path):
    result = kerasseg.predict(model, frames * 50, out=tmp_path, areas=tmp_path / "areas.csv")
    assert result.dropped == 2000 - result.pictures > 0
    assert read_table(tmp_path / "areas.csv")[-1]["frame"] == "1999"


def test_a_recording_keeps_real_time_and_survives_its_camera(model, frames, tmp_path):
    def camera():
        for frame in frames[:3]:
            yield frame
            time.sleep(0.2)
        raise OSError("unplugged")

    result = kerasseg.predict(model, camera(), out=tmp_path / "a.mp4", areas=tmp_path / "a.csv")
    pictures, fps = read_video(tmp_path / "a.mp4")
    seconds = float(read_table(tmp_path / "a.csv")[-1]["seconds"])
    assert result.failures == ("unplugged",)
    assert len(pictures) == pytest.approx(1 + seconds * fps, abs=0.6)
    assert len(pictures) > 12


def test_a_pi_camera_is_asked_for_rgb_and_closed(model, frames, tmp_path, monkeypatch):
    camera = MagicMock(capture_array=lambda: frames[0])
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda: camera))
    assert kerasseg.predict(model, "picamera", out=tmp_path, frames=1).pictures == 1
    (mask,) = tmp_path.iterdir()
    np.testing.assert_array_equal(Image.open(mask), kerasseg.Segmenter(model)(frames[0]))
    camera.create_video_configuration.assert_called_once_with({"format": "BGR888"})
    camera.__exit__.assert_called_once()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_the_live_view_is_on_loopback_and_a_stop_keeps_the_recording(model, video, tmp_path, stop):
    command = [COMMAND, "predict", model, video, "--live", "--port=0", "--out", tmp_path / "a.mp4"]
    heed = partial(signal.signal, stop, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        url = process.stderr.readline().split()[2]
        assert url.startswith("http://127.0.0.1:")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{url}stream", timeout=30) as stream:
            for _ in range(3):
                while stream.readline() not in (b"--frame\r\n", b""):
                    pass
            process.send_signal(stop)
        assert process.wait(30) == 0
    assert len(read_video(tmp_path / "a.mp4")[0]) >= 2


def test_a_nearly_full_disk_ends_the_video_while_it_can_still_play(
    model, video, tmp_path, monkeypatch
):
    free = iter([1e9] * 4 + [1e6])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=next(free)))
    assert "disk is full" in kerasseg.predict(model, video, out=tmp_path / "a.mp4").failures[0]
    assert len(read_video(tmp_path / "a.mp4")[0]) == 5


@pytest.mark.parametrize("out", ["a.mp4", "a.avi", "a.mkv", "."])
def test_a_write_that_fails_is_an_error_and_leaves_no_part(model, video, tmp_path, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    arguments = ("predict", model, video, "--overlay", "--out", tmp_path / "out" / out)
    done = kerasseg_command(*arguments, preexec_fn=limit)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert list((tmp_path / "out").iterdir()) == []
