"""On a nearly full card, a call gives its result or PyTorch's own error. It runs alone."""

import contextlib
import unittest

import gpuspectrogram as gs
from arrays import MEL, RATE, noise
from tensors import DEVICE, torch
from trials import DOUBLE, assert_near

MIB = 1 << 20
ROOMS = [0, 2 * MIB, 4 * MIB, 8 * MIB, 16 * MIB, 32 * MIB, 64 * MIB, 128 * MIB, 1024 * MIB]
KINDS = [
    {"fft_size": 1024, "hop_size": 256},
    {"fft_size": 150, "hop_size": 50},
    {"fft_size": 302, "hop_size": 100, "backend": "cufft"},
]


def take_all_memory():
    """Returns tensors that fill the card, in pieces as a training program has them."""
    pieces = []
    for size in 1024 * MIB, 64 * MIB, 20 * MIB, MIB:
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            while True:
                pieces.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    return pieces


@contextlib.contextmanager
def leave_room(room):
    with contextlib.ExitStack() as afterwards:
        if DOUBLE:
            DOUBLE.spec_test_leave_room(room)
            afterwards.callback(DOUBLE.spec_test_leave_room, 1 << 34)
        else:
            spare = [torch.empty(MIB, dtype=torch.uint8, device="cuda") for _ in range(room // MIB)]
            afterwards.callback(torch.cuda.empty_cache)
            afterwards.callback(take_all_memory().clear)
            spare.clear()
            torch.cuda.empty_cache()
            assert torch.cuda.mem_get_info()[0] < room + 64 * MIB
        yield


class Work:
    """Takes the analysis, the inverse and their gradients, and no kernel of PyTorch's."""

    def __init__(self, settings):
        self.features = gs.Analyzer(RATE, **MEL | settings)
        self.transform = gs.Analyzer(RATE, **settings, output="complex", padding="reflect")
        self.x = torch.from_numpy(noise(2, 4000)).to(DEVICE).requires_grad_()
        frames = self.features.count_frames(4000)
        self.weights = torch.from_numpy(noise(2, frames, MEL["mel_bands"])).to(DEVICE)

    def __call__(self):
        y = self.features(self.transform.inverse(self.transform(self.x), 4000))
        return torch.autograd.grad(y, self.x, self.weights)[0]


class FullCard(unittest.TestCase):
    def setUp(self):
        # Autograd starts its thread for the GPU while there is room.
        torch.ones(2, device=DEVICE, requires_grad=True).sum().backward()

    def test_a_call_gives_its_result_or_pytorchs_error_and_works_afterwards(self):
        for settings in KINDS:
            works, gradients = [Work(settings) for _ in ROOMS], {}
            for room, work in zip(ROOMS, works, strict=True):
                with leave_room(room):
                    try:
                        gradients[room] = work()
                    except torch.cuda.OutOfMemoryError as error:
                        self.assertIn("CUDA out of memory", str(error))
            print(f"{settings} works with {[room // MIB for room in gradients]} MiB free")
            self.assertIn(ROOMS[-1], gradients)
            # A real card may have scraps left that hold this little work.
            self.assertFalse(DOUBLE and 0 in gradients)
            expected = gradients[ROOMS[-1]].cpu().numpy()
            for gradient in [*gradients.values(), *(work() for work in works)]:
                assert_near(gradient.cpu().numpy(), expected, 1e-4)

    @unittest.skipIf(DOUBLE, "needs a GPU")
    def test_pytorchs_cache_is_emptied_to_make_room(self):
        for settings in KINDS:
            work = Work(settings)
            take_all_memory()
            self.assertLess(torch.cuda.mem_get_info()[0], 64 * MIB)
            gradient = work()
            torch.cuda.empty_cache()
            assert_near(gradient.cpu().numpy(), Work(settings)().cpu().numpy(), 1e-4)


if __name__ == "__main__":
    unittest.main()
