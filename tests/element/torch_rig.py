"""Drives the element from PyTorch through ctypes, so it needs no PyGObject.

A test program that imports this takes: PLUGIN LIBRARY [cuda|cpu] [TEST...]
"""

import ctypes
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
    if os.environ.get("GPUSPECTROGRAM_REQUIRE_GPU", "0") not in ("", "0"):
        sys.exit(cause)
    raise unittest.SkipTest(cause)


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
gobject = ctypes.CDLL("libgobject-2.0.so.0")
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
structure_to_string = bind(gst, "gst_structure_to_string", c_char_p, P)
push_buffer = bind(app, "gst_app_src_push_buffer", c_int, P, P)
pull_sample = bind(app, "gst_app_sink_try_pull_sample", P, P, c_uint64)
get_pointer = bind(ours, "gpu_spectrogram_buffer_get_device_pointer", P, P, POINTER(c_int))
to_dlpack = bind(ours, "gpu_spectrogram_buffer_to_dlpack", P, P, P, P)
to_versioned = bind(ours, "gpu_spectrogram_buffer_to_dlpack_versioned", P, P, P, P)
from_dlpack = bind(ours, "gpu_spectrogram_buffer_new_from_dlpack", P, P, c_int, P, P)
open_capsule = ctypes.PYFUNCTYPE(P, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(py_object, P, c_char_p, P)(("PyCapsule_New", ctypes.pythonapi))

# A capsule keeps these pointers, not a copy of the text.
CAPSULE_NAME, USED_NAME, VERSIONED_NAME = b"dltensor", b"used_dltensor", b"dltensor_versioned"


def wrap(tensor):
    """A buffer of [channels][samples], which takes the tensor over."""
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    buffer = from_dlpack(open_capsule(capsule, CAPSULE_NAME), 48000, None, None)
    assert buffer, "the tensor was refused"
    rename_capsule(capsule, USED_NAME)
    return buffer


class Stream:
    """Each call of next_batch() pushes exactly one batch of noise."""

    def __init__(self, output="power", properties="", input_device=None):
        backend = "gpu" if DEVICE == "cuda" else "cpu"
        description = (
            "appsrc name=source caps=audio/x-raw,format=F32LE,layout=interleaved,rate=48000,"
            f"channels={CHANNELS} ! gpuspectrogram backend={backend} output-memory=device "
            f"output={output} fft-size={FFT} hop-size={HOP} batch-frames={BATCH} "
            f"{properties} name=analysis ! appsink name=sink sync=false"
        )
        self.output = output
        self.input_device = input_device
        self.pipeline = parse_launch(description.encode(), None)
        self.source = get_by_name(self.pipeline, b"source")
        self.sink = get_by_name(self.pipeline, b"sink")
        self.audio = torch.empty(0, CHANNELS)
        set_state(self.pipeline, STATE_PLAYING)

    def close(self):
        set_state(self.pipeline, STATE_NULL)
        for each in (self.source, self.sink, self.pipeline):
            unref_object(each)

    def read_stats(self):
        element, stats = get_by_name(self.pipeline, b"analysis"), P()
        gobject.g_object_get(P(element), b"stats", ctypes.byref(stats), None)
        unref_object(element)
        return structure_to_string(stats).decode()

    def push_batch(self):
        """Returns the right values."""
        needed = FFT + (BATCH - 1) * HOP
        overlap = self.audio[BATCH * HOP :]
        fresh = torch.rand(needed - len(overlap), CHANNELS) - 0.5
        self.audio = torch.cat([overlap, fresh])
        if self.input_device:
            push_buffer(self.source, wrap(fresh.to(self.input_device).T))
        else:
            push_buffer(self.source, new_buffer(fresh.data_ptr(), fresh.numel() * 4))

        window = torch.hann_window(FFT, dtype=torch.float64)
        right = torch.fft.rfft(self.audio.double().unfold(0, FFT, HOP) * window)
        return right if self.output == "complex" else right.abs() ** 2

    def pull(self, export=to_dlpack, name=CAPSULE_NAME):
        """Returns the tensor, the buffer's device pointer and its mapped values."""
        sample = pull_sample(self.sink, PATIENCE)
        assert sample, "no buffer came; GST_DEBUG=gpuspectrogram:4 says why"
        buffer = get_buffer(sample)
        managed = export(buffer, get_caps(sample), None)
        tensor = torch.from_dlpack(new_capsule(managed, name, None))
        pointer = get_pointer(buffer, None)
        mapped = torch.empty(tensor.shape, dtype=tensor.dtype)
        extract(buffer, 0, mapped.data_ptr(), mapped.numel() * mapped.element_size())
        unref(sample)
        return tensor, pointer, mapped

    def next_batch(self, *how):
        right = self.push_batch()
        return *self.pull(*how), right


class Case(unittest.TestCase):
    def assert_right(self, tensor, right):
        self.assertEqual(tensor.shape, (BATCH, CHANNELS, FFT // 2 + 1))
        error = (tensor - right.to(tensor.device)).norm() / right.norm()
        self.assertLess(error.item(), 1e-5)


def main():
    bind(gst, "gst_init", None, P, P)(None, None)
    # The registry has it already if it is on the plugin path, and then loads that file.
    assert load_plugin(os.path.abspath(PLUGIN).encode(), None), f"{PLUGIN} does not load"
    unittest.main(argv=[sys.argv[0], *REST[1:]])
