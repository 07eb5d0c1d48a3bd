/* The module gpuspectrogram._engine, a thin layer over the C API. _engine.pyi describes its
 * functions. Analyzers, streams and extractors travel in capsules. */
#pragma once

#include "python/extension/array.h"

#define SPEC_ANALYZER_CAPSULE "gpuspectrogram.analyzer"

/* Raises the exception that suits the error, unless a callback has raised one. Returns NULL. */
PyObject *spec_py_raise (const GError *error);

/* These go round a call of the C API, which then runs without the GIL. */
PyThreadState *spec_py_start_call (void);
void spec_py_end_call (PyThreadState *thread);

/* These go round Python's part in a callback of such a call. */
typedef struct {
  PyGILState_STATE gil;
  gboolean was_in_call;
} SpecPyCallback;
SpecPyCallback spec_py_start_callback (void);
void spec_py_end_callback (SpecPyCallback callback);

/* A fork waits for the calls that are under way, so a long one must say this often. */
void spec_py_let_forks_pass (void);

/* For calls that have released the GIL: runs Python's signal handlers now and then, and returns
 * FALSE if one has raised an exception, such as KeyboardInterrupt. */
gboolean spec_py_goes_on (void *unused);

/* Returns the settings in a dictionary, or NULL with an exception. */
GpuSpectrogramSettings *spec_py_make_settings (PyObject *dictionary);

PyObject *spec_py_from_shape (const GpuSpectrogramShape *shape);

/* Describes work on `device`, in a workspace that need not be aligned and may be None. */
GpuSpectrogramCuda spec_py_describe_cuda (int device, void *stream, const SpecArray *workspace);

/* Converters for PyArg_ParseTuple (). */
int spec_py_to_analyzer (PyObject *capsule, void *analyzer);
int spec_py_to_sample_type (PyObject *name, void *type);
int spec_py_to_pointer (PyObject *number, void *pointer);

extern PyMethodDef spec_py_analyzer_functions[];
extern PyMethodDef spec_py_extractor_functions[];
extern PyMethodDef spec_py_fork_functions[];
extern PyMethodDef spec_py_inverse_functions[];
extern PyMethodDef spec_py_inverse_stream_functions[];
extern PyMethodDef spec_py_result_functions[];
extern PyMethodDef spec_py_run_functions[];
extern PyMethodDef spec_py_stream_functions[];
