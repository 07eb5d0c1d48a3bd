"""The sweep's cases: how one is written, how they are drawn, and how fast each must be."""

import json
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

Choice = TypeVar("Choice")

# An hour at 48 kHz, and the points that its transforms take with a hop of a quarter.
MOST_SAMPLES = 172_800_000
MOST_POINTS = 4 * MOST_SAMPLES
MOST_ROWS = 100_000

CALL_SECONDS = 0.04e-3

# The reference's gradient in float64 must fit the card.
MOST_SAMPLES_WITH_GRADIENT = 30_000_000
# An inverse of fewer samples has the lower target of a small call.
SMALL_INVERSE = 1_000_000

# The targets of gpuspectrogram.signal are set for calls of these two sizes.
LONG_SIGNAL = 100_000_000
SHORT_SIGNAL = 10_000


def is_smooth(size: int) -> bool:
    """Whether the size is even, and has no factor above 7."""
    return size % 2 == 0 and pow(2 * 3 * 5 * 7, size.bit_length(), size) == 0


@dataclass(frozen=True)
class Case:
    """One call. As text it is NAME=VALUE words: these fields, and the analyzer's keywords.

    `filterbank=N` stands for a dense matrix of N rows. With `work=signal`, the keywords are
    `function` and those of that function.
    """

    work: str = "analysis"  # or pairs; gradient, which is with it; inverse(-gradient); or signal
    rows: int = 1
    samples: int = 0
    sample_rate: int = 16000
    type: str = "float32"
    channels: int = 1  # these are mixed, or paired
    layout: str = "packed"  # or sliced, or time-major; with channels, interleaved or planar
    lengths: str = ""  # list or tensor: each row then has from half to all of the samples
    library: str = "torch"  # or cupy
    memory: str = "device"  # or host
    chunk: int = 0  # makes the call a stream's push of so many samples
    peer: str = "eager"  # or flashmel; for host memory also backends or pcie
    settings: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def parse(line: str) -> "Case":
        values: dict[str, Any] = {}
        for word in line.split():
            name, _, text = word.partition("=")
            try:
                values[name.replace("-", "_")] = json.loads(text)
            except ValueError:
                values[name.replace("-", "_")] = text
        own = {each.name: values.pop(each.name) for each in fields(Case) if each.name in values}
        return Case(**own, settings=values)

    def __str__(self) -> str:
        usual = vars(Case())
        values = {name: value for name, value in vars(self).items() if value != usual[name]}
        values |= values.pop("settings", {})
        return " ".join(f"{k}={json.dumps(v).strip(chr(34))}" for k, v in values.items())

    def scaled(self, scale: float) -> "Case":
        """Has fewer rows, and shorter ones where that is not enough."""
        rows = max(round(self.rows * scale), min(self.rows, 2))
        shortest = min(self.samples, 24 * self.settings.get("fft_size", 2048))
        samples = max(round(self.samples * scale * self.rows / rows), shortest)
        return self if scale == 1 else replace(self, rows=rows, samples=samples)


def read_cases(path: Path) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in path.read_text().splitlines())
    return [line for line in lines if line]


def choose_target(case: Case, settings: dict[str, Any]) -> tuple[float, float]:
    """How many times as fast as its peer to be, and the seconds that are allowed besides.

    `settings` are those in effect, after the preset.
    """
    if case.work == "inverse":
        return (3 if case.rows * case.samples < SMALL_INVERSE else 5), 0
    if case.work == "pairs":
        return (4 if case.channels <= 8 else 2.5), 0
    if case.work != "analysis":
        return {"gradient": 2, "inverse-gradient": 3}[case.work], 0
    if case.peer != "eager":
        return {"flashmel": 1.5, "backends": 1 / 1.15, "pcie": 1 / 2}[case.peer], 0
    return (2, 0) if case.chunk else (_lead_over_eager(case, settings), CALL_SECONDS)


def choose_signal_lead(case: Case, on_gpu: bool) -> float:
    """A call has the target of the size that it is nearer to, on a log scale."""
    is_long = (case.rows * case.samples) ** 2 > LONG_SIGNAL * SHORT_SIGNAL
    return 2 if not is_long else 8 if on_gpu else 5


def _lead_over_eager(case: Case, settings: dict[str, Any]) -> float:
    size = settings["fft_size"]
    if size < 16 or not is_smooth(size):
        return 1.3
    if settings["filterbank"] is not None or settings["rate"] != case.sample_rate:
        return 2
    return 2.5 if size > 48000 or settings["input"] == "iq" else 4


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, weights: Mapping[Choice, float]) -> Choice:
        return self.choices(list(weights), list(weights.values()))[0]

    def spread(self, low: float, high: float) -> int:
        """A number that is as likely to lie in one octave as in another."""
        return round(low * math.pow(high / low, self.random()))

    def size(self, low: int, high: int, smooth: bool) -> int:
        size = self.spread(low, high)
        while is_smooth(size) != smooth:
            size += 1
        return size


