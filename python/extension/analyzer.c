/* Makes analyzers, and answers questions about them. */
#include "python/extension/engine.h"

static gboolean
set_array (GpuSpectrogramSettings *settings, const char *name, PyObject *value, GError **error)
{
  SpecArray array;
  gboolean is_set = spec_array_open (&array, value, FALSE);
  if (is_set &&
      (array.kind != 'f' || array.item_size != sizeof (double) || array.axes != 2 ||
          !array.buffer.obj || !PyBuffer_IsContiguous (&array.buffer, 'C') ||
          array.shape[0] > G_MAXINT || array.shape[1] > G_MAXINT)) {
    PyErr_Format (PyExc_ValueError, "The array for %s must be a vector or a matrix.", name);
    is_set = FALSE;
  }
  is_set = is_set &&
      gpu_spectrogram_settings_set_array (
          settings, name, (const double *) array.data, array.shape[0], array.shape[1], error);
  spec_array_close (&array);
  return is_set;
}

GpuSpectrogramSettings *
spec_py_make_settings (PyObject *dictionary)
{
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  PyObject *key, *value;
  for (Py_ssize_t position = 0; PyDict_Next (dictionary, &position, &key, &value);) {
    g_autoptr (GError) error = NULL;
    const char *name = PyUnicode_AsUTF8AndSize (key, NULL);
    char *text = NULL;
    if (!name || (PyBytes_Check (value) && PyBytes_AsStringAndSize (value, &text, NULL) != 0))
      return NULL;
    if (!(text ? gpu_spectrogram_settings_set (settings, name, text, &error)
               : set_array (settings, name, value, &error))) {
      if (error)
        spec_py_raise (error);
      return NULL;
    }
  }
  return g_steal_pointer (&settings);
}

static void
free_analyzer (PyObject *capsule)
{
  gpu_spectrogram_analyzer_free (PyCapsule_GetPointer (capsule, SPEC_ANALYZER_CAPSULE));
}

static PyObject *
new_analyzer (PyObject *module, PyObject *arguments)
{
  double rate;
  PyObject *dictionary;
  if (!PyArg_ParseTuple (arguments, "dO!", &rate, &PyDict_Type, &dictionary))
    return NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramSettings) settings = spec_py_make_settings (dictionary);
  if (!settings)
    return NULL;

  PyThreadState *thread = spec_py_start_call ();
  GpuSpectrogramAnalyzer *analyzer = gpu_spectrogram_analyzer_new_at_rate (settings, rate, &error);
  spec_py_end_call (thread);
  if (!analyzer)
    return spec_py_raise (error);
  gpu_spectrogram_analyzer_set_goes_on (analyzer, spec_py_goes_on, NULL);
  return PyCapsule_New (analyzer, SPEC_ANALYZER_CAPSULE, free_analyzer);
}

static PyObject *
get_setting (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  const char *name;
  if (!PyArg_ParseTuple (arguments, "O&s", spec_py_to_analyzer, &analyzer, &name))
    return NULL;
  g_autofree char *text = gpu_spectrogram_analyzer_get_setting (analyzer, name);
  return PyUnicode_DecodeFSDefault (text ? text : "");
}

static PyObject *
get_array (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  const char *name;
  if (!PyArg_ParseTuple (arguments, "O&s", spec_py_to_analyzer, &analyzer, &name))
    return NULL;
  guint rows, columns;
  const double *values = gpu_spectrogram_analyzer_get_array (analyzer, name, &rows, &columns);
  const Py_ssize_t size = (Py_ssize_t) (sizeof (double) * rows * columns);
  return Py_BuildValue ("NI", PyBytes_FromStringAndSize ((const char *) values, size), rows);
}

static PyObject *
get_warning (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramAnalyzer *analyzer;
  if (!spec_py_to_analyzer (capsule, &analyzer))
    return NULL;
  return Py_BuildValue ("z", gpu_spectrogram_analyzer_get_warning (analyzer));
}

static PyObject *
get_backend (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramAnalyzer *analyzer;
  if (!spec_py_to_analyzer (capsule, &analyzer))
    return NULL;
  return Py_BuildValue ("z", gpu_spectrogram_analyzer_get_backend (analyzer));
}

