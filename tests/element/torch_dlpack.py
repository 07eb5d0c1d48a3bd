"""PyTorch takes the element's buffers through DLPack, without a copy, and sees the right values.

usage: torch_dlpack.py PLUGIN LIBRARY [cuda|cpu]

It needs no PyGObject. `cpu` checks the same for buffers in system memory.
"""

import ctypes
import gc
import os
import sys
import unittest
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p, py_object

PLUGIN, LIBRARY, *REST = sys.argv[1:]
DEVICE = REST[0] if REST else "cuda"
STATE_NULL, STATE_PLAYING = 1, 4
PATIENCE = 60 * 10**9
FFT, HOP, BATCH, CHANNELS = 1024, 256, 32, 2


def leave(cause):
    required = os.environ.get("GPUSPECTROGRAM_REQUIRE_GPU", "0") not in ("", "0")
    print(f"{'FAILED' if required else 'SKIPPED'}: {cause}")
    sys.exit(1 if required else 77)


try:
    import torch
except ImportError:
    leave("these tests need PyTorch.")
if DEVICE == "cuda" and not torch.cuda.is_available():
    leave("these tests need a GPU that PyTorch can use.")


def bind(library, name, result, *arguments):
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


P = c_void_p
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
app = ctypes.CDLL("libgstapp-1.0.so.0")
ours = ctypes.CDLL(os.path.abspath(LIBRARY))
load_plugin = bind(gst, "gst_plugin_load_file", P, c_char_p, P)
parse_launch = bind(gst, "gst_parse_launch", P, c_char_p, P)
get_by_name = bind(gst, "gst_bin_get_by_name", P, P, c_char_p)
set_state = bind(gst, "gst_element_set_state", c_int, P, c_int)
new_buffer = bind(gst, "gst_buffer_new_memdup", P, P, c_size_t)
extract = bind(gst, "gst_buffer_extract", c_size_t, P, c_size_t, P, c_size_t)
get_buffer = bind(gst, "gst_sample_get_buffer", P, P)
get_caps = bind(gst, "gst_sample_get_caps", P, P)
unref = bind(gst, "gst_mini_object_unref", None, P)
unref_object = bind(gst, "gst_object_unref", None, P)
push_buffer = bind(app, "gst_app_src_push_buffer", c_int, P, P)
pull_sample = bind(app, "gst_app_sink_try_pull_sample", P, P, c_uint64)
get_pointer = bind(ours, "gpu_spectrogram_buffer_get_device_pointer", P, P, POINTER(c_int))
to_dlpack = bind(ours, "gpu_spectrogram_buffer_to_dlpack", P, P, P, P)
new_capsule = ctypes.PYFUNCTYPE(py_object, P, c_char_p, P)(("PyCapsule_New", ctypes.pythonapi))

# A capsule keeps this pointer, not a copy of the text.
CAPSULE_NAME = b"dltensor"


class Stream:
    """Each call of next_batch() pushes exactly one batch of noise."""

    def __init__(self, output):
        backend = "gpu" if DEVICE == "cuda" else "cpu"
        description = (
            "appsrc name=source caps=audio/x-raw,format=F32LE,layout=interleaved,rate=48000,"
            f"channels={CHANNELS} ! gpuspectrogram backend={backend} output-memory=device "
            f"output={output} fft-size={FFT} hop-size={HOP} batch-frames={BATCH} "
            "! appsink name=sink sync=false"
        )
        self.output = output
        self.pipeline = parse_launch(description.encode(), None)
        self.source = get_by_name(self.pipeline, b"source")
        self.sink = get_by_name(self.pipeline, b"sink")
        self.audio = torch.empty(0, CHANNELS)
        set_state(self.pipeline, STATE_PLAYING)

    def close(self):
        set_state(self.pipeline, STATE_NULL)
        for each in (self.source, self.sink, self.pipeline):
            unref_object(each)

    def next_batch(self):
        """Returns the tensor, the buffer's device pointer, its mapped values and the right ones."""
        needed = FFT + (BATCH - 1) * HOP
        overlap = self.audio[BATCH * HOP :]
        fresh = torch.rand(needed - len(overlap), CHANNELS) - 0.5
        self.audio = torch.cat([overlap, fresh])
        push_buffer(self.source, new_buffer(fresh.data_ptr(), fresh.numel() * 4))

        sample = pull_sample(self.sink, PATIENCE)
        assert sample, "no buffer came; GST_DEBUG=gpuspectrogram:4 says why"
        buffer = get_buffer(sample)
        managed = to_dlpack(buffer, get_caps(sample), None)
        tensor = torch.from_dlpack(new_capsule(managed, CAPSULE_NAME, None))
        pointer = get_pointer(buffer, None)
        mapped = torch.empty(tensor.shape, dtype=tensor.dtype)
        extract(buffer, 0, mapped.data_ptr(), mapped.numel() * mapped.element_size())
        unref(sample)

        window = torch.hann_window(FFT, dtype=torch.float64)
        right = torch.fft.rfft(self.audio.double().unfold(0, FFT, HOP) * window)
        return tensor, pointer, mapped, right if self.output == "complex" else right.abs() ** 2


class DLPackTest(unittest.TestCase):
    def assert_right(self, tensor, right):
        self.assertEqual(tensor.shape, (BATCH, CHANNELS, FFT // 2 + 1))
        error = (tensor - right.to(tensor.device)).norm() / right.norm()
        self.assertLess(error.item(), 1e-5)

    def test_tensor_is_the_buffer_and_outlives_the_pipeline(self):
        for output, dtype in (("power", torch.float32), ("complex", torch.complex64)):
            stream = Stream(output)
            tensor, pointer, mapped, right = stream.next_batch()
            stream.close()
            self.assertEqual((tensor.device.type, tensor.dtype), (DEVICE, dtype))
            self.assertEqual(pointer, tensor.data_ptr() if DEVICE == "cuda" else None)
            self.assertTrue(torch.equal(tensor.cpu(), mapped))
            self.assert_right(tensor, right)

    def test_kept_tensors_stay_right_and_freed_ones_return_to_the_pool(self):
        stream = Stream("power")
        self.addCleanup(stream.close)
        kept = [stream.next_batch() for _ in range(40)]
        self.assertEqual([kept[0][0].device.type, kept[-1][0].device.type], [DEVICE, "cpu"])
        for tensor, _, _, right in kept:
            self.assert_right(tensor, right)

        del kept
        gc.collect()
        for _ in range(40):
            tensor, _, _, right = stream.next_batch()
            self.assertEqual(tensor.device.type, DEVICE)
            self.assert_right(tensor, right)


if __name__ == "__main__":
    bind(gst, "gst_init", None, P, P)(None, None)
    # The registry has it already if it is on the plugin path, and then loads that file.
    assert load_plugin(os.path.abspath(PLUGIN).encode(), None), f"{PLUGIN} does not load"
    unittest.main(argv=sys.argv[:1])
