/* Runs an analyzer on the rows of an array. */
#include "python/extension/engine.h"

typedef struct {
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramLayout layout;
  GpuSpectrogramSignal *signals;
  gsize count;
} Call;

static gboolean
raise_error (PyObject *type, const char *message)
{
  PyErr_SetString (type, message);
  return FALSE;
}

static gboolean
allocate_signals (Call *call, gsize count)
{
  call->count = count;
  call->signals = g_try_new0 (GpuSpectrogramSignal, MAX (count, 1));
  if (!call->signals)
    PyErr_NoMemory ();
  return call->signals != NULL;
}

static gboolean
read_lengths (Call *call, PyObject *lengths)
{
  for (gsize i = 0; i < call->count; i++) {
    PyObject *length = PyList_GetItem (lengths, (Py_ssize_t) i);
    if (!length ||
        ((call->signals[i].length = PyLong_AsLongLong (length)) == -1 && PyErr_Occurred ()))
      return FALSE;
  }
  return TRUE;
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
      {'f', 8, GPU_SPECTROGRAM_SAMPLE_FLOAT64},
      {'c', 8, GPU_SPECTROGRAM_SAMPLE_FLOAT32},
      {'c', 16, GPU_SPECTROGRAM_SAMPLE_FLOAT64},
      {'i', 1, GPU_SPECTROGRAM_SAMPLE_INT8},
      {'i', 2, GPU_SPECTROGRAM_SAMPLE_INT16},
      {'i', 4, GPU_SPECTROGRAM_SAMPLE_INT32},
      {'u', 1, GPU_SPECTROGRAM_SAMPLE_UINT8},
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

/* Every axis but those of the samples and the channels counts signals. */
static gboolean
list_signals (Call *call, const SpecArray *x, int sample_axis, int channel_axis)
{
  gsize count = 1;
  for (int axis = 0; axis < x->axes; axis++)
    count *= axis == sample_axis || axis == channel_axis ? 1 : x->shape[axis];
  if (!allocate_signals (call, count))
    return FALSE;

  for (gsize i = 0; i < count; i++) {
    gssize offset = 0, rest = (gssize) i;
    for (int axis = x->axes - 1; axis >= 0; axis--) {
      if (axis != sample_axis && axis != channel_axis) {
        offset += rest % x->shape[axis] * x->strides[axis];
        rest /= x->shape[axis];
      }
    }
    call->signals[i].samples = x->data ? x->data + offset : NULL;
    call->signals[i].length = x->shape[sample_axis];
  }
  return TRUE;
}

/* `y` is packed, and has the same room for each signal. */
static gboolean
place_output (Call *call, const SpecArray *y, gint64 longest)
{
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (call->analyzer, call->layout.channels, longest, &shape);
  if (spec_array_count_bytes (y) != shape.bytes * call->count)
    return raise_error (PyExc_ValueError, "The output does not have the shape of the result.");
  for (gsize i = 0; i < call->count; i++) {
    if (call->signals[i].length > longest)
      return raise_error (PyExc_ValueError, "A length is greater than the array's.");
    call->signals[i].padded_length = longest;
    call->signals[i].output = y->data ? y->data + i * shape.bytes : NULL;
  }
  return TRUE;
}

static gboolean
describe_call (
    Call *call, const SpecArray *x, int channel_axis, PyObject *lengths, const SpecArray *y)
{
  const int sample_axis = x->axes - (channel_axis == x->axes - 1 ? 2 : 1);
  if (sample_axis < 0 || channel_axis >= x->axes || x->device != y->device)
    return raise_error (PyExc_ValueError, "The array does not suit the call.");
  return describe_layout (call, x, sample_axis, channel_axis) &&
      list_signals (call, x, sample_axis, channel_axis) &&
      (lengths == Py_None || read_lengths (call, lengths)) &&
      place_output (call, y, x->shape[sample_axis]);
}

/* Returns 0, or the size of the workspace if that is too small to go on with. */
static PyObject *
perform (const Call *call, const GpuSpectrogramCuda *cuda)
{
  g_autoptr (GError) error = NULL;
  gsize needed = 0;
  PyThreadState *thread = spec_py_start_call ();
  if (cuda->device == SPEC_ON_HOST) {
    gpu_spectrogram_analyzer_run (
        call->analyzer, &call->layout, call->signals, call->count, &error);
  } else if (!gpu_spectrogram_analyzer_enqueue (
                 call->analyzer, &call->layout, call->signals, call->count, cuda, &error) &&
      error->code == GPU_SPECTROGRAM_ERROR_WORKSPACE) {
    g_clear_error (&error);
    gpu_spectrogram_analyzer_get_workspace_size (
        call->analyzer, &call->layout, call->signals, call->count, cuda->device, &needed, &error);
  }
  spec_py_end_call (thread);
  return error ? spec_py_raise (error) : PyLong_FromSize_t (needed);
}

static gboolean
describe_workspace (GpuSpectrogramCuda *cuda, PyObject *object)
{
  if (object == Py_None)
    return TRUE;
  SpecArray array;
  const gboolean is_open = spec_array_open (&array, object, TRUE);
  if (is_open && array.device == cuda->device) {
    const gsize size = spec_array_count_bytes (&array);
    const gsize misalignment = MIN (-(guintptr) array.data % 256, size);
    cuda->workspace = array.data + misalignment;
    cuda->workspace_size = size - misalignment;
  }
  spec_array_close (&array);
  return is_open;
}

static PyObject *
run (PyObject *module, PyObject *arguments)
{
  Call call = {0};
  PyObject *input, *lengths, *output, *stream, *workspace;
  int channel_axis;
  if (!PyArg_ParseTuple (arguments, "O&OiOOOO", spec_py_to_analyzer, &call.analyzer, &input,
          &channel_axis, &lengths, &output, &stream, &workspace))
    return NULL;
  GpuSpectrogramCuda cuda = {.stream = PyLong_AsVoidPtr (stream)};
  if (PyErr_Occurred ())
    return NULL;

  PyObject *result = NULL;
  SpecArray x, y;
  if (spec_array_open (&x, input, FALSE)) {
    cuda.device = x.device;
    if (spec_array_open (&y, output, TRUE) && describe_workspace (&cuda, workspace) &&
        describe_call (&call, &x, channel_axis, lengths, &y))
      result = perform (&call, &cuda);
    spec_array_close (&y);
  }
  spec_array_close (&x);
  g_free (call.signals);
  return result;
}

static PyObject *
get_workspace_size (PyObject *module, PyObject *arguments)
{
  Call call = {0};
  PyObject *lengths, *result = NULL;
  int device;
  if (!PyArg_ParseTuple (arguments, "O&O&IO!i", spec_py_to_analyzer, &call.analyzer,
          spec_py_to_sample_type, &call.layout.type, &call.layout.channels, &PyList_Type, &lengths,
          &device))
    return NULL;
  if (allocate_signals (&call, PyList_Size (lengths)) && read_lengths (&call, lengths)) {
    g_autoptr (GError) error = NULL;
    gsize size = 0;
    PyThreadState *thread = spec_py_start_call ();
    gpu_spectrogram_analyzer_get_workspace_size (
        call.analyzer, &call.layout, call.signals, call.count, device, &size, &error);
    spec_py_end_call (thread);
    result = error ? spec_py_raise (error) : PyLong_FromSize_t (size);
  }
  g_free (call.signals);
  return result;
}

PyMethodDef spec_py_run_functions[] = {
    {"run", run, METH_VARARGS, NULL},
    {"get_workspace_size", get_workspace_size, METH_VARARGS, NULL},
    {0},
};
