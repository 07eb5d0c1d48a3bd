"""Describes what the gpuspectrogram on the paths offers, and makes its results for fixed jobs.

To record a release, run this with the release's plugins, command and Python package on the paths,
and copy its two public headers into the same folder:

    python3 survey.py tests/compatibility/VERSION

Then delete interface.json and the headers of the release before. Its results stay.
"""

import importlib
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
from wav_files import write_wav

SIGNAL = Path(__file__).resolve().parents[1] / "parity/fixtures/signal.s16"
ELEMENTS = ["gpuspectrogram", "gpuspectrum", "recordingsrc"]
ELEMENTS += ["spectrogramclip", "spectrogramsink", "spectrogramview"]
SUBCOMMANDS = ["features", "picture", "levels", "live", "batch", "check"]

# A band or a long hop keeps each result small.
FEW = "hop-size=4000 mel-bands=12"
JOBS = {
    "defaults": "average=0",
    "complex": "fft-size=30 hop-size=3000 output=complex window=kaiser padding=reflect",
    "psd": "preset=welch average=20 log=db min-frequency=500 max-frequency=1500",
    "scipy": "preset=scipy fft-size=64 hop-size=4000",
    "mfcc": f"preset=kaldi {FEW} mfcc=5",
    **{name: f"preset={name} {FEW}" for name in ("librosa", "torchaudio", "nemo")},
    "whisper-clip": f"preset=whisper {FEW} ! spectrogramclip frames=6 normalize=whisper"
    " layout=bins-frames",
    "ast-clip": f"preset=ast {FEW} ! spectrogramclip frames=3 step=2 normalize=ast",
    "per-band-clip": f"preset=nemo {FEW} ! spectrogramclip normalize=per-band",
    "float16": f"preset=librosa {FEW} log=db output-format=float16",
    "octaves": "bands=octave min-frequency=250 scaling=band weighting=a log=db average=0",
    "resampled": f"rate=11025 {FEW} log=ln",
    "intervals": "fft-size=16 average-time=300000000 average-mode=max",
}

# Command lines, to be run in a folder from write_inputs (). The third word is the output.
LEVELS = "--interval 0.5 fft-size=800 bands=octave min-frequency=500"
COMMANDS = [
    f"levels site utc-levels.npy {LEVELS}",
    f"levels site utc-levels.csv {LEVELS}",
    f"features site utc-clips.npy {FEW} clip.frames=2",
]
BATCHES = {
    "resampled": f"preset=librosa rate=8000 {FEW} log=db output-format=float16",
    "filterbank": "fft-size=16 hop-size=4000 filterbank=matrix.npy",
    "calibration": "fft-size=16 average-time=500000000 scaling=density calibration=curve.csv",
    "clips": f"preset=kaldi {FEW} clip.frames=3 clip.step=2 clip.layout=bins-frames"
    " clip.normalize=mean-std clip.mean=mean.npy clip.std=2.5",
}
# A batch records where its inputs lie. This stands for that folder in the recorded files.
PLACE = "/FOLDER"


def describe_property(element, spec):
    described = {"type": spec.value_type.name, "writable": bool(spec.flags & 2)}
    value = element.get_property(spec.name)
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        values = type(value).__enum_values__
        described["choices"] = {choice.value_nick: number for number, choice in values.items()}
        value = value.value_nick
    if isinstance(value, Gst.Caps):
        value = value.to_string()
    if isinstance(value, Gst.Structure):
        described["fields"] = [value.nth_field_name(i) for i in range(value.n_fields())]
    else:
        described["default"] = value
    if hasattr(spec, "minimum"):
        described["range"] = [spec.minimum, spec.maximum]
    return described


def describe_element(name):
    element = Gst.ElementFactory.make(name)
    kind = element.__gtype__
    signals = map(GObject.signal_query, GObject.signal_list_ids(kind))
    return {
        "properties": {
            spec.name: describe_property(element, spec)
            for spec in element.list_properties()
            if spec.owner_type == kind
        },
        "signals": {
            signal.signal_name: [t.name for t in (signal.return_type, *signal.param_types)]
            for signal in signals
        },
        "pads": {
            template.name_template: template.get_caps().to_string()
            for template in element.get_pad_template_list()
        },
    }


