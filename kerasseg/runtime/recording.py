"""Write a video file."""

import errno
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from kerasseg.errors import SettingError
from kerasseg.files import written_whole
from kerasseg.progress import native_logs_hidden
from kerasseg.runtime.sources import opencv_name

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
# Room for the index, which a video needs at its end to play at all.
_RESERVE_BYTES = 20e6
_LONGEST_CATCHING_UP = 0.25


class Recorder:
    """Takes RGB pictures with their times, and repeats one for each that the source dropped.

    `missed` counts the repeats that there was no time to write.
    """

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.fps, self.count, self.missed = path, fps, 0, 0
        self._name = opencv_name(path)
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)

    def has_room(self) -> bool:
        return shutil.disk_usage(self.path.parent).free > _RESERVE_BYTES

    def add(self, picture: np.ndarray, seconds: float) -> None:
        if not self._writer.isOpened():
            self._open(picture.shape[1], picture.shape[0])
        # OpenCV would skip a picture of another size without a word.
        bgr = cv2.cvtColor(cv2.resize(picture, self._size), cv2.COLOR_RGB2BGR)
        due, deadline = round(seconds * self.fps) + 1, time.monotonic() + _LONGEST_CATCHING_UP
        while self.count + self.missed < due:
            self._writer.write(bgr)
            self.count += 1
            # An encoder that is slower than the camera would otherwise fall ever further behind.
            if time.monotonic() > deadline:
                self.missed = due - self.count

    def _open(self, width: int, height: int) -> None:
        # The codecs need even sides.
        self._size = (width + width % 2, height + height % 2)
        codec = cv2.VideoWriter.fourcc(*CODECS[self.path.suffix.lower()])
        self.path.touch()
        with native_logs_hidden():
            self._writer.open(self._name, cv2.CAP_FFMPEG, codec, self.fps, self._size)
        if not self._writer.isOpened():
            raise SettingError(
                f"A {self.path.suffix} video of {width}x{height} at {self.fps:g} FPS cannot be "
                "written. Try .avi, or a folder."
            )

    def close(self) -> None:
        self._writer.release()

    def is_whole(self) -> bool:
        """OpenCV does not report a failed write, so look for the last frame in the file."""
        with native_logs_hidden():
            capture = cv2.VideoCapture(self._name, cv2.CAP_FFMPEG)
            capture.set(cv2.CAP_PROP_POS_FRAMES, self.count - 1)
            return capture.grab()


@contextmanager
def recording(path: Path, fps: float) -> Iterator[Recorder]:
    """Yield a recorder whose video appears at `path`, whole, if the block succeeds."""
    with written_whole(path) as draft:
        recorder = Recorder(draft, fps)
        try:
            yield recorder
        finally:
            recorder.close()
        if not recorder.is_whole():
            raise OSError(
                errno.EIO, "The video was not written whole. Is the disk full?", str(path)
            )
