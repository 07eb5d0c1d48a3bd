"""A dry run of the benchmark's sweep. It needs PyTorch and SciPy, and the package on its path."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.dont_write_bytecode = True
sys.path.insert(0, str(BENCH))

from report import Report
from rig import Rig
from sweep import Result, Sweep
from sweep_cases import Case, draw_cases, read_cases
from training import INVERSES, LOSSES, training_row


def measure(cases):
    return list(Sweep(on_gpu=False, scale=0.001, timeout=120).measure(cases))


class SweepTest(unittest.TestCase):
    def test_drawn_and_listed_cases_are_right(self):
        # Resampling would need torchaudio.
        cases = [case for case in draw_cases(1, 30) if " rate=" not in case]
        streams = read_cases(BENCH / "cases/streams.txt")
        cases += [streams[0], streams[4], *streams[-2:]]
        host = read_cases(BENCH / "cases/host.txt")
        results = measure([*cases, host[0], host[-3]])
        self.assertEqual([str(result) for result in results if result.fault], [])
        self.assertTrue(all(result.ours and result.peer for result in results))

    def test_inverses_and_gradients_are_right(self):
        results = measure(draw_cases(1, 10, "inverse") + draw_cases(1, 10, "gradient"))
        self.assertEqual([str(result) for result in results if result.fault], [])
        self.assertEqual({result.lead for result in results}, {2, 3})

    def test_pairs_are_right(self):
        cases = [case for case in draw_cases(1, 16, "pairs") if Case.parse(case).channels <= 8]
        results = measure(cases)
        self.assertEqual([str(result) for result in results if result.fault], [])
        self.assertEqual(set().union(*(result.peers for result in results)), {"matmul", "vecdot"})

    def test_calls_of_signal_are_right(self):
        results = measure(draw_cases(1, 20, "signal"))
        self.assertEqual([str(result) for result in results if result.fault], [])
        self.assertTrue(all(result.ours and result.peer for result in results))

    def test_each_kind_of_training_task_is_right(self):
        with tempfile.TemporaryDirectory() as folder:
            rig = Rig(Path(folder), Path(folder), False, True, 0.001, 120, "", compiles=False)
            report = Report(Path(folder, "bench.json"), {})
            for workload in LOSSES[1], LOSSES[3], INVERSES[-1]:
                training_row(rig, report, workload)
            results = json.loads(Path(folder, "bench.json").read_text())["results"]
        self.assertEqual([bool(each.get("ratio")) for each in results], [True, False] * 2 + [True])
        self.assertTrue(results[1]["met"], "a mel loss saves too much for its backward pass")

    def test_a_bad_case_costs_only_itself(self):
        # The reference knows no weighting, so that result must count as wrong.
        kinds = "fft_size=1", "weighting=a", "work=gradient weighting=a", "log=db"
        refused, wrong, wrong_gradient, right = measure([f"samples=9000 {each}" for each in kinds])
        self.assertIn("gradient is off by", wrong_gradient.fault)
        self.assertIn("ValueError", refused.fault)
        self.assertIn("off by", wrong.fault)
        self.assertEqual(right.fault, "")

    def test_a_case_reads_back_as_it_was_printed(self):
        cases = draw_cases(2, 1000)
        self.assertEqual([str(Case.parse(case)) for case in cases], cases)
        self.assertNotEqual(draw_cases(3, 10), cases[:10])

    def test_a_limit_is_never_below_the_floor(self):
        result = Result("", ours=2, peers={"slow": 12, "quick": 8}, lead=4, allowance=0.5)
        self.assertEqual((result.limit, result.misses), (2.5, False))
        result.floor, result.ours = 10, 14
        self.assertEqual((result.limit, result.misses), (13, True))


if __name__ == "__main__":
    unittest.main()
