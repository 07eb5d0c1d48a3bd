"""Holds this version to what a release offered and wrote. survey.py recorded that."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import survey
    from survey import Gst
except (ImportError, ValueError) as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

RELEASE = Path(__file__).parent / "0.1.0"
RECORDED = json.loads((RELEASE / "interface.json").read_text())


class Release(unittest.TestCase):
    def assert_holds(self, now, then, where):
        """Everything in `then` is in `now`, which may have more."""
        if isinstance(then, dict):
            for key, value in then.items():
                self.assertIn(key, now, where)
                self.assert_holds(now[key], value, f"{where}/{key}")
        elif where.endswith("/range"):
            self.assertTrue(now[0] <= then[0] and now[1] >= then[1], f"{where}: {now}")
        elif where.endswith("/fields") or "/flags/" in where:
            self.assertLessEqual(set(then), set(now), where)
        elif "/pads/" in where:
            self.assertTrue(Gst.Caps.from_string(then).is_subset(Gst.Caps.from_string(now)), where)
        elif isinstance(then, list):
            self.assertEqual(len(now), len(then), where)
            for index, value in enumerate(then):
                self.assert_holds(now[index], value, f"{where}/{index}")
        elif isinstance(then, float):
            self.assertAlmostEqual(now, then, delta=abs(then) * 1e-12, msg=where)
        else:
            self.assertEqual(now, then, where)

    def test_properties_signals_pads_and_flags(self):
        now = survey.describe_interface()
        self.assert_holds(now["flags"], RECORDED["flags"], "/flags")
        for name, then in RECORDED["elements"].items():
            with self.subTest(name):
                if name == "spectrogramview" and name not in now["elements"]:
                    self.skipTest("this build has no view plugin")
                self.assert_holds(now["elements"][name], then, name)

    def test_caps_numbers_and_files(self):
        for name, caps in RECORDED["caps"].items():
            with self.subTest(name), tempfile.TemporaryDirectory() as temporary:
                folder = Path(temporary)
                now = survey.run_job(name, folder)
                self.assertTrue(
                    Gst.Caps.from_string(now).is_subset(Gst.Caps.from_string(caps)), now
                )

                actual, expected = (np.load(place / f"{name}.npy") for place in (folder, RELEASE))
                self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
                self.assertLess(np.linalg.norm(actual - expected) / np.linalg.norm(expected), 1e-5)
                now, then = (
                    json.loads((p / f"{name}.json").read_text()) for p in (folder, RELEASE)
                )
                self.assert_holds(now, then, name)


if __name__ == "__main__":
    unittest.main()
