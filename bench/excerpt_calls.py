"""Times from_file on excerpts of a long FLAC file: excerpt_calls.py FOLDER WORKLOAD.

The peer reads the excerpt with soundfile, and gives it to an analyzer that is kept. The script
checks that the two agree, and prints one line of JSON: the seconds of each subject's calls.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpuspectrogram as gs
import numpy as np
import soundfile
from workloads import Workload

EXCERPTS_IN_FILE = 360
TURNS = 7
CALLS = 30


def main() -> None:
    path, workload = Path(sys.argv[1], "long.flac"), Workload(**json.loads(sys.argv[2]))
    rate, length, random = workload.rate, workload.samples, np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", rate, workload.channels, "PCM_16") as file:
        for _ in range(EXCERPTS_IN_FILE):
            file.write(random.normal(0, 0.02, (length, workload.channels)))
    settings: gs.Settings = {"fft_size": workload.fft, "hop_size": workload.hop, "backend": "cpu"}
    settings |= {"mel_bands": workload.mel, "channel_mode": "mix", "log": "log10"}
    analyzer = gs.Analyzer(rate, **settings)

    def ours(first: int) -> Any:
        return gs.from_file(path, start=first / rate, end=(first + length) / rate, **settings)[0]

    def peer(first: int) -> Any:
        x, _ = soundfile.read(path, length, first, dtype="int16", always_2d=True)
        return analyzer(x, channel_axis=1)

    def time_calls(call: Callable[[int], Any], firsts: list[int]) -> float:
        start = time.perf_counter()
        for first in firsts:
            call(first)
        return (time.perf_counter() - start) / len(firsts)

    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    for _ in range(TURNS):
        firsts = random.integers(0, (EXCERPTS_IN_FILE - 1) * length, CALLS).tolist()
        if not np.array_equal(ours(firsts[0]), peer(firsts[0])):
            sys.exit("wrong result: the excerpt's features differ")
        seconds["ours"].append(time_calls(ours, firsts))
        seconds["peer"].append(time_calls(peer, firsts))
    path.unlink()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
