/* Inverse streams. The package sees to it that one thread at a time uses each. */
#include "python/extension/engine.h"

#define STREAM_CAPSULE "gpuspectrogram.inverse_stream"

typedef struct {
  GpuSpectrogramInverseStream *stream;
  gsize rows;
  gsize bins;
  int device;
} Stream;

static int
to_stream (PyObject *capsule, void *stream)
{
  *(void **) stream = PyCapsule_GetPointer (capsule, STREAM_CAPSULE);
  return *(void **) stream != NULL;
}

static void
free_stream (PyObject *capsule)
{
  Stream *self = PyCapsule_GetPointer (capsule, STREAM_CAPSULE);
  gpu_spectrogram_inverse_stream_free (self->stream);
  g_free (self);
}

static PyObject *
new_inverse_stream (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  Py_ssize_t rows;
  long long frames;
  int device;
  if (!PyArg_ParseTuple (
          arguments, "O&nLi", spec_py_to_analyzer, &analyzer, &rows, &frames, &device))
    return NULL;
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, 1, 0, &shape);
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  const Stream self = {
      gpu_spectrogram_inverse_stream_new (analyzer, 1, rows, frames, device, &error), rows,
      shape.bins, device};
  spec_py_end_call (thread);
  return self.stream ? PyCapsule_New (g_memdup2 (&self, sizeof self), STREAM_CAPSULE, free_stream)
                     : spec_py_raise (error);
}

/* Converts (frames, ends, length), where a length of -1 is none. */
static int
to_chunk (PyObject *tuple, void *chunk)
{
  long long frames, length;
  int ends;
  if (!PyArg_ParseTuple (tuple, "LpL", &frames, &ends, &length))
    return FALSE;
  *(GpuSpectrogramInverseChunk *) chunk = (GpuSpectrogramInverseChunk){
      frames, .ends = ends, .has_length = length >= 0, .length = length};
  return TRUE;
}

static PyObject *
count_pushed_samples (PyObject *module, PyObject *arguments)
{
  Stream *self;
  GpuSpectrogramInverseChunk chunk;
  if (!PyArg_ParseTuple (arguments, "O&O&", to_stream, &self, to_chunk, &chunk))
    return NULL;
  g_autoptr (GError) error = NULL;
  gint64 count = 0;
  return gpu_spectrogram_inverse_stream_count_samples (self->stream, &chunk, &count, &error)
      ? PyLong_FromLongLong (count)
      : spec_py_raise (error);
}

/* Whether the array is `count` packed values of each row, where the stream lies. */
static gboolean
suits (const Stream *self, const SpecArray *array, char kind, gssize item_size, gsize count)
{
  return count == 0 ||
      (spec_array_is_packed (array, kind, item_size) && array->device == self->device &&
          spec_array_count_bytes (array) == self->rows * count * item_size);
}

static PyObject *
perform (const Stream *self, GpuSpectrogramInverseChunk chunk, const SpecArray *spectra,
    const SpecArray *samples, void *cuda_stream)
{
  g_autoptr (GError) error = NULL;
  gint64 count = 0;
  if (!gpu_spectrogram_inverse_stream_count_samples (self->stream, &chunk, &count, &error))
    return spec_py_raise (error);
  if (!suits (self, spectra, 'c', 2 * sizeof (float), chunk.frames * self->bins) ||
      !suits (self, samples, 'f', sizeof (float), count))
    return PyErr_Format (PyExc_BufferError, "The arrays must be packed, and of single precision.");

  chunk.spectra = spectra->data;
  chunk.samples = (float *) samples->data;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_inverse_stream_push (self->stream, &chunk, cuda_stream, &error);
  spec_py_end_call (thread);
  return error ? spec_py_raise (error)
               : Py_BuildValue ("z", gpu_spectrogram_inverse_stream_get_fall_back (self->stream));
}

static PyObject *
push_spectra (PyObject *module, PyObject *arguments)
{
  enum {
    SAMPLES,
    SPECTRA,
    ARRAYS
  };
  Stream *self;
  GpuSpectrogramInverseChunk chunk;
  void *cuda_stream;
  PyObject *objects[ARRAYS];
  SpecArray arrays[ARRAYS];
  if (!PyArg_ParseTuple (arguments, "O&O&O&OO", to_stream, &self, to_chunk, &chunk,
          spec_py_to_pointer, &cuda_stream, &objects[SAMPLES], &objects[SPECTRA]) ||
      !spec_arrays_open (arrays, objects, ARRAYS, 1U << SAMPLES))
    return NULL;
  PyObject *result = perform (self, chunk, &arrays[SPECTRA], &arrays[SAMPLES], cuda_stream);
  spec_arrays_close (arrays, ARRAYS);
  return result;
}

PyMethodDef spec_py_inverse_stream_functions[] = {
    {"new_inverse_stream", new_inverse_stream, METH_VARARGS, NULL},
    {"count_pushed_samples", count_pushed_samples, METH_VARARGS, NULL},
    {"push_spectra", push_spectra, METH_VARARGS, NULL},
    {0},
};