def _draw_size(dice: Dice) -> int:
    usual = [16, 32, 64, 128, 256, 320, 400, 512, 512, 800, 1024, 1024, 2048, 2048, 4096, 8192]
    sizes = {
        "usual": dice.choice([*usual, 16384, 32768]),
        "smooth": dice.size(16, 48000, smooth=True),
        "large": dice.choice([65536, 96000, 131072, 262144, dice.size(48001, 1 << 19, True)]),
        "other": dice.choice([375, 441, 551, 1102, 2205, *[dice.size(17, 20000, False)] * 5]),
    }
    return sizes[dice.pick({"usual": 50, "smooth": 28, "large": 9, "other": 13})]


def _draw_frames(dice: Dice, size: int) -> dict[str, Any]:
    settings: dict[str, Any] = {"fft_size": size}
    window = size
    if dice.chance(0.2):
        window = settings["window_size"] = round(size * dice.choice([0.5, 0.6, 25 / 32]))
        settings["window_align"] = dice.choice(["center", "left"])
    share = dice.pick({1 / 4: 8, 1 / 2: 5, 0.4: 2, 1: 2, 1 / 8: 1, dice.uniform(0.1, 1): 2})
    settings["hop_size"] = max(round(window * share), 1)
    if dice.chance(0.5):
        settings["padding"] = dice.pick({"reflect": 6, "zero": 3, "vocoder": 1, "kaldi": 1})
    if dice.chance(0.2):
        settings["window"] = dice.choice(["hamming", "blackman", "kaiser"])
    if dice.chance(0.15):
        settings["remove_dc"] = True
    if dice.chance(0.1):
        settings |= {"preemphasis": 0.97, "preemphasis_mode": dice.choice(["frame", "stream"])}
    return settings


def _draw_average(dice: Dice, hop_seconds: float) -> dict[str, Any]:
    seconds = dice.choice([each for each in (0.1, 1, 10, 60, 600) if each > 2 * hop_seconds][:3])
    whole, frames = {"average": 0}, {"average": dice.spread(2, 30000)}
    settings = dice.choice([whole, frames, {"average_time": round(seconds * 1e9)}])
    return settings | ({"average_mode": "max"} if dice.chance(0.25) else {})


def _draw_features(dice: Dice, log: str) -> dict[str, Any]:
    """What models do with log-mel bands."""
    settings: dict[str, Any] = {}
    if dice.chance(0.2):
        settings["mfcc"] = dice.choice([13, 20])
    elif dice.chance(0.35):
        meant_for_log = {"db": "top-db", "log10": "whisper", "ln": "ast"}[log]
        settings["clip_normalize"] = dice.choice([meant_for_log, "per-band"])
        if dice.chance(0.4):
            settings["clip_frames"] = dice.choice([96, 256, 1024])
        if dice.chance(0.5):
            settings["clip_layout"] = "bins-frames"
        if settings["clip_normalize"] == "top-db" and dice.chance(0.5):
            settings["clip_mfcc"] = 20
    if "clip_normalize" not in settings and dice.chance(0.2):
        settings["output_format"] = "float16"
    return settings


def _draw_analysis(dice: Dice, rate: int, is_iq: bool) -> dict[str, Any]:
    size = _draw_size(dice)
    settings = _draw_frames(dice, size)
    kind = dice.pick(
        {
            "bins": 40,
            "complex": 8,
            "mel": 45 * (128 <= size <= 16384 and not is_iq),
            "bands": 12 * (size >= 2048 and not is_iq),
            "dense": 8 * (128 <= size <= 16384 and not is_iq),
        }
    )
    if kind == "complex":
        return settings | {"output": "complex"}
    if kind == "mel":
        counts = [count for count in (20, 40, 64, 80, 128, 256) if size / 64 <= count <= size / 4]
        settings |= {"mel_bands": dice.choice(counts), "mel_scale": dice.choice(["slaney", "htk"])}
    elif kind == "dense":
        settings["filterbank"] = dice.choice([12, 24, 64, 84, 128])
    elif kind == "bands":
        fine = "millidecade" if size >= rate else "third-octave"
        settings |= {"bands": dice.choice(["octave", fine, fine]), "scaling": "band"}
    elif dice.chance(0.3):
        settings["scaling"] = "density"
    if "scaling" not in settings and dice.chance(0.25):
        settings["output"] = "magnitude"
    if dice.chance({"bins": 0.45, "bands": 0.8}.get(kind, 0.05)):
        settings |= _draw_average(dice, settings["hop_size"] / rate)
    if dice.chance(0.85 if kind == "mel" else 0.4):
        settings["log"] = dice.choice(["db", "log10", "ln"]) if kind == "mel" else "db"
        if kind == "mel" and settings.keys().isdisjoint({"average", "average_time"}):
            settings |= _draw_features(dice, settings["log"])
        elif dice.chance(0.15):
            settings["output_format"] = "float16"
    return settings


