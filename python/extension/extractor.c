/* Takes recordings to arrays. The package sees to it that one thread at a time uses an extractor.
 */
#include "python/extension/engine.h"

#define EXTRACTOR_CAPSULE "gpuspectrogram.extractor"
#define VALUES_CAPSULE "gpuspectrogram.values"

/* Planes are joined so much at a time, which is all the memory that joining them takes. */
#define JOIN_BYTES ((gsize) 16 << 20)

/* How the rows' values are shared out among planes, which then lie one after the other. */
typedef enum {
  ONE_PLANE,
  PLANE_FOR_EACH_CHANNEL,
  PLANE_FOR_EACH_BIN, /* of each channel, for clips whose last axis is their frames */
} Planes;

typedef struct {
  Py_buffer bytes;  /* the recording, */
  PyObject *reader; /* or a function that returns its bytes for an offset and a size */
  PyObject *warnings;

  Planes arrangement;
  guint8 **planes;
  gsize plane_count;
  gsize plane_bytes;
  gsize capacity; /* of each plane */
  gboolean lacks_memory;
} Call;

static void
free_extractor (PyObject *capsule)
{
  gpu_spectrogram_extractor_free (PyCapsule_GetPointer (capsule, EXTRACTOR_CAPSULE));
}

static int
to_extractor (PyObject *capsule, void *extractor)
{
  *(void **) extractor = PyCapsule_GetPointer (capsule, EXTRACTOR_CAPSULE);
  return *(void **) extractor != NULL;
}

static PyObject *
new_extractor (PyObject *module, PyObject *dictionary)
{
  g_autoptr (GpuSpectrogramSettings) settings = spec_py_make_settings (dictionary);
  if (!settings)
    return NULL;
  g_autoptr (GError) error = NULL;
  GpuSpectrogramExtractor *extractor = gpu_spectrogram_extractor_new (settings, &error);
  return extractor ? PyCapsule_New (extractor, EXTRACTOR_CAPSULE, free_extractor)
                   : spec_py_raise (error);
}

static PyObject *
get_extractor_setting (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramExtractor *extractor;
  const char *name;
  if (!PyArg_ParseTuple (arguments, "O&s", to_extractor, &extractor, &name))
    return NULL;
  g_autofree char *text = gpu_spectrogram_extractor_get_setting (extractor, name);
  return PyUnicode_DecodeFSDefault (text ? text : "");
}

static gssize
read_bytes (void *data, gint64 offset, void *buffer, gsize size)
{
  const Py_buffer *bytes = &((Call *) data)->bytes;
  size = MIN (size, (gsize) MAX (bytes->len - offset, 0));
  if (size > 0)
    memcpy (buffer, (const guint8 *) bytes->buf + offset, size);
  return (gssize) size;
}

/* An exception stays set on the calling thread, and is raised when the call returns. */
static gssize
call_reader (void *data, gint64 offset, void *buffer, gsize size)
{
  const SpecPyCallback callback = spec_py_start_callback ();
  PyObject *given = PyErr_Occurred ()
      ? NULL
      : PyObject_CallFunction (((Call *) data)->reader, "Ln", (long long) offset, size);
  char *bytes = NULL;
  Py_ssize_t count = -1;
  if (given && PyBytes_AsStringAndSize (given, &bytes, &count) == 0)
    memcpy (buffer, bytes, count = MIN ((gsize) count, size));
  Py_XDECREF (given);
  spec_py_end_callback (callback);
  return count;
}

static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  const SpecPyCallback callback = spec_py_start_callback ();
  PyObject *category =
      kind == GPU_SPECTROGRAM_WARNING_FALL_BACK ? PyExc_RuntimeWarning : PyExc_UserWarning;
  PyObject *warning =
      PyErr_Occurred () ? NULL : Py_BuildValue ("NO", PyUnicode_DecodeFSDefault (text), category);
  if (warning)
    PyList_Append (((Call *) data)->warnings, warning);
  Py_XDECREF (warning);
  spec_py_end_callback (callback);
}

static gboolean
goes_on (void *data, double seconds, double all_seconds)
{
  return spec_py_goes_on (NULL);
}

static gboolean
resize_plane (Call *call, gsize plane, gsize size)
{
  guint8 *resized = g_try_realloc (call->planes[plane], MAX (size, 1));
  if (resized)
    call->planes[plane] = resized;
  call->lacks_memory |= !resized;
  return resized != NULL;
}

