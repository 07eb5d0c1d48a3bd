"""pipelines/waterfall, with a test tone for a microphone and a file for a screen."""

import unittest

import numpy as np
from harness import HAS_VIEW, SOURCE, Case

WATERFALL = SOURCE / "pipelines/waterfall"
SOURCE_OPTION = "--source=audiotestsrc is-live=true freq=1000 num-buffers=20"
SCREEN = "video/x-raw,format=GRAY8,width=400,height=200 ! filesink location=screen.raw"
STAND_INS = SOURCE_OPTION, "--screen", SCREEN


@unittest.skipUnless(HAS_VIEW, "spectrogramview was not built")
class Waterfall(Case):
    def show(self, *properties):
        self.execute(WATERFALL, *STAND_INS, "view.axes=false", "view.colormap=gray", *properties)
        return np.fromfile(self.folder / "screen.raw", np.uint8).reshape(-1, 200, 400)[-1]

    def test_each_property_reaches_its_element(self):
        picture = self.show("rate=16000", "max-frequency=4000", "view.duration=1000000000")
        self.assertAlmostEqual(picture[:, 300].argmax(), 150, delta=1)

    def test_title_is_any_text(self):
        picture = self.show("view.title=a ! \"b\" <c> \\ 'd'")
        self.assertGreater(np.count_nonzero(picture[:25, :200] > 128), 50)

    def test_mistakes_are_named(self):
        for argument in ["colourmap=gray", "window-size=5000", "loud"]:
            output = self.execute(WATERFALL, *STAND_INS, argument, status=1)
            self.assertIn(argument.split("=")[0], output)

    def test_no_screen_is_an_error(self):
        env = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
        self.assertIn("found no screen", self.execute(WATERFALL, SOURCE_OPTION, status=1, env=env))


if __name__ == "__main__":
    unittest.main()
