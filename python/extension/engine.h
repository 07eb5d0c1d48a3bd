/* The module gpuspectrogram._engine, a thin layer over the C API. _engine.pyi describes its
 * functions. Analyzers and streams travel in capsules. */
#pragma once

#include "python/extension/array.h"

#define SPEC_ANALYZER_CAPSULE "gpuspectrogram.analyzer"

/* Raises the exception that suits the error, and returns NULL. */
PyObject *spec_py_raise (const GError *error);

PyObject *spec_py_from_shape (const GpuSpectrogramShape *shape);

/* Converters for PyArg_ParseTuple (). */
int spec_py_to_analyzer (PyObject *capsule, void *analyzer);
int spec_py_to_sample_type (PyObject *name, void *type);

extern PyMethodDef spec_py_analyzer_functions[];
extern PyMethodDef spec_py_run_functions[];
extern PyMethodDef spec_py_stream_functions[];