static gboolean
take_rows (void *data, const GpuSpectrogramShape *shape, const void *values)
{
  Call *call = data;
  const gboolean is_first = !call->planes;
  if (is_first) {
    call->plane_count = call->arrangement == ONE_PLANE ? 1 : shape->channels;
    call->plane_count *= call->arrangement == PLANE_FOR_EACH_BIN ? shape->bins : 1;
    call->planes = g_new0 (guint8 *, call->plane_count);
  }
  const gsize needed = call->plane_bytes + shape->bytes / call->plane_count;
  if (is_first || needed > call->capacity) {
    call->capacity = needed + call->plane_bytes / 4;
    for (gsize plane = 0; plane < call->plane_count; plane++)
      if (!resize_plane (call, plane, call->capacity))
        return FALSE;
  }

  const gsize rows = call->plane_count == 1          ? 1
      : shape->order == GPU_SPECTROGRAM_ORDER_FRAMES ? shape->frames
                                                     : shape->clips;
  const gsize share = shape->bytes / rows / call->plane_count;
  for (const guint8 *from = values; call->plane_bytes < needed; call->plane_bytes += share)
    for (gsize plane = 0; plane < call->plane_count; plane++, from += share)
      memcpy (call->planes[plane] + call->plane_bytes, from, share);
  return TRUE;
}

/* Moves the other planes behind the first, and shrinks each as it goes. */
static gboolean
join_planes (Call *call)
{
  if (!call->planes)
    call->planes = g_new0 (guint8 *, call->plane_count = 1);
  if (!resize_plane (call, 0, call->plane_count * call->plane_bytes))
    return FALSE;
  for (gsize plane = 1; plane < call->plane_count; plane++) {
    for (gsize left = call->plane_bytes; left > 0; resize_plane (call, plane, left)) {
      const gsize size = MIN (left, JOIN_BYTES);
      left -= size;
      memcpy (call->planes[0] + plane * call->plane_bytes + left, call->planes[plane] + left, size);
    }
  }
  return TRUE;
}

static void
free_values (PyObject *capsule)
{
  g_free (PyCapsule_GetPointer (capsule, VALUES_CAPSULE));
}

static PyObject *
run (GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, Call *call)
{
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  const GpuSpectrogramSummary *summary = gpu_spectrogram_extractor_run (extractor, request, &error);
  const gboolean joined = summary && join_planes (call);
  spec_py_end_call (thread);
  if (PyErr_Occurred ())
    return NULL;
  if (!joined)
    return call->lacks_memory ? PyErr_NoMemory () : spec_py_raise (error);

  void *values = g_steal_pointer (&call->planes[0]);
  return Py_BuildValue ("NNNz", PyCapsule_New (values, VALUES_CAPSULE, free_values),
      PyLong_FromVoidPtr (values), spec_py_from_shape (&summary->shape), summary->description);
}

static PyObject *
extract (PyObject *module, PyObject *arguments)
{
  GpuSpectrogramExtractor *extractor;
  PyObject *source;
  long long size, start, end;
  Call call = {0};
  GpuSpectrogramRequest request = {
      .take_rows = take_rows, .warn = warn, .goes_on = goes_on, .data = &call};
  if (!PyArg_ParseTuple (arguments, "O&yOLLLiO!", to_extractor, &extractor, &request.location,
          &source, &size, &start, &end, &call.arrangement, &PyList_Type, &call.warnings))
    return NULL;
  request.size = size;
  request.start = start;
  request.end = end;
  request.describes = call.arrangement == ONE_PLANE;
  if (PyCallable_Check (source)) {
    call.reader = source;
    request.read = call_reader;
  } else if (source != Py_None) {
    if (PyObject_GetBuffer (source, &call.bytes, PyBUF_SIMPLE) != 0)
      return NULL;
    request.size = call.bytes.len;
    request.read = read_bytes;
  }

  PyObject *result = run (extractor, &request, &call);
  PyBuffer_Release (&call.bytes);
  for (gsize plane = 0; plane < call.plane_count; plane++)
    g_free (call.planes[plane]);
  g_free (call.planes);
  return result;
}

PyMethodDef spec_py_extractor_functions[] = {
    {"new_extractor", new_extractor, METH_O, NULL},
    {"get_extractor_setting", get_extractor_setting, METH_VARARGS, NULL},
    {"extract", extract, METH_VARARGS, NULL},
    {0},
};
