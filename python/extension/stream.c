/* Streams. The package sees to it that one thread at a time uses each. */
#include "python/extension/engine.h"

#define STREAM_CAPSULE "gpuspectrogram.stream"

static int
to_stream (PyObject *capsule, void *stream)
{
  *(void **) stream = PyCapsule_GetPointer (capsule, STREAM_CAPSULE);
  return *(void **) stream != NULL;
}

static void
free_stream (PyObject *capsule)
{
  gpu_spectrogram_stream_free (PyCapsule_GetPointer (capsule, STREAM_CAPSULE));
}

static PyObject *
new_stream (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramSampleType type;
  unsigned channels;
  long long expected_length;
  if (!PyArg_ParseTuple (arguments, "O&O&IL", spec_py_to_analyzer, &analyzer,
          spec_py_to_sample_type, &type, &channels, &expected_length))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  GpuSpectrogramStream *stream =
      gpu_spectrogram_stream_new (analyzer, type, channels, expected_length, &error);
  spec_py_end_call (thread);
  return stream ? PyCapsule_New (stream, STREAM_CAPSULE, free_stream) : spec_py_raise (error);
}

static PyObject *
describe_ready (const GpuSpectrogramStream *stream)
{
  GpuSpectrogramShape shape;
  gpu_spectrogram_stream_get_shape (stream, &shape);
  return spec_py_from_shape (&shape);
}

static PyObject *
push (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramStream *stream;
  Py_buffer samples;
  long long length;
  if (!PyArg_ParseTuple (arguments, "O&y*L", to_stream, &stream, &samples, &length))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_stream_push (stream, samples.buf, length, &error);
  spec_py_end_call (thread);
  PyBuffer_Release (&samples);
  return error ? spec_py_raise (error) : describe_ready (stream);
}

static PyObject *
finish (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramStream *stream;
  if (!to_stream (capsule, &stream))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_stream_finish (stream, &error);
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : describe_ready (stream);
}

static PyObject *
pull (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramStream *stream;
  Py_buffer output;
  if (!PyArg_ParseTuple (arguments, "O&w*", to_stream, &stream, &output))
    return NULL;
  GpuSpectrogramShape shape;
  gpu_spectrogram_stream_get_shape (stream, &shape);
  const gboolean fits = (gsize) output.len == shape.bytes;
  if (fits) {
    PyThreadState *thread = spec_py_start_call ();
    gpu_spectrogram_stream_pull (stream, output.buf);
    spec_py_end_call (thread);
  }
  PyBuffer_Release (&output);
  return fits ? Py_NewRef (Py_None)
              : PyErr_Format (PyExc_ValueError, "The output must have %zu bytes.", shape.bytes);
}

static PyObject *
get_stream_fall_back (PyObject *module, PyObject *capsule)
{
  GpuSpectrogramStream *stream;
  if (!to_stream (capsule, &stream))
    return NULL;
  return Py_BuildValue ("z", gpu_spectrogram_stream_get_fall_back (stream));
}

PyMethodDef spec_py_stream_functions[] = {
    {"new_stream", new_stream, METH_VARARGS, NULL},
    {"push", push, METH_VARARGS, NULL},
    {"finish", finish, METH_O, NULL},
    {"pull", pull, METH_VARARGS, NULL},
    {"get_stream_fall_back", get_stream_fall_back, METH_O, NULL},
    {0},
};
