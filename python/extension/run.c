/* Runs an analyzer on the rows of an array, or takes their gradient. */
#include "python/extension/engine.h"

/* Rows that lie at no even steps take a call for each part that does. Beyond this many small parts,
 * a packed copy is quicker. */
#define MOST_SMALL_PARTS 4
#define SMALL_PART_BYTES (8 << 20)

typedef struct {
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramLayout layout;
  GpuSpectrogramArray rows; /* the first part */
  gsize part_output_bytes;
  gsize parts;

  gboolean takes_gradient;
  float *gradient; /* of the samples */

  /* The axes that count the parts, from the innermost. */
  int outer_axes;
  gssize outer_shape[SPEC_MAX_AXES];
  gssize outer_strides[SPEC_MAX_AXES];
} Call;

static gboolean
raise_error (PyObject *type, const char *message)
{
  PyErr_SetString (type, message);
  return FALSE;
}

static gboolean
find_sample_type (char kind, gssize size, GpuSpectrogramSampleType *type)
{
  static const struct {
    char kind;
    gssize size;
    GpuSpectrogramSampleType type;
  } types[] = {
      {'f', 4, GPU_SPECTROGRAM_SAMPLE_FLOAT32},
      {'f', 2, GPU_SPECTROGRAM_SAMPLE_FLOAT16},
      {'f', 8, GPU_SPECTROGRAM_SAMPLE_FLOAT64},
      {'c', 8, GPU_SPECTROGRAM_SAMPLE_FLOAT32},
      {'c', 16, GPU_SPECTROGRAM_SAMPLE_FLOAT64},
      {'i', 1, GPU_SPECTROGRAM_SAMPLE_INT8},
      {'i', 2, GPU_SPECTROGRAM_SAMPLE_INT16},
      {'i', 4, GPU_SPECTROGRAM_SAMPLE_INT32},
      {'u', 1, GPU_SPECTROGRAM_SAMPLE_UINT8},
      {'u', 2, GPU_SPECTROGRAM_SAMPLE_UINT16},
  };
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++) {
    *type = types[i].type;
    if (kind == types[i].kind && size == types[i].size)
      return TRUE;
  }
  return raise_error (PyExc_BufferError, "The samples must be converted to another type.");
}

/* The stride of an axis with one element means nothing. */
static gboolean
describe_layout (Call *call, const SpecArray *x, int sample_axis, int channel_axis)
{
  GpuSpectrogramLayout *layout = &call->layout;
  const gssize channels = channel_axis < 0 ? 1 : x->shape[channel_axis];
  if (!find_sample_type (x->kind, x->item_size, &layout->type))
    return FALSE;
  layout->channels = MIN (channels, G_MAXINT);
  layout->channel_stride = channels > 1 ? x->strides[channel_axis] : x->item_size;
  layout->sample_stride =
      x->shape[sample_axis] > 1 ? x->strides[sample_axis] : x->item_size * channels;
  if (spec_array_count_bytes (x) == 0) {
    layout->channel_stride = x->item_size;
    layout->sample_stride = x->item_size * channels;
  }
  if (x->kind == 'c') {
    /* I and Q become two channels, which only an interleaved layout can say. */
    const gboolean is_interleaved = layout->channel_stride == x->item_size;
    layout->channels *= 2;
    layout->channel_stride = is_interleaved ? x->item_size / 2 : 0;
  }
  return layout->channel_stride != 0 ||
      raise_error (PyExc_BufferError, "The samples are not packed.");
}

/* Every axis but those of the samples and the channels counts rows. */
static gboolean
describe_rows (Call *call, const SpecArray *x, int sample_axis, int channel_axis)
{
  GpuSpectrogramArray *rows = &call->rows;
  *rows = (GpuSpectrogramArray){.samples = x->data, .count = 1, .length = x->shape[sample_axis]};
  call->parts = 1;
  call->outer_axes = 0;
  for (int axis = x->axes - 1; axis >= 0; axis--) {
    const gssize size = x->shape[axis], stride = x->data ? x->strides[axis] : 0;
    if (axis == sample_axis || axis == channel_axis || size == 1)
      continue;
    if (rows->count == 1)
      rows->stride = stride;
    if (size == 0 || (call->outer_axes == 0 && stride == (gssize) rows->count * rows->stride)) {
      rows->count *= size;
      continue;
    }
    call->outer_shape[call->outer_axes] = size;
    call->outer_strides[call->outer_axes++] = stride;
    call->parts *= size;
  }
  const gsize bytes = spec_array_count_bytes (x);
  return call->parts <= MOST_SMALL_PARTS || bytes == 0 || bytes / call->parts >= SMALL_PART_BYTES ||
      raise_error (PyExc_BufferError, "The rows do not lie at even steps.");
}

