/* Runs an analyzer on whole signals, in host memory or on the caller's CUDA stream. */
#include "api/analyzer.h"
#include "engine/clip/whole-runs.h"

/* Kernels take a sample's stride in 32 bits, and multiply it by a window's length. */
#define MOST_SAMPLE_STRIDE (1 << 18)

/* A few lengths in host memory travel as a launch's arguments. These are quicker to upload. */
#define LEAST_UPLOADED_LENGTHS 1000
#define MOST_UPLOADED_LENGTHS (1 << 19)

typedef struct {
  GpuSpectrogramAnalyzer *analyzer;
  const GpuSpectrogramLayout *layout;
  SpecInput input;
  guint sample_stride;
  SpecRun *runs;
  gsize count;
  gint64 *frames; /* for the one run of an array with lengths, or NULL */
  gboolean checks_lengths;
  SpecRunner *runner;
} Call;

static gboolean
refuse_layout (GError **error, const char *message)
{
  g_set_error_literal (error, SPEC_ERROR, GPU_SPECTROGRAM_ERROR_LAYOUT, message);
  return FALSE;
}

static gsize
get_alignment (SpecFormat format)
{
  return format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (format);
}

static gboolean
describe_input (Call *call, GError **error)
{
  const GpuSpectrogramLayout *layout = call->layout;
  SpecInput *input = &call->input;
  if ((guint) layout->type > GPU_SPECTROGRAM_SAMPLE_UINT16)
    return spec_refuse_settings (error, "There is no sample type %d.", layout->type);
  *input = (SpecInput){.format = (SpecFormat) layout->type, .channels = layout->channels};
  const gssize size = spec_format_bytes (input->format);
  const gssize step = layout->sample_stride, channel_step = layout->channel_stride;
  const gboolean is_single = layout->channels == 1;
  if ((step == 0 && channel_step == 0) ||
      (step == size * layout->channels && (is_single || channel_step == size)))
    return TRUE;

  input->planar = !is_single;
  input->has_gaps = is_single;
  call->sample_stride = is_single ? step : 0;
  const gboolean is_readable =
      is_single ? step >= size && step <= MOST_SAMPLE_STRIDE : step == size && channel_step >= size;
  return (is_readable && (is_single ? step : channel_step) % get_alignment (input->format) == 0) ||
      refuse_layout (error, "The samples are neither interleaved nor packed channel by channel.");
}

gboolean
spec_check_lengths (const gint64 *lengths, gsize count, gint64 length, GError **error)
{
  if (length < 0 || length >= (SPEC_RUN_OPEN >> 16) / (gint64) MAX (count, 1))
    return spec_refuse_settings (
        error, "A signal cannot have a length of %" G_GINT64_FORMAT ".", length);
  for (gsize i = 0; lengths && i < count; i++)
    if (lengths[i] < 0 || lengths[i] > length)
      return spec_refuse_settings (error,
          "One of the lengths is %" G_GINT64_FORMAT ", but each row has %" G_GINT64_FORMAT
          " samples.",
          lengths[i], length);
  return TRUE;
}

static gboolean
check_run (const Call *call, const SpecRun *run, GError **error)
{
  const GpuSpectrogramLayout *layout = call->layout;
  const gint64 length = run->sample_count;
  if (!spec_check_lengths (NULL, spec_signals_count (&run->signals), length, error))
    return FALSE;
  const guintptr addresses = (guintptr) run->samples | (guintptr) run->signals.stride;
  if (length > 0 && addresses % get_alignment (call->input.format) != 0)
    return refuse_layout (error, "The samples are not aligned to their size.");
  if (call->input.planar && layout->channel_stride / layout->sample_stride < length)
    return refuse_layout (error, "The samples are not packed.");
  return TRUE;
}

static gboolean
check_pointers (const Call *call, GError **error)
{
  gsize signal = 0;
  for (const SpecRun *run = call->runs; run < call->runs + call->count; run++) {
    const gboolean lacks_samples = !run->samples && run->sample_count > 0;
    if (lacks_samples ||
        (!run->output &&
            spec_plan_count_output_frames (call->analyzer->plan, run->sample_count) > 0))
      return spec_refuse_settings (error, "The pointer to the %s of signal %zu is NULL.",
          lacks_samples ? "samples" : "output", signal);
    signal += spec_signals_count (&run->signals);
  }
  return TRUE;
}

/* Lengths on a GPU are checked by its kernels. */
static gboolean
check_given_lengths (const SpecRun *run, const SpecCallerStream *caller, GError **error)
{
  if (!run->signals.lengths_on_device)
    return spec_check_lengths (run->signals.lengths, run->signals.count, run->sample_count, error);
  return caller ||
      spec_refuse_settings (error, "The lengths are on a GPU, but the samples are not.");
}

