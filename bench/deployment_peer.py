"""pypam's hybrid millidecade density for each minute of a folder, in dB re full scale.

Usage: deployment_peer.py FOLDER RATE OUT.npy. Prints the seconds and the CPU seconds of the
analysis alone.
"""

import sys
import time

import numpy as np
import pyhydrophone
import pypam


def main() -> None:
    folder, rate, output = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    # With these values a sample of full scale is 1 µPa.
    hydrophone = pyhydrophone.hydrophone.Hydrophone(
        "unit",
        "unit",
        1234,
        sensitivity=0,
        preamp_gain=0,
        Vpp=2,
        string_format="1234.%y%m%d%H%M%S.wav",
    )
    start, cpu_start = time.perf_counter(), time.process_time()
    survey = pypam.ASA(hydrophone, folder, binsize=60, nfft=rate, fft_overlap=0.5, timezone="UTC")
    levels = survey.hybrid_millidecade_bands(db=True, method="density", band=[0, rate / 2])
    print(time.perf_counter() - start, time.process_time() - cpu_start)
    np.save(output, levels["millidecade_bands"].transpose("id", ...).to_numpy())


if __name__ == "__main__":
    main()
