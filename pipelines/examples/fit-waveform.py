#!/usr/bin/env python3
"""Fits a waveform to a recording's mel spectrogram by gradient descent, and writes it as WAV.

It needs PyTorch and the package gpuspectrogram, and uses a GPU if there is one.
"""

import argparse
import wave

import gpuspectrogram as gs
import torch

RATE = 16000
MEL: gs.Settings = {
    "rate": RATE,
    "fft_size": 512,
    "padding": "reflect",
    "output": "magnitude",
    "power_floor": 1e-10,
    "mel_bands": 80,
}


def fit(target: torch.Tensor, steps: int) -> torch.Tensor:
    """Returns samples whose spectrogram is near `target`, which is [frames, bands]."""
    mel = gs.Analyzer(RATE, **MEL)
    length = (len(target) - 1) * mel.settings["hop_size"] + 1
    noise = torch.randn(length, generator=torch.Generator().manual_seed(0)).to(target.device)
    # The first guess and the size of the steps follow the recording's level.
    level = target.mean().item()
    samples = (level / 10 * noise).requires_grad_()
    optimizer = torch.optim.Adam([samples], lr=5 * level, betas=(0.97, 0.99))
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.002 ** (1 / steps))
    wanted = (target / level) ** 0.7
    for step in range(1, steps + 1):
        # Compressing lets quiet bands count too. With a log, the descent would get stuck.
        error = ((mel(samples) / level) ** 0.7 - wanted).norm() / wanted.norm()
        optimizer.zero_grad()
        error.backward()
        optimizer.step()
        schedule.step()
        if step in (1, steps) or step % 100 == 0:
            print(f"step {step}: {error.item():.1%} off")
    return samples.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("output", help="a WAV file that does not exist yet")
    parser.add_argument("--steps", type=int, default=500, help="default: 500")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    settings = MEL | {"channel_mode": "mix"}
    target = torch.from_numpy(gs.from_file(options.recording, **settings)[0])
    with open(options.output, "xb") as file, wave.open(file, "wb") as output:
        output.setparams((1, 2, RATE, 0, "NONE", ""))
        samples = fit(target.cuda() if torch.cuda.is_available() else target, options.steps)
        output.writeframes((samples.clamp(-1, 1) * 32767).round().short().cpu().numpy().tobytes())


if __name__ == "__main__":
    main()