/* Gives each signal's frames, where its length lies. */
static gboolean
count_frames (const Call *call, const SpecRun *run, const SpecCallerStream *caller, GError **error)
{
  if (run->signals.lengths_on_device)
    return spec_executor_count_frames (call->runner->executor, run, call->frames, caller, error);
  for (gsize i = 0; i < run->signals.count; i++)
    call->frames[i] = spec_plan_count_output_frames (call->analyzer->plan, run->signals.lengths[i]);
  return TRUE;
}

/* Its format is NULL without clips. */
static SpecClipWork
describe_clips (const Call *call)
{
  return (SpecClipWork){spec_analyzer_get_clips (call->analyzer), call->runner->executor,
      call->runner->clipper, call->runs, call->count, &call->analyzer->settings.options,
      &call->runner->clip_room};
}

/* The room for lengths at the start of the workspace. */
static gsize
count_length_bytes (const Call *call)
{
  const gsize count = call->count && call->runs->signals.lengths ? call->runs->signals.count : 0;
  return count < LEAST_UPLOADED_LENGTHS || count > MOST_UPLOADED_LENGTHS
      ? 0
      : spec_round_up (count * sizeof (gint64), 256);
}

/* A graph would read the host's memory at each launch, when it may be gone. */
static gboolean
upload_lengths (const Call *call, SpecCallerStream *caller, GError **error)
{
  gint64 *room = caller->workspace;
  const gsize bytes = count_length_bytes (call);
  if (bytes == 0)
    return TRUE;
  caller->workspace = (guint8 *) room + bytes;
  SpecSignals *signals = &call->runs->signals;
  const gint device = call->runner->kind.device;
  if (signals->lengths_on_device || spec_gpu_is_capturing (device, caller))
    return TRUE;
  const gint64 *lengths = signals->lengths;
  signals->lengths = room;
  signals->lengths_on_device = TRUE;
  return spec_gpu_upload (device, room, lengths, signals->count * sizeof *room, caller, error);
}

static gboolean
analyse (const Call *call, SpecCallerStream *caller, GError **error)
{
  const SpecRun given = call->count ? *call->runs : (SpecRun){0};
  if (!check_pointers (call, error) ||
      (given.signals.lengths && !check_given_lengths (&given, caller, error)) ||
      (caller && !upload_lengths (call, caller, error)))
    return FALSE;
  const SpecClipWork clips = describe_clips (call);
  const gboolean is_analysed = clips.format
      ? spec_clip_work_do (&clips, caller, error)
      : spec_executor_analyse (call->runner->executor, call->runs, call->count, caller, error);

  /* The frames are counted last, so that a GPU starts sooner. */
  return is_analysed &&
      (!given.signals.lengths || !call->frames || count_frames (call, &given, caller, error));
}

static gsize
count_workspace (const Call *call)
{
  const SpecClipWork clips = describe_clips (call);
  const gsize rest = clips.format
      ? spec_clip_work_count_workspace (&clips)
      : spec_executor_count_workspace (call->runner->executor, call->runs, call->count);
  return count_length_bytes (call) + rest;
}

gboolean
spec_check_workspace (const GpuSpectrogramCuda *cuda, gsize needed, GError **error)
{
  const gsize size = cuda->workspace ? cuda->workspace_size : 0;
  if (needed == 0 || (size >= needed && (guintptr) cuda->workspace % 256 == 0))
    return TRUE;
  g_set_error (error, SPEC_ERROR, GPU_SPECTROGRAM_ERROR_WORKSPACE,
      "The workspace must have %zu bytes and be aligned to 256; it has %zu.", needed, size);
  return FALSE;
}

static gboolean
enqueue (const Call *call, const GpuSpectrogramCuda *cuda, GError **error)
{
  if (!spec_check_workspace (cuda, count_workspace (call), error))
    return FALSE;
  SpecCallerStream caller = {cuda->stream, cuda->workspace};
  if (!call->checks_lengths || spec_gpu_is_capturing (cuda->device, &caller))
    return analyse (call, &caller, error);

  /* The lengths are checked while the GPU works, since a wrong one does no harm there. */
  SpecBackend *backend = spec_executor_get_backend (call->runner->executor);
  const SpecSignals signals = call->runs->signals;
  const gsize bytes = signals.count * sizeof (gint64);
  g_autofree gint64 *lengths = g_malloc (bytes);
  return spec_gpu_backend_mark (backend, &caller, error) && analyse (call, &caller, error) &&
      spec_gpu_backend_download_marked (backend, lengths, signals.lengths, bytes, error) &&
      spec_check_lengths (lengths, signals.count, call->runs->sample_count, error);
}

/* Does the work with a runner that suits the runs. */
static gboolean
perform (Call *call, SpecPlace place, GError **error)
{
  const SpecPlan *plan = call->analyzer->plan;
  for (gsize i = 0; plan->settings.average_time && i < call->count; i++)
    if (!spec_plan_check_duration (plan, call->runs[i].sample_count, error))
      return FALSE;
  const SpecRunnerKind kind =
      spec_runner_choose (call->analyzer, call->input, place.device, call->runs, call->count);
  if (!(call->runner =
              spec_runner_take (call->analyzer, kind, spec_place_is_captured (place), error)))
    return FALSE;

  gboolean succeeded = TRUE;
  if (place.workspace_size)
    *place.workspace_size = count_workspace (call);
  else
    succeeded = place.cuda ? enqueue (call, place.cuda, error) : analyse (call, NULL, error);
  return spec_runner_give_back (call->analyzer, call->runner, succeeded);
}

