"""gpuspectrogram check from outside, with every GPU hidden. tests/tools has its GPU paths."""

import json
import re
import unittest

from harness import BUILD, Case

CHECK = BUILD / "cli/gpuspectrogram", "check"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Check(Case):
    def test_a_machine_without_a_gpu_passes_unless_one_is_required(self):
        self.assertRegex(self.execute(*CHECK, env=NO_GPU), r"cpu +OK(.*\n)+OK: ")
        said = self.execute(*CHECK, "--require-gpu", status=1, env=NO_GPU)
        self.assertIn("FAILED: a GPU is required", said)

    def test_json(self):
        report = json.loads(self.execute(*CHECK, "--json", env=NO_GPU))
        self.assertEqual((report["ok"], report["gpus"]), (True, []))
        found = {entry["name"] for entry in report["elements"] if entry["found"]}
        plugin = self.execute("gst-inspect-1.0", "--plugin", "gpuspectrogram")
        self.assertEqual(found - {"spectrogramview"}, set(re.findall(r"^  (\w+): ", plugin, re.M)))
        cpu, *others = report["backends"]
        self.assertLess(cpu["relative_error"], 1e-5)
        self.assertEqual([entry["status"] for entry in others], ["unavailable"] * 2)
        self.assertTrue(all(entry["cause"] and entry["remedy"] for entry in others))

    def test_plugins_that_gstreamer_does_not_find(self):
        hidden = {"GST_PLUGIN_PATH_1_0": "", "GST_PLUGIN_SYSTEM_PATH_1_0": ""}
        hidden["GST_REGISTRY_1_0"] = str(self.folder / "registry")
        said = self.execute(*CHECK, env=NO_GPU | hidden)
        self.assertRegex(said, r"gpuspectrogram +NOT FOUND.*\n.*GST_PLUGIN_PATH")

    def test_usage(self):
        self.assertIn("--require-gpu", self.execute(*CHECK, "--help"))
        for mistake in "--fast", "file.wav", "--device=-5", "--device=010":
            self.assertIn("--help", self.execute(*CHECK, mistake, status=2))


if __name__ == "__main__":
    unittest.main()
