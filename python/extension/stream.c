/* Streams. The package sees to it that one thread at a time uses each. */
#include "python/extension/engine.h"

#define STREAM_CAPSULE "gpuspectrogram.stream"

typedef struct {
  GpuSpectrogramStream *stream;
  gsize rows;
  gsize sample_bytes;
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
  gpu_spectrogram_stream_free (self->stream);
  g_free (self);
}

static PyObject *
new_stream (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramSampleType type;
  unsigned channels;
  Py_ssize_t sample_bytes, rows;
  long long expected_length;
  int device;
  if (!PyArg_ParseTuple (arguments, "O&O&InnLi", spec_py_to_analyzer, &analyzer,
          spec_py_to_sample_type, &type, &channels, &sample_bytes, &rows, &expected_length,
          &device))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  const Stream self = {gpu_spectrogram_stream_new_rows (
                           analyzer, type, channels, rows, expected_length, device, &error),
      rows, sample_bytes, device};
  spec_py_end_call (thread);
  return self.stream ? PyCapsule_New (g_memdup2 (&self, sizeof self), STREAM_CAPSULE, free_stream)
                     : spec_py_raise (error);
}

/* Converts None, or a NumPy array that the caller keeps, to its address and size. */
typedef struct {
  void *data;
  gsize size;
} List;

static int
to_list (PyObject *object, void *list)
{
  Py_buffer buffer = {0};
  if (object != Py_None && PyObject_GetBuffer (object, &buffer, PyBUF_WRITABLE) != 0)
    return FALSE;
  *(List *) list = (List){buffer.buf, buffer.len};
  PyBuffer_Release (&buffer);
  return TRUE;
}

static gboolean
check_list (const Stream *self, List list, gsize item_size)
{
  if (list.data && list.size != self->rows * item_size)
    PyErr_SetString (PyExc_ValueError, "A list does not suit the stream's rows.");
  return !PyErr_Occurred ();
}

static PyObject *
get_push_shape (PyObject *module, PyObject *arguments)
{
  Stream *self;
  long long length;
  List lengths, ends;
  if (!PyArg_ParseTuple (
          arguments, "O&LO&O&", to_stream, &self, &length, to_list, &lengths, to_list, &ends) ||
      !check_list (self, lengths, sizeof (gint64)) || !check_list (self, ends, 1))
    return NULL;
  const GpuSpectrogramChunks chunks = {
      .length = length, .lengths = lengths.data, .ends = ends.data};
  g_autoptr (GError) error = NULL;
  GpuSpectrogramShape shape;
  return gpu_spectrogram_stream_get_rows_shape (self->stream, &chunks, &shape, &error)
      ? spec_py_from_shape (&shape)
      : spec_py_raise (error);
}

/* Each row must be packed, and the rows must lie at even steps. */
static gboolean
describe_samples (const Stream *self, const SpecArray *x, GpuSpectrogramChunks *chunks)
{
  const gssize row_bytes = chunks->length * (gssize) self->sample_bytes;
  if (row_bytes == 0)
    return TRUE;
  gboolean is_readable =
      x->kind && x->device == self->device && spec_array_count_bytes (x) == self->rows * row_bytes;
  gssize packed = x->item_size, rows = 1;
  for (int axis = x->axes - 1; axis >= 0; axis--) {
    const gssize size = x->shape[axis], stride = x->strides[axis];
    if (packed < row_bytes) {
      is_readable &= size == 1 || stride == packed;
      packed *= size;
      continue;
    }
    chunks->stride = rows == 1 ? stride : chunks->stride;
    is_readable &= size == 1 || stride == rows * chunks->stride;
    rows *= size;
  }
  chunks->samples = x->data;
  if (!is_readable)
    PyErr_SetString (PyExc_BufferError, "The chunk is not packed.");
  return is_readable;
}

static PyObject *
perform (const Stream *self, const GpuSpectrogramChunks *chunks, void *cuda_stream)
{
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  gpu_spectrogram_stream_push_rows (self->stream, chunks, cuda_stream, &error);
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : Py_NewRef (Py_None);
}

static PyObject *
push (PyObject *module, PyObject *arguments)
{
  Stream *self;
  PyObject *samples, *output;
  long long length;
  unsigned long long cuda_stream;
  List lengths, ends, counts;
  if (!PyArg_ParseTuple (arguments, "O&LO&O&O&OKO", to_stream, &self, &length, to_list, &lengths,
          to_list, &ends, to_list, &counts, &output, &cuda_stream, &samples) ||
      !check_list (self, lengths, sizeof (gint64)) || !check_list (self, ends, 1) ||
      !check_list (self, counts, sizeof (gint64)))
    return NULL;

  GpuSpectrogramChunks chunks = {
      .length = length, .lengths = lengths.data, .ends = ends.data, .counts = counts.data};
  SpecArray x, y;
  PyObject *result = NULL;
  if (spec_array_open (&x, samples, FALSE) && describe_samples (self, &x, &chunks)) {
    if (spec_array_open (&y, output, TRUE)) {
      chunks.output = y.data;
      result = perform (self, &chunks, (void *) (guintptr) cuda_stream);
    }
    spec_array_close (&y);
  }
  spec_array_close (&x);
  return result;
}

static PyObject *
get_stream_fall_back (PyObject *module, PyObject *capsule)
{
  Stream *self;
  if (!to_stream (capsule, &self))
    return NULL;
  return Py_BuildValue ("z", gpu_spectrogram_stream_get_fall_back (self->stream));
}

PyMethodDef spec_py_stream_functions[] = {
    {"new_stream", new_stream, METH_VARARGS, NULL},
    {"get_push_shape", get_push_shape, METH_VARARGS, NULL},
    {"push", push, METH_VARARGS, NULL},
    {"get_stream_fall_back", get_stream_fall_back, METH_O, NULL},
    {0},
};
