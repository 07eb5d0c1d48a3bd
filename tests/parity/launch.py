"""Decodes recordings, and runs samples through the element, with gst-launch-1.0."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from recipes import Recipe


class LaunchError(Exception):
    pass


@dataclass(frozen=True)
class Audio:
    samples: np.ndarray  # float32, [channels][samples]
    rate: int
    file: Path | None = None  # for recipes that read it themselves


def launch(pipeline: str, folder: str) -> str:
    done = subprocess.run(
        ["gst-launch-1.0", "-v", *pipeline.split()],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise LaunchError(f"exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def allow_any_size(backend: str) -> str:
    """`gpu` takes the fused kernel wherever there is one for the size."""
    return "gpu" if backend == "fused" else backend


def decode(recording: Path, rate: int | None) -> Audio:
    # Without a channel mask, the converters refuse three or more channels.
    pipeline = (
        "filesrc location=in ! decodebin caps=audio/x-raw expose-all-streams=false ! "
        "capssetter caps=audio/x-raw,channel-mask=(bitmask)0 ! audioconvert ! "
        "audio/x-raw,format=F32LE,layout=interleaved ! "
        + (f"audioresample ! audio/x-raw,rate={rate} ! " if rate else "")
        + "filesink name=pcm location=out"
    )
    with tempfile.TemporaryDirectory() as folder:
        # A link keeps the recording's name out of the pipeline's syntax.
        Path(folder, "in").symlink_to(recording.resolve())
        report = launch(pipeline, folder)
        samples = np.fromfile(Path(folder, "out"), "<f4")

    formats = {
        tuple(int(re.findall(rf"\b{name}=\(int\)(\d+)", caps)[0]) for name in ("channels", "rate"))
        for caps in re.findall(r"pcm\.GstPad:sink: caps = (.*)", report)
    }
    if len(formats) > 1:
        raise LaunchError("its rate or channels change midway, which no library takes")
    channels, rate = formats.pop() if formats else (1, 0)
    return Audio(np.ascontiguousarray(samples.reshape(-1, channels).T), rate)


def make_source(audio: Audio, path: Path) -> str:
    """Puts the audio at `path`, and gives the elements that read it from that folder."""
    if audio.file:
        path.symlink_to(audio.file)
        return f"recordingsrc location={path.name}"
    audio.samples.T.tofile(path)
    return (
        f"filesrc location={path.name} ! rawaudioparse pcm-format=f32le "
        f"num-channels={len(audio.samples)} sample-rate={audio.rate}"
    )


def analyse(jobs: list[tuple[Recipe, Audio]], backend: str) -> tuple[list[np.ndarray], set[str]]:
    """Each job's output, and the back ends that ran. One process runs all, so CUDA starts once."""
    with tempfile.TemporaryDirectory() as folder:
        chains = []
        for recipe, audio in jobs:
            if recipe.filterbank:
                np.save(Path(folder, f"{recipe.name}.npy"), recipe.filterbank(audio.rate))
            chains.append(
                f"{make_source(audio, Path(folder, f'{recipe.name}.in'))} ! "
                f"gpuspectrogram name={recipe.name} backend={allow_any_size(backend)} "
                f"{recipe.pipeline} ! "
                f"filesink async=false location={recipe.name}.out"
            )
        report = launch(" ".join(chains), folder)
        outputs = [np.fromfile(Path(folder, f"{recipe.name}.out"), "<f4") for recipe, _ in jobs]
    return outputs, set(re.findall(r"active-backend = (\w+)", report))