def run_command(line, folder=None):
    """Returns all that it printed."""
    command = ["gpuspectrogram", *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{line}: {done.stderr}")
    return done.stdout + done.stderr


def list_flags(subcommand):
    text = run_command(f"{subcommand} --help")
    options = "\n".join(re.findall(r"^  -.*?(?:  |$)", text, re.MULTILINE))
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", options)))


def describe_interface():
    Gst.init([])
    return {
        "elements": {
            name: describe_element(name) for name in ELEMENTS if Gst.ElementFactory.find(name)
        },
        "flags": {name: list_flags(name) for name in SUBCOMMANDS},
    }


def describe_callable(function):
    """Each parameter's default, and its place unless it can only be named."""
    parameters = inspect.signature(function).parameters.values()
    return {
        parameter.name: ({} if parameter.kind == parameter.KEYWORD_ONLY else {"place": place})
        | ({} if parameter.default is parameter.empty else {"default": repr(parameter.default)})
        for place, parameter in enumerate(parameters)
        if parameter.kind != parameter.VAR_KEYWORD
    }


def describe_package(gs):
    described = {"Settings": {name: {} for name in gs.Settings.__annotations__}}
    for name in set(gs.__all__) - {"Settings"}:
        value = getattr(gs, name)
        if inspect.isfunction(value):
            described[name] = describe_callable(value)
        elif inspect.isclass(value):
            # Only an analyzer makes a stream.
            special = ["__init__", "__call__"] if name == "Analyzer" else []
            described[name] = {
                key: describe_callable(member) if inspect.isfunction(member) else {}
                for key, member in inspect.getmembers(value)
                if not key.startswith("_") or key in special
            }
    return dict(sorted(described.items()))


def list_results(folder):
    """The arrays and CSV files of a recorded release."""
    return sorted([*folder.rglob("*.npy"), *folder.rglob("*.csv")])


def describe_loaded(result):
    """The axes that gs.load gives. The frequencies are left out, since the JSON file has them."""
    return {
        "dimensions": dict(result.sizes),
        "order": " ".join(result.dims),
        "coordinates": {
            name: (axis.astype(str) if axis.dtype.kind == "M" else axis).values.tolist()
            for name, axis in result.coords.items()
            if name != "frequency"
        },
    }


def write_inputs(folder):
    """Two recordings with a gap between them, and a table for each setting that takes one."""
    (folder / "site").mkdir()
    for name in "20240501_120000.wav", "20240501_120010.wav":
        write_wav(folder / "site" / name, 16000, np.fromfile(SIGNAL, "<i2"))
        os.utime(folder / "site" / name, ns=(0, 1_714_564_800_123_456_000))
    np.save(folder / "matrix.npy", np.arange(27.0).reshape(3, 9))
    np.save(folder / "mean.npy", np.arange(12.0))
    (folder / "curve.csv").write_text("frequency,sensitivity\n0,-170\n8000,-165\n")


def copy_batch(source, target, old_place, new_place):
    shutil.copytree(source, target, dirs_exist_ok=True)
    for path in target.glob("*.json*"):
        path.write_text(path.read_text().replace(str(old_place), str(new_place)))


def record_command(folder):
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary).resolve()
        write_inputs(work)
        for line in COMMANDS:
            run_command(f"{line} backend=cpu", work)
        for path in work.glob("utc-*"):
            shutil.copy(path, folder)
        for name, settings in BATCHES.items():
            run_command(f"batch site {name} {settings} backend=cpu", work)
            copy_batch(work / name, folder / "batch" / name, work, PLACE)


def run_job(name, folder, upgrade=""):
    """Writes NAME.npy and NAME.json, and returns the caps of the spectra."""
    Gst.init([])
    pipeline = Gst.parse_launch(
        "filesrc name=source ! rawaudioparse pcm-format=s16le sample-rate=16000 num-channels=1"
        f" ! gpuspectrogram name=analysis backend=cpu rate=0 {upgrade} {JOBS[name]}"
        " ! spectrogramsink name=sink"
    )
    pipeline.get_by_name("source").props.location = str(SIGNAL)
    pipeline.get_by_name("sink").props.location = str(folder / f"{name}.npy")
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, ends)
    caps = pipeline.get_by_name("analysis").get_static_pad("src").get_current_caps()
    pipeline.set_state(Gst.State.NULL)
    if not message or message.type != Gst.MessageType.EOS:
        raise RuntimeError(f"{name}: {message.parse_error() if message else 'no end'}")
    return caps.to_string()


def record_loaded(gs, folder):
    loaded = {
        str(path.relative_to(folder)): describe_loaded(gs.load(path))
        for path in list_results(folder)
    }
    lines = [f"{json.dumps(name)}: {json.dumps(axes)}" for name, axes in loaded.items()]
    (folder / "loaded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(folder):
    gs = importlib.import_module("gpuspectrogram")
    interface = describe_interface() | {"python": describe_package(gs)}
    interface["caps"] = {name: run_job(name, folder) for name in JOBS}
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    record_command(folder)
    record_loaded(gs, folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