/* `y` is packed, and has the same room for each row. */
static gboolean
place_output (Call *call, const SpecArray *y)
{
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (
      call->analyzer, call->layout.channels, call->rows.length, &shape);
  call->rows.output = y->data;
  call->part_output_bytes = shape.bytes * call->rows.count;
  return spec_array_count_bytes (y) == call->part_output_bytes * call->parts ||
      raise_error (PyExc_ValueError, "The output does not have the shape of the result.");
}

/* Both are packed arrays of 64-bit numbers, or None. */
static gboolean
place_lengths (Call *call, const SpecArray *lengths, const SpecArray *frames, int device)
{
  const gsize bytes = sizeof (gint64) * call->rows.count * call->parts;
  call->rows.lengths = (const gint64 *) lengths->data;
  call->rows.frames = (gint64 *) frames->data;
  call->rows.checks_lengths = TRUE;
  call->rows.lengths_on_device = lengths->data && lengths->device != SPEC_ON_HOST;
  const gboolean lengths_suit = !lengths->data ||
      (spec_array_count_bytes (lengths) == bytes &&
          (lengths->device == SPEC_ON_HOST || lengths->device == device));
  const gboolean frames_suit = !frames->data ||
      (spec_array_count_bytes (frames) == bytes && frames->device == lengths->device);
  return (lengths_suit && frames_suit) ||
      raise_error (PyExc_ValueError, "The lengths do not suit the rows.");
}

/* `gradient` has room for each of the samples of `x`. */
static gboolean
place_gradient (Call *call, const SpecArray *gradient, const SpecArray *x, const SpecArray *y)
{
  call->gradient = (float *) gradient->data;
  const gsize values = spec_array_count_bytes (x) / x->item_size;
  const gboolean suits = spec_array_is_packed (gradient, 'f', sizeof (float)) &&
      spec_array_count_bytes (gradient) == values * sizeof (float) &&
      gradient->device == x->device && spec_array_is_packed (y, y->kind, y->item_size);
  return suits || raise_error (PyExc_ValueError, "The gradients do not suit the samples.");
}

static gboolean
describe_call (Call *call, const SpecArray *x, int channel_axis, const SpecArray *y)
{
  const int sample_axis = x->axes - (channel_axis == x->axes - 1 ? 2 : 1);
  if (sample_axis < 0 || channel_axis >= x->axes || x->device != y->device)
    return raise_error (PyExc_ValueError, "The array does not suit the call.");
  return describe_layout (call, x, sample_axis, channel_axis) &&
      describe_rows (call, x, sample_axis, channel_axis) && place_output (call, y);
}

static GpuSpectrogramArray
find_part (const Call *call, gsize part)
{
  GpuSpectrogramArray rows = call->rows;
  gssize offset = 0, rest = (gssize) part;
  for (int axis = 0; axis < call->outer_axes; rest /= call->outer_shape[axis++])
    offset += rest % call->outer_shape[axis] * call->outer_strides[axis];
  rows.samples = rows.samples ? (const guint8 *) rows.samples + offset : NULL;
  rows.output = rows.output ? (guint8 *) rows.output + part * call->part_output_bytes : NULL;
  rows.lengths = rows.lengths ? rows.lengths + part * rows.count : NULL;
  rows.frames = rows.frames ? rows.frames + part * rows.count : NULL;
  return rows;
}

static gboolean
perform_part (const Call *call, gsize part, const GpuSpectrogramCuda *cuda, GError **error)
{
  const GpuSpectrogramArray rows = find_part (call, part);
  const gboolean is_on_host = cuda->device == SPEC_ON_HOST;
  if (call->takes_gradient) {
    const gsize offset = part * rows.count * rows.length * call->layout.channels;
    const GpuSpectrogramGradient gradient = {
        rows, offset ? call->gradient + offset : call->gradient};
    return gpu_spectrogram_analyzer_take_gradient (
        call->analyzer, &call->layout, &gradient, is_on_host ? NULL : cuda, error);
  }
  return is_on_host
      ? gpu_spectrogram_analyzer_run_array (call->analyzer, &call->layout, &rows, error)
      : gpu_spectrogram_analyzer_enqueue_array (call->analyzer, &call->layout, &rows, cuda, error);
}

