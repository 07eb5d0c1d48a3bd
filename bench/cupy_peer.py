"""Serves CuPy's spectrogram of I/Q (see subjects.py): cupy_peer.py DEVICE.

With the device `cpu`, as in a dry run, SciPy takes CuPy's place.
"""

import base64
import importlib
import sys
import time
from typing import Any

import numpy as np
from subjects import serve
from workloads import noise


class Session:
    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.arrays = importlib.import_module("cupy" if on_gpu else "numpy")
        self.signal = importlib.import_module("cupyx.scipy.signal" if on_gpu else "scipy.signal")
        self.samples: Any = None
        self.options: dict[str, Any] = {}

    def compute(self) -> Any:
        """Densities as [bins][frames], with the bins in the transform's order."""
        return self.signal.spectrogram(self.samples, **self.options)[2]

    def wait(self) -> None:
        if self.on_gpu:
            self.arrays.cuda.Device().synchronize()

    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        size = request["fft"]
        window = np.hanning(size + 1)[:-1]
        values = self.arrays.resize(self.arrays.asarray(noise("F32LE")), 2 * request["samples"])
        self.samples = values.view(np.complex64)
        self.options = {
            "window": self.arrays.asarray(window, np.float32),
            "nperseg": size,
            "noverlap": size - request["hop"],
            "detrend": False,
            "return_onesided": False,
        }
        probed = self.compute().T[self.arrays.asarray(request["probes"])]
        power = np.fft.fftshift(probed.get() if self.on_gpu else probed, -1) * np.sum(window**2)
        probes = base64.b64encode(power.astype("<f4").tobytes()).decode()
        return {"probes": probes, "variant": self.arrays.__version__}

    def run(self, count: int) -> list[float]:
        """The mean of `count` passes back to back."""
        start = time.perf_counter()
        for _ in range(count):
            self.compute()
        self.wait()
        return [(time.perf_counter() - start) / count]

    def close(self) -> None:
        self.samples = None
        if self.on_gpu:
            self.arrays.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    serve(lambda: Session(sys.argv[1] == "cuda"))
