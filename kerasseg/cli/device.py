"""The commands that the base install runs."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import kerasseg
from kerasseg.cli import options
from kerasseg.cli.options import Classes, Ignore, Images, Json, Masks, Threads
from kerasseg.cli.printing import print_json, print_table, print_titled
from kerasseg.progress import say
from kerasseg.runtime.names import DEFAULT_RUNTIME, RUNTIMES

Model = Annotated[Path, Argument(help="A .tflite or .keras file.")]
Runtime = Annotated[str, Option(help=f"{' or '.join(RUNTIMES)}.")]


def evaluate(
    model: Model,
    data: Annotated[Path, Argument(help="The folder of images and masks.")],
    split: Annotated[
        str | None,
        Option(help="train, val, test or all. The default is all that the model has not seen."),
    ] = None,
    protocol: Annotated[
        str, Option(help="original, or a paper's way to score: biunet or bise_unet.")
    ] = "original",
    threads: Threads = None,
    runtime: Runtime = DEFAULT_RUNTIME,
    input_range: options.InputRange = None,
    size: options.Size = None,
    output: options.Output = None,
    layers: options.Layers = None,
    trust_code: options.TrustCode = False,
    images: Images = None,
    masks: Masks = None,
    classes: Classes = None,
    ignore: Ignore = None,
    patients: options.Patients = None,
    splits: options.Splits = None,
    json: Json = False,
) -> None:
    """Score a model: overlap, outlines and lesions, at each image's original size."""
    from kerasseg.reports.accuracy import accuracy_table

    scores = kerasseg.evaluate(
        model,
        data,
        split=split,
        protocol=protocol,
        threads=threads,
        runtime=runtime,
        input_range=input_range,
        size=options.model_size(size),
        output=output,
        layers=layers,
        trust_code=trust_code,
        images=images,
        masks=masks,
        classes=options.class_names(classes),
        ignore=ignore,
        patients=patients,
        splits=splits,
    )
    if json:
        return print_json(asdict(scores))
    print_titled(accuracy_table({scores.arithmetic: asdict(scores)}))


def predict(
    model: Model,
    source: Annotated[
        str, Argument(help="An image, a folder, a video, a camera's number, or picamera.")
    ],
    out: Annotated[
        Path | None, Option(help="A folder, a .png file for one image, or an overlay video.")
    ] = None,
    overlay: Annotated[bool, Option("--overlay", help="Draw on the images instead.")] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Write .npy files of probabilities instead.")
    ] = False,
    areas: Annotated[Path | None, Option(help="A .csv file of each class's pixels.")] = None,
    live: Annotated[bool, Option("--live", help="Show the overlays in a browser.")] = False,
    host: Annotated[str, Option(help="0.0.0.0 shows the live view to anyone.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The live view's port.")] = 8000,
    frames: Annotated[int | None, Option(help="Stop after this many frames.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier outputs.")] = False,
    threads: Threads = None,
    runtime: Runtime = DEFAULT_RUNTIME,
    input_range: options.InputRange = None,
) -> None:
    """Segment images, a video or a camera."""
    result = kerasseg.predict(
        model,
        source,
        out=out,
        overlay=overlay,
        probabilities=probabilities,
        areas=areas,
        live=live,
        host=host,
        port=port,
        frames=frames,
        overwrite=overwrite,
        threads=threads,
        runtime=runtime,
        input_range=input_range,
    )
    for failure in result.failures:
        say(f"Error: {failure}")
    dropped = f" and dropped {result.dropped} stale frames" if result.dropped else ""
    places = " and ".join(str(place) for place in (out, areas) if place)
    count = f"{result.pictures} picture{'s' * (result.pictures != 1)}"
    print(f"Segmented {count}{dropped}." + (f" See {places}" if result.written else ""))
    if result.failures:
        raise typer.Exit(1)


def benchmark(
    models: Annotated[list[Path], Argument(help=".tflite or .keras files.")],
    threads: Annotated[
        list[str] | None, Option(metavar="N,N", help="Such as 1,2,4. The default is all cores.")
    ] = None,
    runtime: Annotated[
        list[str] | None,
        Option(metavar="NAME,NAME", help="From ai-edge-litert (the default) and tflite-runtime."),
    ] = None,
    seconds: Annotated[float, Option(help="How long each measurement runs.")] = 2.0,
    frame: Annotated[
        str, Option(metavar="WxH", help="The frame for the frame-to-mask time.")
    ] = "640x480",
    sustained: Annotated[
        float, Option(metavar="SECONDS", help="Then run each on end, to show throttling.")
    ] = 0.0,
    json: Json = False,
) -> None:
    """Time models on this machine."""
    from kerasseg.reports.devices import sustained_table, timing_table

    result = asdict(
        kerasseg.benchmark(
            models,
            threads=options.thread_counts(threads) or None,
            runtime=options.listed(runtime) or DEFAULT_RUNTIME,
            seconds=seconds,
            frame=options.frame_size(frame),
            sustained=sustained,
        )
    )
    if json:
        return print_json(result)
    table = timing_table(
        result, {timing["sha256"]: timing["model"] for timing in result["timings"]}
    )
    print_titled(table)
    print(*table.notes, sep="\n")
    for timing in result["timings"] if sustained else ():
        print()
        print_titled(sustained_table(timing))


def inspect(
    model: Annotated[Path, Argument(help="A .tflite file.")],
    runtime: Runtime = DEFAULT_RUNTIME,
    json: Json = False,
) -> None:
    """Show a file's inputs, outputs, metadata and cost, and what runs outside XNNPACK."""
    found = kerasseg.inspect(model, runtime=runtime)
    if json:
        return print_json(asdict(found))
    rows = [
        (
            role,
            f"{tensor.name}: {tensor.dtype} {tensor.shape}"
            + (f", scale {tensor.scale:g}, zero point {tensor.zero_point}" if tensor.scale else ""),
        )
        for role, tensors in (("Input", found.inputs), ("Output", found.outputs))
        for tensor in tensors
    ]
    if own := found.metadata:
        tiles = f"at their own size, in tiles that overlap by {own.tile_overlap} px"
        rows += [
            ("Classes", ", ".join(own.classes)),
            ("Frames", f"resized by {own.resize}" if own.tile_overlap is None else tiles),
        ]
        if own.over_budget is not None:
            rows.append(("OVER BUDGET", f"it loses {own.over_budget:.4f} validation Dice"))
    else:
        rows.append(("Metadata", "none from kerasseg"))
    rows += [
        ("Cost", f"{found.macs / 1e6:,.1f} million MACs"),
        ("Operators", _tally(found.operators)),
        ("Runtime", f"{found.runtime}, in {found.arithmetic}"),
        ("XNNPACK partitions", str(found.xnnpack_partitions)),
        ("Outside XNNPACK", _tally(found.outside_xnnpack) or "nothing"),
    ]
    print_table(("File", f"{model}, {found.bytes / 1e6:.2f} MB"), rows)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
