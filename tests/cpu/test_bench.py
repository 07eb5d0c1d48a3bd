"""A dry run of the benchmark, and its check of results. The arguments are for bench/run."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.dont_write_bytecode = True
sys.path.insert(0, str(BENCH))

try:
    import numpy as np
except ImportError:
    raise unittest.SkipTest("NumPy is not installed") from None

from report import Report, Target, Timing
from rows import ROWS
from workloads import BenchError, Workload, check, noise


class BenchTest(unittest.TestCase):
    def test_every_row_runs(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "bench.json")
            match = "--match=power|array|fft (882|1000|1024)|^as |16k|96k|iq|a clip|kHz S16|drawn"
            match += "|HiFi|16 x|signal, GPU"
            options = ["--no-gpu", "--no-torch", "--scale=0.001", "--once", match]
            command = [sys.executable, BENCH / "run", *options, "--json", path, *sys.argv[1:]]
            subprocess.run(command, check=True)
            results = json.loads(path.read_text())["results"]
        self.assertEqual({result["row"] for result in results}, set(ROWS))
        self.assertEqual([result for result in results if "error" in result], [])

    def test_measuring_nothing_fails(self):
        command = [sys.executable, BENCH / "run", "--no-gpu", "--match=absent", *sys.argv[1:]]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("nothing to measure", done.stderr)

    def test_a_target_needs_its_peer_when_required(self):
        for require_peers in False, True:
            with tempfile.TemporaryDirectory() as folder:
                report = Report(Path(folder, "bench.json"), {})
                report.compare(Timing("ours", [1]), Timing("optional peer"))
                self.assertEqual(report.finish(require_peers), 0)
                report.compare(Timing("ours", [1]), Timing("peer"), Target(at_least=4))
                self.assertEqual(report.finish(require_peers), int(require_peers))

    def test_wrong_results_are_refused(self):
        workload = Workload("one frame", 8000, 64, 16, seconds=0)
        frame = noise("F32LE")[:64] * np.hanning(65)[:-1]
        right = (np.abs(np.fft.rfft(frame)) ** 2).astype("<f4")
        check(workload, right.tobytes())
        for wrong in right * 1.0001, right * np.nan, right[:-1]:
            with self.assertRaises(BenchError):
                check(workload, wrong.astype("<f4").tobytes())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