static PyObject *
get_fall_back (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramAnalyzer *analyzer;
  if (!spec_py_to_analyzer (capsule, &analyzer))
    return NULL;
  return Py_BuildValue ("z", gpu_spectrogram_analyzer_get_fall_back (analyzer));
}

static PyObject *
get_frequency (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  unsigned bin;
  if (!PyArg_ParseTuple (arguments, "O&I", spec_py_to_analyzer, &analyzer, &bin))
    return NULL;
  return PyFloat_FromDouble (gpu_spectrogram_analyzer_get_frequency (analyzer, bin));
}

static PyObject *
get_times (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  Py_buffer view;
  if (!PyArg_ParseTuple (arguments, "O&w*", spec_py_to_analyzer, &analyzer, &view))
    return NULL;
  double *times = view.buf;
  for (gint64 frame = 0; frame < view.len / (gint64) sizeof *times; frame++)
    times[frame] = gpu_spectrogram_analyzer_get_time (analyzer, frame);
  PyBuffer_Release (&view);
  return Py_NewRef (Py_None);
}

static PyObject *
get_resampling_ratio (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramAnalyzer *analyzer;
  if (!spec_py_to_analyzer (capsule, &analyzer))
    return NULL;
  guint up, down;
  gpu_spectrogram_analyzer_get_resampling_ratio (analyzer, &up, &down);
  return Py_BuildValue ("II", up, down);
}

static PyObject *
get_shape (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  long long length;
  guint channels;
  if (!PyArg_ParseTuple (arguments, "O&LI", spec_py_to_analyzer, &analyzer, &length, &channels))
    return NULL;
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, channels, length, &shape);
  return spec_py_from_shape (&shape);
}

static PyObject *
count_audio_frames (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  long long length;
  if (!PyArg_ParseTuple (arguments, "O&L", spec_py_to_analyzer, &analyzer, &length))
    return NULL;
  return PyLong_FromLongLong (gpu_spectrogram_analyzer_count_audio_frames (analyzer, length));
}

static PyObject *
count_samples (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  long long frames;
  if (!PyArg_ParseTuple (arguments, "O&L", spec_py_to_analyzer, &analyzer, &frames))
    return NULL;
  return PyLong_FromLongLong (gpu_spectrogram_analyzer_count_samples (analyzer, frames));
}

static PyObject *
check_settings (PyObject *capsule, gboolean (*check) (const GpuSpectrogramAnalyzer *, GError **))
{
  GpuSpectrogramAnalyzer *analyzer;
  g_autoptr (GError) error = NULL;
  if (!spec_py_to_analyzer (capsule, &analyzer))
    return NULL;
  return check (analyzer, &error) ? Py_NewRef (Py_None) : spec_py_raise (error);
}

static PyObject *
check_gradient (PyObject *module, PyObject *capsule)
{
  return check_settings (capsule, gpu_spectrogram_analyzer_check_gradient);
}

static PyObject *
check_inverse (PyObject *module, PyObject *capsule)
{
  return check_settings (capsule, gpu_spectrogram_analyzer_check_inverse);
}

PyMethodDef spec_py_analyzer_functions[] = {
    {"new_analyzer", new_analyzer, METH_VARARGS, NULL},
    {"get_setting", get_setting, METH_VARARGS, NULL},
    {"get_array", get_array, METH_VARARGS, NULL},
    {"get_warning", get_warning, METH_O, NULL},
    {"get_backend", get_backend, METH_O, NULL},
    {"get_fall_back", get_fall_back, METH_O, NULL},
    {"get_frequency", get_frequency, METH_VARARGS, NULL},
    {"get_times", get_times, METH_VARARGS, NULL},
    {"get_resampling_ratio", get_resampling_ratio, METH_O, NULL},
    {"get_shape", get_shape, METH_VARARGS, NULL},
    {"count_audio_frames", count_audio_frames, METH_VARARGS, NULL},
    {"count_samples", count_samples, METH_VARARGS, NULL},
    {"check_gradient", check_gradient, METH_O, NULL},
    {"check_inverse", check_inverse, METH_O, NULL},
    {0},
};
