"""Describes what the gpuspectrogram on the paths offers, and makes its results for fixed jobs.

To record a release, run this with the release's plugins and tools on the paths:

    python3 survey.py tests/compatibility/VERSION
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst

SIGNAL = Path(__file__).resolve().parents[1] / "parity/fixtures/signal.s16"
ELEMENTS = ["gpuspectrogram", "spectrogramclip", "spectrogramsink", "spectrogramview"]
TOOLS = ["gpuspectrogram-batch", "gpuspectrogram-check"]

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
}


def describe_property(element, spec):
    described = {"type": spec.value_type.name, "writable": bool(spec.flags & 2)}
    value = element.get_property(spec.name)
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        values = type(value).__enum_values__
        described["choices"] = {choice.value_nick: number for number, choice in values.items()}
        value = value.value_nick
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


def list_flags(tool):
    text = subprocess.run([tool, "--help"], check=True, capture_output=True, text=True).stdout
    options = "\n".join(re.findall(r"^  -.*?(?:  |$)", text, re.MULTILINE))
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", options)))


def describe_interface():
    Gst.init([])
    return {
        "elements": {
            name: describe_element(name) for name in ELEMENTS if Gst.ElementFactory.find(name)
        },
        "flags": {tool: list_flags(tool) for tool in TOOLS},
    }


def run_job(name, folder):
    """Writes NAME.npy and NAME.json, and returns the caps of the spectra."""
    Gst.init([])
    pipeline = Gst.parse_launch(
        "filesrc name=source ! rawaudioparse pcm-format=s16le sample-rate=16000 num-channels=1"
        f" ! gpuspectrogram name=analysis backend=cpu rate=0 {JOBS[name]}"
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


def record(folder):
    interface = describe_interface() | {"caps": {name: run_job(name, folder) for name in JOBS}}
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
