/* Reads stored results. The package sees to it that one thread at a time uses each. */
#include "python/extension/engine.h"

#define RESULT_CAPSULE "gpuspectrogram.result"

static void
free_result (PyObject *capsule)
{
  gpu_spectrogram_result_free (PyCapsule_GetPointer (capsule, RESULT_CAPSULE));
}

static PyObject *
open_result (PyObject *module, PyObject *path)
{
  const char *location = NULL;
  if (!PyArg_Parse (path, "y", &location))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  g_autoptr (GpuSpectrogramResult) result = gpu_spectrogram_result_open (location, &error);
  g_autofree char *text = result ? gpu_spectrogram_result_describe (result, &error) : NULL;
  spec_py_end_call (thread);
  if (!text)
    return spec_py_raise (error);
  GpuSpectrogramShape shape;
  gpu_spectrogram_result_get_shape (result, &shape);
  return Py_BuildValue ("NNy",
      PyCapsule_New (g_steal_pointer (&result), RESULT_CAPSULE, free_result),
      spec_py_from_shape (&shape), text);
}

static PyObject *
read_result (PyObject *module, PyObject *arguments)
{
  PyObject *capsule;
  long long first, count;
  Py_buffer values;
  if (!PyArg_ParseTuple (arguments, "OLLw*", &capsule, &first, &count, &values))
    return NULL;
  GpuSpectrogramResult *result = PyCapsule_GetPointer (capsule, RESULT_CAPSULE);
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  const gboolean done =
      result && gpu_spectrogram_result_read (result, first, count, values.buf, &error);
  spec_py_end_call (thread);
  PyBuffer_Release (&values);
  if (!result)
    return NULL;
  return done ? Py_NewRef (Py_None) : spec_py_raise (error);
}

static PyObject *
measure_broadband (PyObject *module, PyObject *arguments)
{
  const char *description;
  Py_buffer spectra, levels;
  if (!PyArg_ParseTuple (arguments, "sy*w*", &description, &spectra, &levels))
    return NULL;
  PyThreadState *thread = spec_py_start_call ();
  const char *unit = gpu_spectrogram_measure_broadband (
      description, spectra.buf, levels.len / sizeof (float), levels.buf);
  spec_py_end_call (thread);
  PyBuffer_Release (&spectra);
  PyBuffer_Release (&levels);
  return Py_BuildValue ("z", unit);
}

PyMethodDef spec_py_result_functions[] = {
    {"open_result", open_result, METH_O, NULL},
    {"read_result", read_result, METH_VARARGS, NULL},
    {"measure_broadband", measure_broadband, METH_VARARGS, NULL},
    {0},
};
