/* The module itself, and what its functions share. */
#include "python/extension/engine.h"

#include "python/extension/sample-types.h"

PyObject *
spec_py_raise (const GError *error)
{
  PyObject *type = PyExc_RuntimeError;
  if (error->code == GPU_SPECTROGRAM_ERROR_SETTINGS ||
      error->code == GPU_SPECTROGRAM_ERROR_UNSUPPORTED)
    type = PyExc_ValueError;
  else if (error->code == GPU_SPECTROGRAM_ERROR_NO_MEMORY)
    type = PyExc_MemoryError;
  else if (error->code == GPU_SPECTROGRAM_ERROR_LAYOUT)
    type = PyExc_BufferError;
  return PyErr_Format (type, "%s", error->message);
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

int
spec_py_to_analyzer (PyObject *capsule, void *analyzer)
{
  *(void **) analyzer = PyCapsule_GetPointer (capsule, SPEC_ANALYZER_CAPSULE);
  return *(void **) analyzer != NULL;
}

int
spec_py_to_sample_type (PyObject *name, void *type)
{
  for (guint i = 0; PyUnicode_Check (name) && i < G_N_ELEMENTS (spec_py_sample_types); i++) {
    if (PyUnicode_CompareWithASCIIString (name, spec_py_sample_types[i]) == 0) {
      *(GpuSpectrogramSampleType *) type = i;
      return TRUE;
    }
  }
  PyErr_Format (PyExc_TypeError, "Samples of type %S cannot be analysed.", name);
  return FALSE;
}

static int
fill_module (PyObject *module)
{
  gpu_spectrogram_set_spelling (GPU_SPECTROGRAM_SPELLING_KEYWORDS);
  g_auto (GStrv) list = gpu_spectrogram_list_settings ();
  g_autofree char *names = g_strjoinv (" ", list);
  const gboolean filled = PyModule_AddFunctions (module, spec_py_analyzer_functions) == 0 &&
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
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_engine", .m_slots = slots};
  return PyModuleDef_Init (&module);
}
