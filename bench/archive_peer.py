"""Whisper's log-mel of each 16 kHz file in a folder, with soundfile and torchaudio on one thread.

Usage: archive_peer.py FOLDER OUTPUT_FOLDER. Prints the CPU seconds of the loop alone.
"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
import torchaudio


def main() -> None:
    clips, features = map(Path, sys.argv[1:])
    features.mkdir()
    torch.set_num_threads(1)
    mel = torchaudio.transforms.MelSpectrogram(
        16000, 400, hop_length=160, n_mels=80, norm="slaney", mel_scale="slaney"
    )
    mel(torch.zeros(16000))
    start = time.process_time()
    with torch.inference_mode():
        for path in clips.iterdir():
            samples, _ = soundfile.read(path, dtype="float32")
            log_mel = mel(torch.from_numpy(samples))[:, :-1].clamp(min=1e-10).log10()
            np.save(features / f"{path.name}.npy", log_mel.T[:, None].contiguous().numpy())
    print(time.process_time() - start)


if __name__ == "__main__":
    main()