# Each preset's rate, size, hop and log.
PRESETS = {
    "whisper": (16000, 400, 160, "log10"),
    "kaldi": (16000, 512, 160, "ln"),
    "nemo": (16000, 512, 160, "ln"),
    "panns": (32000, 1024, 320, "db"),
    "hifigan": (22050, 1024, 256, "ln"),
    "librosa": (22050, 2048, 512, ""),
    "welch": (48000, 256, 128, ""),
}


def _draw_input(dice: Dice, case: Case, is_iq: bool) -> Case:
    case = replace(case, library=dice.pick({"torch": 4, "cupy": 1}))
    if case.rows > 1 and dice.chance(0.25):
        case = replace(case, lengths=dice.choice(["list", "tensor"]))
    if is_iq and dice.chance(0.7):
        return replace(case, type="complex64")
    if is_iq:
        return replace(case, type=dice.choice(["int16", "int8"]), channels=2, layout="interleaved")
    types = {"float32": 70, "int16": 18, "float64": 5, "float16": 4, "int32": 3}
    case = replace(case, type=dice.pick(types))
    if dice.chance(0.15):
        channels = dice.pick({2: 8, 6: 1, 16: 1})
        return replace(case, channels=channels, layout=dice.choice(["interleaved", "planar"]))
    layouts = {"packed": 6, "sliced": case.rows > 1, "time-major": 3 * (1 < case.rows <= 64)}
    return replace(case, layout=dice.pick(layouts))


