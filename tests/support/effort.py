"""How much the tests try. effort.h describes the variables."""

import os


def number(variable, otherwise):
    return int(os.environ.get(variable) or otherwise)


THOROUGH = number("GPUSPECTROGRAM_TEST_THOROUGH", 0) != 0


def first_seed(usual):
    return number("GPUSPECTROGRAM_TEST_SEED", usual)


def rounds(usual, thorough=None):
    """How often a random test goes round. By default, the thorough run takes ten times as many."""
    return number("GPUSPECTROGRAM_TEST_ROUNDS", (thorough or 10 * usual) if THOROUGH else usual)
