"""Runs the installed SciPy's own tests on gpuspectrogram.signal, with float32's tolerance."""

import os
import sys
import types
import unittest

import numpy as np
import pytest
import scipy.signal
from gpuspectrogram import signal
from scipy.signal.tests import test_spectral

# A share of the largest value, for the tests that allow less.
TOLERANCE = 2e-6

# This one divides by windows that fall to 1e-3 where they overlap, which magnifies rounding errors.
ILL_CONDITIONED = "test_roundtrip_nola_not_cola"

# These must raise NotImplementedError, with a message that holds the word.
REFUSED = {
    "TestWelch.test_average": "median",
    "TestCSD.test_copied_data": "median",
    **{
        f"{group}.test_{name}": "detrend"
        for group in ("TestWelch", "TestCSD")
        for name in ("no_detrending", *(f"detrend_external{e}" for e in ("", "_nd_m1", "_nd_0")))
    },
}


def assert_allclose(actual, desired, rtol=1e-7, atol=0, **others):
    """Where zeros are expected, the tests' signals are of about 1."""
    peak = np.abs(desired).max() or 1
    peak *= 100 if ILL_CONDITIONED in os.environ["PYTEST_CURRENT_TEST"] else 1
    np.testing.assert_allclose(actual, desired, rtol, max(atol, TOLERANCE * peak), **others)


def assert_close_with_type(actual, desired, **tolerances):
    np.testing.assert_equal((actual.dtype, actual.shape), (desired.dtype, desired.shape))
    assert_allclose(actual, desired, **tolerances)


class Outcomes:
    """A plugin of pytest's, which keeps each test's exception, and whether it called us."""

    def __init__(self):
        self.calls = 0
        self.of_ours = {}

    def count(self, function):
        def counted(*arguments, **keywords):
            self.calls += 1
            return function(*arguments, **keywords)

        return counted

    def pytest_runtest_makereport(self, item, call):
        if call.when == "call" and self.calls:
            self.of_ours[f"{item.cls.__name__}.{item.name}"] = call.excinfo and call.excinfo.value
        self.calls = 0


class SciPys(unittest.TestCase):
    def test_spectral(self):
        outcomes = Outcomes()
        ours = {name: outcomes.count(getattr(signal, name)) for name in signal.__all__}
        vars(test_spectral).update(
            ours,
            signal=types.SimpleNamespace(**vars(scipy.signal) | ours),
            assert_allclose=assert_allclose,
            xp_assert_close=assert_close_with_type,
            assert_array_almost_equal_nulp=lambda a, b, nulp=1: assert_allclose(a, b),
        )
        options = ["--noconftest", "-p", "no:cacheprovider", "-p", "no:terminal", "-k"]
        pytest.main([test_spectral.__file__, *options, "not Lombscargle"], [outcomes])

        self.assertGreater(len(outcomes.of_ours), 100)
        self.assertLessEqual(REFUSED.keys(), outcomes.of_ours.keys())
        for name, error in outcomes.of_ours.items():
            with self.subTest(name):
                if name in REFUSED:
                    self.assertIsInstance(error, NotImplementedError)
                    self.assertIn(REFUSED[name], str(error))
                elif error:
                    raise error
        print(
            f"{len(outcomes.of_ours)} tests, of which {len(REFUSED)} are refused", file=sys.stderr
        )


if __name__ == "__main__":
    unittest.main()
