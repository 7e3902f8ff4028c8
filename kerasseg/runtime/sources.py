"""Frames from a video file, a camera or a Python iterable."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kerasseg.errors import DataError, SettingError
from kerasseg.progress import native_logs_hidden

VIDEO_SUFFIXES = frozenset(
    {".avi", ".h264", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
)
PI_CAMERA = "picamera"
_USUAL_FPS = 30.0
_CAMERA_TRIES, _FILE_TRIES = 3, 250

Source = str | os.PathLike[str] | int | Iterable[np.ndarray]


@dataclass(frozen=True)
class Frame:
    """uint8 (H, W, 3) RGB, with its place in the source and its time from the first frame."""

    index: int
    seconds: float
    pixels: np.ndarray


@dataclass(frozen=True)
class Stream:
    """`live` frames come at their own pace. `listed` is how many a file's header promises.

    None among the pictures is one that cannot be decoded.
    """

    name: str
    pictures: Iterable[np.ndarray | None]
    fps: float = _USUAL_FPS
    live: bool = True
    listed: int = 0

    def frames(self) -> Iterator[Frame]:
        start = None
        for index, pixels in enumerate(self.pictures):
            now = time.monotonic()
            start = start or now
            if pixels is not None:
                yield Frame(index, now - start if self.live else index / self.fps, pixels)


def opencv_name(path: Path) -> str:
    """Name a file so that OpenCV neither takes it for an address nor crashes on its bytes."""
    name = str(path.resolve())
    if name.encode(errors="replace").decode() != name:
        raise DataError(f"The path {name!a} is not valid UTF-8. Rename it.")
    return name


def is_stream(source: Source) -> bool:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _is_camera(path) or (path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir())
    return True


@contextmanager
def open_stream(source: Source) -> Iterator[Stream]:
    if isinstance(source, np.ndarray):
        raise SettingError("The source is an array. Use kerasseg.Segmenter for single frames.")
    if not isinstance(source, str | os.PathLike | int):
        # A producer may fill the same array again.
        yield Stream("frame", map(np.array, source))
        return
    path = Path(source if isinstance(source, os.PathLike) else str(source))
    with _pi_camera() if str(path) == PI_CAMERA else _capture(path) as stream:
        yield stream


def _is_camera(path: Path) -> bool:
    named = str(path).isdecimal() or str(path) == PI_CAMERA
    return (named and not path.exists()) or str(path).startswith(("/dev/video", "/dev/v4l/"))


@contextmanager
def _capture(path: Path) -> Iterator[Stream]:
    live = _is_camera(path)
    if not (live or path.is_file()):
        raise DataError(f"{path}: no such video.")
    name = int(path.name) if live and str(path).isdecimal() else opencv_name(path)
    with native_logs_hidden():
        capture = cv2.VideoCapture(name, cv2.CAP_ANY if live else cv2.CAP_FFMPEG)
        first = capture.read()[1]
    try:
        if first is None and live:
            raise DataError(
                f"Camera {path} gives no picture. Check that it is plugged in and that no other "
                f"program has it. For a Raspberry Pi camera module, use the source {PI_CAMERA}."
            )
        if first is None:
            raise DataError(f"{path} cannot be read as a video.")

        def pictures() -> Iterator[np.ndarray | None]:
            # A failed read is the end only if those after it fail too.
            picture, failed = first, 0
            while failed < (_CAMERA_TRIES if live else _FILE_TRIES):
                if picture is None:
                    failed += 1
                else:
                    yield from [None] * failed
                    failed = 0
                    yield cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
                picture = capture.read()[1]
            if live:
                raise DataError(f"Camera {path} has stopped giving pictures.")

        fps, listed = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        stem = "frame" if live else path.stem
        yield Stream(stem, pictures(), fps if fps > 0 else _USUAL_FPS, live, int(max(listed, 0)))
    finally:
        capture.release()


@contextmanager
def _pi_camera() -> Iterator[Stream]:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise SettingError(
            "This needs picamera2. Run `sudo apt install python3-picamera2`, and make the virtual "
            "environment with --system-site-packages."
        ) from error
    try:
        camera = Picamera2()
    except (IndexError, RuntimeError) as error:
        raise DataError(
            f"No free camera module was found ({error}). Check it with: rpicam-hello --list-cameras"
        ) from error
    with camera:
        # libcamera names formats from the last byte, so its BGR888 is an array of R, G, B.
        camera.configure(camera.create_video_configuration({"format": "BGR888"}))
        camera.start()
        yield Stream("frame", (camera.capture_array() for _ in itertools.count()))
