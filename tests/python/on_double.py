"""Runs a test with the test double for a GPU: on_double.py ENGINE TEST [ARGUMENT...]

The double's device memory is ordinary memory. So the frameworks' arrays stay on the host, and the
engine is told that they lie on a GPU. It then takes its kernels, streams and workspaces.
"""

import ctypes
import importlib.util
import runpy
import sys

CUDA = 2  # DLPack's number for it


class TensorHead(ctypes.Structure):
    _fields_ = ("data", ctypes.c_void_p), ("device_type", ctypes.c_int32)


open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(TensorHead), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def move_to_gpu(function):
    def call(handle, *arguments):
        for argument in arguments:
            if type(argument).__name__ == "PyCapsule":
                open_capsule(argument, b"dltensor").contents.device_type = CUDA
        try:
            return function(handle, *arguments)
        finally:
            double.spec_test_finish_double()

    return call


_, path, *sys.argv = sys.argv
spec = importlib.util.spec_from_file_location("gpuspectrogram._engine", path)
engine = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(engine)
double = engine.double = ctypes.CDLL(path)
double.spec_test_leave_room.argtypes = (ctypes.c_size_t,)
double.spec_test_install_double()
engine.run, engine.invert = move_to_gpu(engine.run), move_to_gpu(engine.invert)
runpy.run_path(sys.argv[0], run_name="__main__")