static gsize
count_workspace (const Call *call, int device, GError **error)
{
  gsize size = 0;
  if (call->takes_gradient)
    gpu_spectrogram_analyzer_get_gradient_workspace_size (call->analyzer, &call->layout,
        &(GpuSpectrogramGradient){.array = call->rows}, device, &size, error);
  else
    gpu_spectrogram_analyzer_get_array_workspace_size (
        call->analyzer, &call->layout, &call->rows, device, &size, error);
  return size;
}

/* Returns 0, or the size of the workspace if that is too small to go on with. */
static PyObject *
perform (const Call *call, GpuSpectrogramCuda cuda)
{
  g_autoptr (GError) error = NULL;
  gsize needed = 0;
  PyThreadState *thread = spec_py_start_call ();
  for (gsize part = 0; part < call->parts && !error; part++)
    perform_part (call, part, &cuda, &error);
  if (g_error_matches (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_WORKSPACE)) {
    g_clear_error (&error);
    needed = count_workspace (call, cuda.device, &error);
  }
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : PyLong_FromSize_t (needed);
}

static PyObject *
run (PyObject *module, PyObject *arguments)
{
  enum {
    X,
    LENGTHS,
    FRAMES,
    Y,
    GRADIENT,
    WORKSPACE,
    ARRAYS
  };
  Call call;
  PyObject *objects[ARRAYS];
  void *stream;
  int channel_axis;
  if (!PyArg_ParseTuple (arguments, "O&OiOOOOO&O", spec_py_to_analyzer, &call.analyzer, &objects[X],
          &channel_axis, &objects[LENGTHS], &objects[FRAMES], &objects[Y], &objects[GRADIENT],
          spec_py_to_pointer, &stream, &objects[WORKSPACE]))
    return NULL;
  call.takes_gradient = objects[GRADIENT] != Py_None;
  const guint written = 1U << FRAMES | 1U << (call.takes_gradient ? GRADIENT : Y);
  SpecArray arrays[ARRAYS];
  if (!spec_arrays_open (arrays, objects, ARRAYS, written))
    return NULL;

  PyObject *result = NULL;
  const SpecArray *x = &arrays[X], *y = &arrays[Y];
  if (describe_call (&call, x, channel_axis, y) &&
      place_lengths (&call, &arrays[LENGTHS], &arrays[FRAMES], x->device) &&
      (!call.takes_gradient || place_gradient (&call, &arrays[GRADIENT], x, y)))
    result = perform (&call, spec_py_describe_cuda (x->device, stream, &arrays[WORKSPACE]));
  spec_arrays_close (arrays, ARRAYS);
  return result;
}

static PyObject *
get_workspace_size (PyObject *module, PyObject *arguments)
{
  Call call = {0};
  Py_ssize_t planar_sample_bytes, count;
  long long length;
  int has_lengths, device;
  if (!PyArg_ParseTuple (arguments, "O&O&InnLppi", spec_py_to_analyzer, &call.analyzer,
          spec_py_to_sample_type, &call.layout.type, &call.layout.channels, &planar_sample_bytes,
          &count, &length, &has_lengths, &call.takes_gradient, &device))
    return NULL;

  call.layout.sample_stride = planar_sample_bytes;
  call.layout.channel_stride = planar_sample_bytes * (gssize) length;
  const gint64 unread = 0;
  call.rows = (GpuSpectrogramArray){.count = count,
      .length = length,
      .lengths = has_lengths ? &unread : NULL,
      .lengths_on_device = has_lengths};
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = spec_py_start_call ();
  const gsize size = count_workspace (&call, device, &error);
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : PyLong_FromSize_t (size);
}

PyMethodDef spec_py_run_functions[] = {
    {"run", run, METH_VARARGS, NULL},
    {"get_workspace_size", get_workspace_size, METH_VARARGS, NULL},
    {0},
};