def _draw_case(dice: Dice) -> Case:
    is_iq = dice.chance(0.1)
    settings: dict[str, Any]
    if not is_iq and dice.chance(0.2):
        preset = dice.choice(list(PRESETS))
        rate, size, hop, log = PRESETS[preset]
        settings = {"preset": preset} | (_draw_features(dice, log) if log else {})
    else:
        rate = 2_400_000 if is_iq else dice.choice([16000, 22050, 24000, 44100, 48000, 96000])
        settings = ({"input": "iq"} if is_iq else {}) | _draw_analysis(dice, rate, is_iq)
        size, hop = settings["fft_size"], settings["hop_size"]
    input_rate = rate
    if rate < 44100 and dice.chance(0.15):
        input_rate, settings["rate"] = dice.choice([44100, 48000]), rate

    most = min(MOST_SAMPLES, MOST_POINTS * hop // size) // (1 + is_iq)
    # Even half a row, which `lengths` may leave, has a few frames.
    shortest = max(2 * (size + 3 * hop) * input_rate // rate, 400)
    total = max(dice.spread(2e4, 2e6) if dice.chance(0.1) else dice.spread(2e6, most), shortest)
    most_rows = min(MOST_ROWS, total // shortest)
    rows = dice.pick({1: 3, dice.spread(1, most_rows): 6, most_rows: 1})
    case = _draw_input(dice, Case(rows=rows, sample_rate=input_rate, settings=settings), is_iq)
    samples = max(min(total, 2 * MOST_SAMPLES // case.channels) // rows, shortest)
    # A clip is not many times as long as its row.
    if settings.get("clip_frames", 0) * hop * input_rate > 2 * samples * rate:
        del settings["clip_frames"]
    # Half of the lengths are round, as those of a data set's crops are.
    step = 10 ** int(math.log10(samples) - 1) if dice.chance(0.5) else 1
    return replace(case, samples=-(-samples // step) * step)


def _draw_batch(dice: Dice, case: Case, most: int) -> Case:
    size, hop = case.settings["fft_size"], case.settings["hop_size"]
    shortest = max(2 * (size + 3 * hop), 400)
    total = max(dice.spread(1e5, most * min(4 * hop / size, 1)), shortest)
    rows = dice.pick({1: 1, dice.spread(1, min(total // shortest, 2048)): 5})
    return replace(case, rows=rows, samples=total // rows)


def _draw_inverse(dice: Dice) -> Case:
    size = _draw_size(dice)
    window = dice.pick({size: 4, round(size * dice.choice([0.5, 25 / 32])): 1})
    share = dice.pick({1 / 4: 8, 1 / 2: 5, 1 / 8: 1, dice.uniform(0.1, 0.5): 2})
    settings = {"fft_size": size, "window_size": window, "hop_size": max(int(window * share), 1)}
    shape = dice.pick({"hann": 4, "hamming": 1})
    words = {"padding": "reflect", "window": shape, "output": "complex"}
    case = Case(dice.pick({"inverse": 3, "inverse-gradient": 2}), settings=settings | words)
    most = MOST_SAMPLES // 2 if case.work == "inverse" else MOST_SAMPLES_WITH_GRADIENT
    case = _draw_batch(dice, case, most)
    # The last samples of a longer row would lie under only the faint end of one window.
    return replace(case, samples=case.samples - case.samples % settings["hop_size"])


def _draw_gradient(dice: Dice) -> Case:
    rate = dice.choice([16000, 22050, 24000, 44100, 48000])
    settings = _draw_analysis(dice, rate, is_iq=False)
    while any(name.startswith(("average", "clip", "bands", "output_format")) for name in settings):
        settings = _draw_analysis(dice, rate, is_iq=False)
    case = Case("gradient", sample_rate=rate, settings=settings)
    if dice.chance(0.1):
        case = replace(case, channels=2, layout=dice.choice(["interleaved", "planar"]))
    return _draw_batch(dice, case, MOST_SAMPLES_WITH_GRADIENT)


def _draw_pairs(dice: Dice) -> Case:
    rate = dice.choice([16000, 48000, 96000])
    channels = dice.choice([2, 2, 3, 4, 6, 8, 16, 32, 64, dice.spread(2, 128)])
    size = dice.choice([256, 512, 1024, 2048, 4096, dice.size(64, 8192, smooth=True)])
    settings = {"fft_size": size, "hop_size": size // dice.choice([2, 2, 4])}
    settings |= {"remove_dc": True} if dice.chance(0.5) else {}
    pairs = {"output": dice.choice(["cross", "coherence"]), "scaling": "density"}
    # A larger matrix, with its totals, would pass the default memory-limit.
    if dice.chance(0.2) or channels * channels * size > 1 << 23:
        settings["reference_channel"] = dice.randrange(channels)
    bands = {"bands": "third-octave"} if size >= 2048 and dice.chance(0.3) else {}
    average = dice.choice([0, 0, dice.spread(max(channels, 8), 2000)])
    layout, sample_type = dice.choice(["planar", "interleaved"]), dice.choice(["float32", "int16"])
    case = Case("pairs", 1, 0, rate, sample_type, channels, layout)
    total = dice.spread(4e6, MOST_SAMPLES // 2) // channels
    shortest = max(channels, 16) * size
    rows = dice.pick({1: 3, dice.spread(1, max(total // shortest, 1)): 1})
    samples = max(total // rows, shortest)
    keywords = settings | pairs | bands | {"average": average}
    return replace(case, rows=rows, samples=samples, settings=keywords)


def _draw_signal(dice: Dice) -> Case:
    functions = {"spectrogram": 5, "welch": 4, "coherence": 3, "csd": 2, "stft": 3, "istft": 1}
    function = dice.pick(functions | {"periodogram": 1})
    size = dice.pick({256: 3, dice.choice([128, 512, 1024, 4096]): 4, dice.spread(64, 10000): 2})
    settings: dict[str, Any] = {"function": function}
    if function != "periodogram":
        settings["nperseg"] = size
        if dice.chance(0.3):
            settings["noverlap"] = size * dice.choice([2, 3]) // 4
    if dice.chance(0.3):
        settings["window"] = dice.choice(["hamming", "blackman", "flattop"])
    if function != "istft" and dice.chance(0.3):
        settings["detrend"] = dice.pick({False: 2, "linear": 1})
    if function == "spectrogram" and dice.chance(0.25):
        settings["mode"] = dice.choice(["complex", "magnitude"])
    types = {"float32": 5, "float64": 5, "int16": 1, "complex64": function != "istft"}
    # The peers hold every segment several times over, and cupyx inverts them one by one.
    most = LONG_SIGNAL // (100 if function in ("istft", "periodogram") else 4)
    total = max(dice.spread(SHORT_SIGNAL, most), 8 * size)
    rows = dice.pick({1: 3, dice.spread(1, min(total // (8 * size), 256)): 2})
    layout = dice.pick({"packed": 3, "time-major": 1 < rows <= 64})
    rate = dice.choice([1, 4096, 48000])
    return Case("signal", rows, total // rows, rate, dice.pick(types), 1, layout, settings=settings)


DRAWERS = {
    "pairs": _draw_pairs,
    "analysis": _draw_case,
    "inverse": _draw_inverse,
    "gradient": _draw_gradient,
    "signal": _draw_signal,
}


def draw_cases(seed: int, count: int, work: str = "analysis") -> list[str]:
    dice = Dice(seed)
    return [str(DRAWERS[work](dice)) for _ in range(count)]
