"""The row that times `recordingsrc` on one WAV file against `wavparse`, as whole processes."""

from dataclasses import replace

from commands import peak_mib, run_process
from processes import write_wav
from report import Report, Target, Timing
from rig import Rig
from workloads import WORKLOADS, Workload

REPEATS = 7
HEADER_BYTES = 44
OURS = "recordingsrc location=input.wav"
PEER = "filesrc location=input.wav ! wavparse"
HOUR_OF_WAV = [replace(WORKLOADS[0], name="48 kHz S16 stereo", format="S16LE", channels=2)]


def _launch(source: str) -> list[str]:
    return f"gst-launch-1.0 -q {source} ! fakesink".split()


def _check(rig: Rig, source: str) -> None:
    compare = f"cmp --ignore-initial=0:{HEADER_BYTES} - input.wav"
    run_process(rig, ["sh", "-c", f"gst-launch-1.0 -q {source} ! fdsink | {compare}"])


def reading_row(rig: Rig, report: Report, workload: Workload) -> None:
    path = rig.folder / "input.wav"
    write_wav(path, replace(workload, seconds=workload.seconds / 10))
    run_process(rig, _launch(OURS))  # GStreamer may have to build its registry first
    tenth_mib = peak_mib(rig, _launch(OURS))
    write_wav(path, workload)
    for source in (OURS, PEER):
        _check(rig, source)
    rounds = [
        [run_process(rig, _launch(source)) for source in (OURS, PEER)]
        for _ in range(rig.repeats(REPEATS))
    ]
    whole_mib, peer_mib = (peak_mib(rig, _launch(source)) for source in (OURS, PEER))
    path.unlink()

    ours, peer = zip(*rounds, strict=True)
    report.compare(
        Timing(workload.name, [run.seconds for run in ours], f"{whole_mib:.0f} MiB"),
        Timing("wavparse", [run.seconds for run in peer], f"{peer_mib:.0f} MiB"),
        Target(at_least=1),
    )
    report.compare(
        Timing(workload.name, [run.cpu_seconds for run in ours], "CPU time"),
        Timing("wavparse", [run.cpu_seconds for run in peer]),
        Target(at_least=1),
    )
    report.amount(workload.name, "MiB more than for a tenth", whole_mib - tenth_mib, at_most=1)
