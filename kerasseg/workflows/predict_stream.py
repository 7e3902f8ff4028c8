"""`predict` on a video or a camera. Decoding, inference and writing each have a thread."""

import itertools
import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from kerasseg.cores import ahead
from kerasseg.data.decoding import SUFFIXES
from kerasseg.errors import DataError, SettingError
from kerasseg.progress import say
from kerasseg.runtime.drawing import overlay
from kerasseg.runtime.live import LiveView
from kerasseg.runtime.recording import CODECS, recording
from kerasseg.runtime.segmenter import Segmenter, as_rgb
from kerasseg.runtime.sources import VIDEO_SUFFIXES, Frame, Source, Stream, open_stream
from kerasseg.workflows.predict_outputs import Outputs, Predictions, is_own_picture

# A header's frame count is only an estimate in some formats.
_LEAST_SHARE_OF_LISTED = 0.9


def predict_stream(
    load: Callable[[], Segmenter],
    source: Source,
    outputs: Outputs,
    address: tuple[str, int] | None,
    most_frames: int | None,
) -> Predictions:
    video = _video_target(source, outputs)
    folder = None if video else outputs.out
    segmenter, done, given, failures = load(), 0, 0, []
    with ExitStack() as stack:
        stream = stack.enter_context(open_stream(source))
        view = stack.enter_context(LiveView(*address)) if address else None
        if view:
            say(f"Watch at {view.url} and press Ctrl-C to stop.")
        if folder:
            _clear_earlier_frames(folder, stream.name, outputs)
        add_areas = stack.enter_context(outputs.area_table(segmenter, ["frame", "seconds"]))
        recorder = stack.enter_context(recording(video, stream.fps)) if video else None
        frames = ahead(_paced(stream) if view else stream.frames(), newest_only=stream.live)
        results = ahead(
            (frame, outputs.segment(segmenter, as_rgb(frame.pixels)))
            for frame in itertools.islice(frames, most_frames)
        )
        stack.callback(_close_if_idle, frames)
        stack.enter_context(closing(results))
        try:
            for frame, result in results:
                if recorder or view:
                    picture = overlay(result.image, result.mask)
                if recorder:
                    recorder.add(picture, frame.seconds)
                if view:
                    view.show(picture)
                if folder:
                    outputs.save(
                        result, folder / f"{stream.name}_{frame.index:06d}{outputs.suffix}"
                    )
                add_areas([frame.index, round(frame.seconds, 3)], result.mask)
                done, given = done + 1, frame.index + 1
                if recorder and not recorder.has_room():
                    failures.append(f"The disk is full, so {video} ends at frame {frame.index}.")
                    break
        # What a camera has given cannot be had again, so these end the job and keep its outputs.
        except KeyboardInterrupt:
            if not (done and (stream.live or view)):
                raise
        except (DataError, OSError) as error:
            if not (done and stream.live):
                raise
            failures.append(str(error))
        else:
            if not done:
                raise DataError("The source gave no frames.")
            due = 0 if stream.live or failures else min(stream.listed, most_frames or stream.listed)
            if not stream.live and given > done:
                failures.append(f"{given - done} frames of {source} cannot be decoded.")
            elif done < due:
                short = f"{source} ends after {done} of the {stream.listed} frames that it lists."
                (failures.append if done < _LEAST_SHARE_OF_LISTED * due else say)(short)
    if recorder and recorder.missed:
        lost = recorder.missed / stream.fps
        say(f"The encoder could not keep up, so {video} is {lost:.1f} s short.")
    written = tuple(str(path) for path in (outputs.out, outputs.areas) if path)
    return Predictions(written, done, tuple(failures), given - done if stream.live else 0)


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


def _close_if_idle(frames: Generator[Frame, None, None]) -> None:
    # The inference thread is still inside it if the camera has hung.
    with suppress(ValueError):
        frames.close()
