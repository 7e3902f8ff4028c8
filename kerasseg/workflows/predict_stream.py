"""`predict` on a video or a camera. Decoding, inference and writing each have a thread."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kerasseg.cores import ahead
from kerasseg.data.decoding import SUFFIXES
from kerasseg.errors import DataError, SettingError
from kerasseg.progress import say
from kerasseg.reports.spreadsheet import Row
from kerasseg.runtime.drawing import overlay
from kerasseg.runtime.live import LiveView
from kerasseg.runtime.recording import CODECS, Recorder, recording
from kerasseg.runtime.segmenter import Segmenter, as_rgb
from kerasseg.runtime.sources import VIDEO_SUFFIXES, Frame, Source, Stream, open_stream
from kerasseg.workflows.predict_outputs import Outputs, Predictions, Segmented, is_own_picture

# A header's frame count is only an estimate in some formats.
_LEAST_SHARE_OF_LISTED = 0.9

Result = tuple[Frame, Segmented]


@dataclass(frozen=True)
class _Writer:
    """The open places that each frame's result goes to."""

    outputs: Outputs
    name: str
    folder: Path | None
    recorder: Recorder | None
    view: LiveView | None
    add_areas: Callable[[Row, np.ndarray], None]

    def add(self, frame: Frame, result: Segmented) -> None:
        if self.recorder or self.view:
            picture = overlay(result.image, result.mask)
            if self.recorder:
                self.recorder.add(picture, frame.seconds)
            if self.view:
                self.view.show(picture)
        if self.folder:
            name = f"{self.name}_{frame.index:06d}{self.outputs.suffix}"
            self.outputs.save(result, self.folder / name)
        self.add_areas([frame.index, round(frame.seconds, 3)], result.mask)


@dataclass
class _Tally:
    """`given` counts the frames up to the last one done, with those dropped or undecodable."""

    done: int = 0
    given: int = 0
    failures: list[str] = field(default_factory=list)


def predict_stream(
    load: Callable[[], Segmenter],
    source: Source,
    outputs: Outputs,
    address: tuple[str, int] | None,
    most_frames: int | None,
) -> Predictions:
    video = _video_target(source, outputs)
    segmenter, tally = load(), _Tally()
    with (
        open_stream(source) as stream,
        _open_writer(stream, segmenter, outputs, video, address) as writer,
        _segmented(stream, segmenter, outputs, most_frames, watched=bool(address)) as results,
    ):
        try:
            _write_all(results, writer, tally)
        # What a camera has given cannot be had again, so these end the job and keep its outputs.
        except KeyboardInterrupt:
            if not (tally.done and (stream.live or address)):
                raise
        except (DataError, OSError) as error:
            if not (tally.done and stream.live):
                raise
            tally.failures.append(str(error))
        else:
            if not stream.live:
                tally.failures += _shortfall(source, stream.listed, most_frames, tally)
    if writer.recorder and writer.recorder.missed:
        lost = writer.recorder.missed / stream.fps
        say(f"The encoder could not keep up, so {video} is {lost:.1f} s short.")
    written = tuple(str(path) for path in (outputs.out, outputs.areas) if path)
    dropped = tally.given - tally.done if stream.live else 0
    return Predictions(written, tally.done, tuple(tally.failures), dropped)


@contextmanager
def _open_writer(
    stream: Stream,
    segmenter: Segmenter,
    outputs: Outputs,
    video: Path | None,
    address: tuple[str, int] | None,
) -> Iterator[_Writer]:
    folder = None if video else outputs.out
    with ExitStack() as stack:
        view = stack.enter_context(LiveView(*address)) if address else None
        if view:
            say(f"Watch at {view.url} and press Ctrl-C to stop.")
        if folder:
            _clear_earlier_frames(folder, stream.name, outputs)
        add_areas = stack.enter_context(outputs.area_table(segmenter, ["frame", "seconds"]))
        recorder = stack.enter_context(recording(video, stream.fps)) if video else None
        yield _Writer(outputs, stream.name, folder, recorder, view, add_areas)


@contextmanager
def _segmented(
    stream: Stream, segmenter: Segmenter, outputs: Outputs, most_frames: int | None, watched: bool
) -> Iterator[Iterator[Result]]:
    """Decode in one thread and segment in another, until the block ends."""
    frames = ahead(_paced(stream) if watched else stream.frames(), newest_only=stream.live)
    results = ahead(
        (frame, outputs.segment(segmenter, as_rgb(frame.pixels), f"Frame {frame.index}"))
        for frame in itertools.islice(frames, most_frames)
    )
    try:
        with closing(results):
            yield results
    finally:
        # The inference thread is still inside it if the camera has hung.
        with suppress(ValueError):
            frames.close()


def _write_all(results: Iterator[Result], writer: _Writer, tally: _Tally) -> None:
    for frame, result in results:
        writer.add(frame, result)
        tally.done, tally.given = tally.done + 1, frame.index + 1
        if writer.recorder and not writer.recorder.has_room():
            video = writer.outputs.out
            tally.failures.append(f"The disk is full, so {video} ends at frame {frame.index}.")
            return
    if not tally.done:
        raise DataError("The source gave no frames.")


def _shortfall(source: Source, listed: int, most_frames: int | None, tally: _Tally) -> list[str]:
    """Return a failure if a video file lost frames. One that is slightly short is only noted."""
    if tally.given > tally.done:
        return [f"{tally.given - tally.done} frames of {source} cannot be decoded."]
    due = min(listed, most_frames or listed)
    if tally.done < due and not tally.failures:
        short = f"{source} ends after {tally.done} of the {listed} frames that it lists."
        if tally.done < _LEAST_SHARE_OF_LISTED * due:
            return [short]
        say(short)
    return []


def _video_target(source: Source, outputs: Outputs) -> Path | None:
    """Return `out` if it names a video file, and None if it is a folder or absent."""
    out = outputs.out
    if out is None or out.is_dir() or out.suffix.lower() not in {*VIDEO_SUFFIXES, *SUFFIXES}:
        return None
    if out.suffix.lower() not in CODECS or outputs.probabilities:
        raise SettingError(
            f"--out must be a folder or, for overlays, a video ({', '.join(CODECS)}), not {out}."
        )
    if isinstance(source, str | os.PathLike) and out.resolve() == Path(source).resolve():
        raise SettingError(f"{out} is the input video. Name another place with --out.")
    outputs.check_free(out)
    return out


def _clear_earlier_frames(folder: Path, name: str, outputs: Outputs) -> None:
    """Two runs number their frames differently, so they must not share a folder."""
    pattern = re.compile(rf"{re.escape(name)}_\d{{6,}}\{outputs.suffix}")
    earlier = [path for path in folder.glob("*") if pattern.fullmatch(path.name)]
    for path in earlier:
        if not (outputs.probabilities or is_own_picture(path)):
            raise SettingError(f"{path} did not come from kerasseg. Name another place with --out.")
        outputs.check_free(path)
    for path in earlier:
        path.unlink()


def _paced(stream: Stream) -> Iterator[Frame]:
    """Hold a file back to its own frame rate, for someone who is watching."""
    start = time.monotonic()
    for frame in stream.frames():
        if not stream.live:
            time.sleep(max(0, start + frame.seconds - time.monotonic()))
        yield frame
