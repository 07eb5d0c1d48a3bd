/* Takes the rows of an array from spectra back to samples, or takes the gradient of that. */
#include "python/extension/engine.h"

static gboolean
describe_inverse (const GpuSpectrogramAnalyzer *analyzer, GpuSpectrogramInverse *inverse,
    const SpecArray *spectra, const SpecArray *samples)
{
  if (!spec_array_is_packed (spectra, 'c', 2 * sizeof (float)) ||
      !spec_array_is_packed (samples, 'f', sizeof (float))) {
    PyErr_SetString (PyExc_BufferError, "The arrays must be packed, and of single precision.");
    return FALSE;
  }
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, 1, 0, &shape);
  const int row_axes = samples->axes - 1;
  gboolean suits = row_axes >= 0 && spectra->axes == row_axes + 2 &&
      spectra->device == samples->device && spectra->shape[row_axes + 1] == shape.bins;
  inverse->count = 1;
  for (int axis = 0; axis < row_axes && suits; axis++) {
    suits = spectra->shape[axis] == samples->shape[axis];
    inverse->count *= samples->shape[axis];
  }
  if (!suits) {
    PyErr_SetString (PyExc_ValueError, "The samples do not suit the spectra.");
    return FALSE;
  }
  inverse->frames = spectra->shape[row_axes];
  inverse->spectra = spectra->data;
  inverse->length = samples->shape[row_axes];
  inverse->samples = (float *) samples->data;
  return TRUE;
}

/* Returns 0, or the size of the workspace if that is too small. */
static PyObject *
perform (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramInverse *inverse, GpuSpectrogramCuda cuda)
{
  g_autoptr (GError) error = NULL;
  gsize needed = 0;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_analyzer_invert (
      analyzer, inverse, cuda.device == SPEC_ON_HOST ? NULL : &cuda, &error);
  if (g_error_matches (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_WORKSPACE)) {
    g_clear_error (&error);
    gpu_spectrogram_analyzer_get_inverse_workspace_size (
        analyzer, inverse, cuda.device, &needed, &error);
  }
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : PyLong_FromSize_t (needed);
}

static PyObject *
invert (PyObject *module, PyObject *arguments)
{
  enum {
    SPECTRA,
    SAMPLES,
    WORKSPACE,
    ARRAYS
  };
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramInverse inverse = {.channels = 1};
  PyObject *objects[ARRAYS];
  void *stream;
  SpecArray arrays[ARRAYS];
  if (!PyArg_ParseTuple (arguments, "O&OOpO&O", spec_py_to_analyzer, &analyzer, &objects[SPECTRA],
          &objects[SAMPLES], &inverse.takes_gradient, spec_py_to_pointer, &stream,
          &objects[WORKSPACE]) ||
      !spec_arrays_open (
          arrays, objects, ARRAYS, 1U << (inverse.takes_gradient ? SPECTRA : SAMPLES)))
    return NULL;

  PyObject *result = NULL;
  if (describe_inverse (analyzer, &inverse, &arrays[SPECTRA], &arrays[SAMPLES]))
    result = perform (analyzer, &inverse,
        spec_py_describe_cuda (arrays[SPECTRA].device, stream, &arrays[WORKSPACE]));
  spec_arrays_close (arrays, ARRAYS);
  return result;
}

static PyObject *
get_inverse_workspace_size (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  Py_ssize_t count;
  long long frames, length;
  int takes_gradient, device;
  if (!PyArg_ParseTuple (arguments, "O&nLLpi", spec_py_to_analyzer, &analyzer, &count, &frames,
          &length, &takes_gradient, &device))
    return NULL;

  const GpuSpectrogramInverse inverse = {
      count, 1, frames, .length = length, .takes_gradient = takes_gradient};
  g_autoptr (GError) error = NULL;
  gsize size = 0;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_analyzer_get_inverse_workspace_size (analyzer, &inverse, device, &size, &error);
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : PyLong_FromSize_t (size);
}

PyMethodDef spec_py_inverse_functions[] = {
    {"invert", invert, METH_VARARGS, NULL},
    {"get_inverse_workspace_size", get_inverse_workspace_size, METH_VARARGS, NULL},
    {0},
};