/* Adds a signal to the latest run if it is the next one of an array. */
static gboolean
extend_run (Call *call, const SpecRun *next, gsize output_bytes)
{
  SpecRun *run = &call->runs[call->count - 1];
  const gsize count = spec_signals_count (&run->signals);
  const gssize offset = (gssize) ((guintptr) next->samples - (guintptr) run->samples);
  if (next->sample_count != run->sample_count || next->frames || run->frames || !next->samples ||
      !run->output || (guintptr) next->output != (guintptr) run->output + count * output_bytes ||
      (count > 1 && offset != (gssize) count * run->signals.stride))
    return FALSE;
  run->signals.stride = offset / (gssize) count;
  run->signals.count = count + 1;
  return TRUE;
}

static gboolean
perform_on_signals (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramSignal *signals, gsize count, SpecPlace place, GError **error)
{
  g_autofree SpecRun *runs = g_new (SpecRun, count);
  Call call = {analyzer, layout, .runs = runs};
  if (!describe_input (&call, error))
    return FALSE;
  GpuSpectrogramShape shape = {0};
  for (const GpuSpectrogramSignal *s = signals; s < signals + count; s++) {
    SpecRun run = {s->samples, s->length, layout->channel_stride, s->output,
        .signals.sample_stride = call.sample_stride};
    if (!check_run (&call, &run, error))
      return FALSE;
    if (spec_analyzer_get_clips (analyzer) && s->padded_length > s->length)
      run.frames = spec_plan_count_output_frames (analyzer->plan, s->padded_length);
    if (s > signals && extend_run (&call, &run, shape.bytes))
      continue;
    call.runs[call.count++] = run;
    gpu_spectrogram_analyzer_get_shape (analyzer, layout->channels, s->length, &shape);
  }
  return perform (&call, place, error);
}

gboolean
spec_describe_array (const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array,
    SpecInput *input, SpecRun *run, GError **error)
{
  Call call = {.layout = layout};
  if (!describe_input (&call, error))
    return FALSE;
  *input = call.input;
  *run = (SpecRun){array->samples, array->length, layout->channel_stride, array->output,
      .signals = {array->count, array->count > 1 ? array->stride : 0, call.sample_stride,
          array->lengths, array->lengths_on_device}};
  return check_run (&call, run, error);
}

static gboolean
perform_on_array (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramArray *array, SpecPlace place, GError **error)
{
  SpecRun run;
  Call call = {analyzer, layout, .runs = &run, .count = array->count > 0, .frames = array->frames,
      .checks_lengths = array->checks_lengths && array->lengths && array->lengths_on_device};
  return spec_describe_array (layout, array, &call.input, &run, error) &&
      perform (&call, place, error);
}

gboolean
spec_check_device (gint device, GError **error)
{
  return device >= 0 ||
      spec_refuse_settings (error, "device=%d does not exist: GPUs count from 0.", device);
}

gboolean
gpu_spectrogram_analyzer_run (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramSignal *signals, gsize count, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0), FALSE);
  return perform_on_signals (
      analyzer, layout, signals, count, (SpecPlace){.device = SPEC_HOST}, error);
}

gboolean
gpu_spectrogram_analyzer_get_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    int device, gsize *size, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && size, FALSE);
  return spec_check_device (device, error) &&
      perform_on_signals (analyzer, layout, signals, count, (SpecPlace){device, NULL, size}, error);
}

gboolean
gpu_spectrogram_analyzer_enqueue (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && cuda, FALSE);
  return spec_check_device (cuda->device, error) &&
      perform_on_signals (
          analyzer, layout, signals, count, (SpecPlace){cuda->device, cuda, NULL}, error);
}

gboolean
gpu_spectrogram_analyzer_run_array (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array, GError **error)
{
  g_return_val_if_fail (analyzer && layout && array, FALSE);
  return perform_on_array (analyzer, layout, array, (SpecPlace){.device = SPEC_HOST}, error);
}

gboolean
gpu_spectrogram_analyzer_get_array_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array, int device, gsize *size,
    GError **error)
{
  g_return_val_if_fail (analyzer && layout && array && size, FALSE);
  return spec_check_device (device, error) &&
      perform_on_array (analyzer, layout, array, (SpecPlace){device, NULL, size}, error);
}

gboolean
gpu_spectrogram_analyzer_enqueue_array (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array,
    const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && layout && array && cuda, FALSE);
  return spec_check_device (cuda->device, error) &&
      perform_on_array (analyzer, layout, array, (SpecPlace){cuda->device, cuda, NULL}, error);
}
