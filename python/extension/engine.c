/* The module itself, and what its functions share. */
#include "python/extension/engine.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Looking for signals needs the GIL, which another thread may hold for a while. */
#define SIGNAL_PERIOD (100 * G_TIME_SPAN_MILLISECOND)

PyObject *
spec_py_raise (const GError *error)
{
  PyObject *const types[] = {[GPU_SPECTROGRAM_ERROR_SETTINGS] = PyExc_ValueError,
      [GPU_SPECTROGRAM_ERROR_UNSUPPORTED] = PyExc_ValueError,
      [GPU_SPECTROGRAM_ERROR_NO_MEMORY] = PyExc_MemoryError,
      [GPU_SPECTROGRAM_ERROR_LAYOUT] = PyExc_BufferError,
      [GPU_SPECTROGRAM_ERROR_NOT_FOUND] = PyExc_FileNotFoundError,
      [GPU_SPECTROGRAM_ERROR_FILE] = PyExc_OSError,
      [GPU_SPECTROGRAM_ERROR_NOT_AUDIO] = PyExc_ValueError,
      [GPU_SPECTROGRAM_ERROR_NOT_RESULT] = PyExc_ValueError};
  PyObject *type = (guint) error->code < G_N_ELEMENTS (types) ? types[error->code] : NULL;
  return PyErr_Occurred () ? NULL
                           : PyErr_Format (type ? type : PyExc_RuntimeError, "%s", error->message);
}

/* Python handles signals on the process's first thread only. */
gboolean
spec_py_goes_on (void *unused)
{
  static _Thread_local gint64 due;
  spec_py_let_forks_pass ();
  const gint64 now = g_get_monotonic_time ();
  if (now < due)
    return TRUE;
  due = now + SIGNAL_PERIOD;
  /* glibc has gettid () only from 2.30 on. */
  if (syscall (SYS_gettid) != getpid ())
    return TRUE;
  const SpecPyCallback callback = spec_py_start_callback ();
  const gboolean goes_on = !PyErr_Occurred () && PyErr_CheckSignals () == 0;
  spec_py_end_callback (callback);
  return goes_on;
}

PyObject *
spec_py_from_shape (const GpuSpectrogramShape *shape)
{
  static const char *const types[] = {[GPU_SPECTROGRAM_VALUE_FLOAT32] = "float32",
      [GPU_SPECTROGRAM_VALUE_COMPLEX64] = "complex64",
      [GPU_SPECTROGRAM_VALUE_FLOAT16] = "float16"};
  return Py_BuildValue ("siLLIIL", types[shape->type], shape->order, (long long) shape->clips,
      (long long) shape->frames, shape->channels, shape->bins, (long long) shape->signal_frames);
}

GpuSpectrogramCuda
spec_py_describe_cuda (int device, void *stream, const SpecArray *workspace)
{
  if (!workspace->data || workspace->device != device)
    return (GpuSpectrogramCuda){.device = device, .stream = stream};
  const gsize size = spec_array_count_bytes (workspace);
  const gsize misalignment = MIN (-(guintptr) workspace->data % 256, size);
  return (GpuSpectrogramCuda){device, stream, workspace->data + misalignment, size - misalignment};
}

int
spec_py_to_pointer (PyObject *number, void *pointer)
{
  *(void **) pointer = PyLong_AsVoidPtr (number);
  return !PyErr_Occurred ();
}

int
spec_py_to_analyzer (PyObject *capsule, void *analyzer)
{
  *(void **) analyzer = PyCapsule_GetPointer (capsule, SPEC_ANALYZER_CAPSULE);
  return *(void **) analyzer != NULL;
}

int
spec_py_to_sample_type (PyObject *name, void *type)
{
  /* In the order of GpuSpectrogramSampleType. */
  static const char *const names[] = {"uint8", "int8", "int16", "int24", "int24in32", "int32",
      "float32", "float64", "float16", "uint16"};
  for (guint i = 0; PyUnicode_Check (name) && i < G_N_ELEMENTS (names); i++) {
    if (PyUnicode_CompareWithASCIIString (name, names[i]) == 0) {
      *(GpuSpectrogramSampleType *) type = i;
      return TRUE;
    }
  }
  PyErr_Format (PyExc_TypeError, "Samples of type %S cannot be analysed.", name);
  return FALSE;
}

static PyObject *
set_cufft_folders (PyObject *module, PyObject *paths)
{
  const Py_ssize_t count = PyTuple_Size (paths);
  g_autofree const char **folders = g_new0 (const char *, count + 1);
  for (Py_ssize_t i = 0; i < count; i++) {
    folders[i] = PyBytes_AsString (PyTuple_GetItem (paths, i));
    if (!folders[i])
      return NULL;
  }
  gpu_spectrogram_set_cufft_folders (folders);
  return Py_NewRef (Py_None);
}

static int
fill_module (PyObject *module)
{
  gpu_spectrogram_set_spelling (GPU_SPECTROGRAM_SPELLING_KEYWORDS);
  g_auto (GStrv) list = gpu_spectrogram_list_settings ();
  g_autofree char *names = g_strjoinv (" ", list);
  const gboolean filled = PyModule_AddFunctions (module, spec_py_analyzer_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_extractor_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_fork_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_inverse_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_inverse_stream_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_result_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_run_functions) == 0 &&
      PyModule_AddFunctions (module, spec_py_stream_functions) == 0 &&
      PyModule_AddStringConstant (module, "SETTINGS", names) == 0 &&
      PyModule_AddStringConstant (module, "VERSION", gpu_spectrogram_get_version ()) == 0;
  return filled ? 0 : -1;
}

PyMODINIT_FUNC PyInit__engine (void);

PyMODINIT_FUNC
PyInit__engine (void)
{
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *) fill_module}, {0}};
  static PyMethodDef functions[] = {
      {"set_cufft_folders", set_cufft_folders, METH_VARARGS, NULL}, {0}};
  static PyModuleDef module = {
      PyModuleDef_HEAD_INIT, .m_name = "_engine", .m_methods = functions, .m_slots = slots};
  return PyModuleDef_Init (&module);
}
