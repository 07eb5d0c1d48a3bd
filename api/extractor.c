/* Takes recordings to their features, for the command, C and Python alike:
 *
 *   reader -> stream -> cutter, if there are clips -> the result and the caller's take_rows ()
 *
 * In an archive on a GPU, short files do not go through the stream. They wait whole in a group,
 * which is analysed in one launch. */
#include "api/extractor.h"

#include <stdatomic.h>

#include "api/analyzer.h"
#include "engine/backend/gpu.h"
#include "engine/clip/cutter.h"
#include "engine/plan/fields.h"
#include "engine/run/clipping.h"
#include "engine/run/stream.h"
#include "engine/run/watch.h"
#include "io/reader/reader.h"
#include "io/series.h"

#define MIB ((gsize) 1 << 20)

/* A piece stays in the core's cache from the decoder to the analysis. */
#define PIECE_BYTES (MIB / 4)

/* From this many bytes of samples on, a second thread analyses while the caller's decodes. */
#define LONG_INPUT_BYTES (2 * MIB)

/* An excerpt up to this long is taken to be there, since measuring a file may mean reading it. */
#define SHORT_EXCERPT (60 * SPEC_SECOND)

/* An archive often mixes a few formats. */
#define MOST_SETUPS 4

/* A stream that holds more memory than this is closed rather than left idle. */
#define IDLE_STREAM_BYTES (48 * MIB)

/* Of a group's samples, and likewise of its frames. It holds 47 s of 44.1 kHz stereo. */
#define GROUP_BYTES (8 * MIB)
#define GROUP_ALIGNMENT 256

/* All that is made once for recordings of one format. */
typedef struct {
  SpecReaderInfo format;
  SpecPlan *plan;
  SpecCutter *cutter;           /* NULL if the rows are frames */
  SpecContents *contents;       /* of the latest rows */
  SpecExecutor *group_executor; /* NULL unless this is an archive that runs on a GPU */

  SpecStream *stream; /* NULL until it is needed */
  guint64 stream_duration;
  gboolean stream_has_thread;
} Setup;

/* One recording on its way. */
typedef struct {
  GpuSpectrogramExtractor *extractor;
  GpuSpectrogramRequest request;
  SpecResult *result;
  SpecDoneFunc done;
  gpointer done_data;
  SpecRecording *recording; /* owns the task and its reader, or is NULL */
  Setup *setup;
  _Atomic (GError *) error; /* the first; either thread may set it */

  /* The reading thread's. Positions count samples from the recording's start. */
  SpecReader *reader; /* NULL once all is read */
  GError *read_error; /* it waits until the samples that came before it are analysed */
  gboolean is_stopped;
  gint64 first;
  gint64 position;
  gint64 end;
  gint64 length; /* of the part that is read, or -1 if that is not known */
  gint64 samples;
  gboolean is_streaming;
  gint64 last_sent; /* when a pipe's ready frames last left, in monotonic time */
  gint64 run_first;
  gint64 run_start; /* that sample's timestamp */
  SpecClock clock;
  SpecSampleWatch sample_watch;
  SpecRunCount run_count;
  gboolean was_retuned;
  char *shortfall;
  SpecRun run; /* in a group, all the samples; and where the first of them lies */
  SpecReaderPlace place;
  gint64 later_count; /* the samples that follow those in memory, and cannot join a group */
  SpecReaderPlace later_place;
  GThread *thread; /* the analysing one, or NULL */
  const char *backend;

  /* The analysing thread's. */
  char *spoiled_warning;
  gint64 frames;
  gint64 rows;
} Task;

struct SpecRecording {
  Task task; /* the reader's callbacks have its address, so it serves each period in turn */
  SpecReader *reader;
  gint64 end;
  char *shortfall; /* of opening it */
  guint64 split_time;
  const SpecPeriod *period;
  SpecPutFunc put;
  gpointer put_data;
};

struct GpuSpectrogramExtractor {
  SpecChoices choices;
  SpecAllSettings settings; /* borrows from the choices */
  SpecDefaultsFunc set_defaults;
  GQueue setups; /* the latest first */
  Task *task;    /* the one whose frames are coming */
  guint8 *piece;

  gboolean is_in_archive;
  SpecWorkload archive;
  SpecBlock *group_block; /* the group's samples, and then its frames */
  gsize group_room;       /* in each half */
  gsize sample_bytes;
  gsize frame_bytes;
  GQueue group;

  /* What gpu_spectrogram_extractor_run () lends. */
  GpuSpectrogramSummary summary;
};

/* Failures and warnings */

/* Takes the error, which may be NULL. Returns whether the task can go on. */
static gboolean
fail (Task *task, GError *error)
{
  GError *none = NULL;
  if (error && !atomic_compare_exchange_strong (&task->error, &none, error))
    g_error_free (error);
  return task->error == NULL;
}

static GError *
make_stop_error (void)
{
  GError *error = NULL;
  spec_stop (&error);
  return error;
}

/* Takes the error, which may be NULL. Returns whether reading can go on. */
static gboolean
fail_to_read (Task *task, GError *error)
{
  if (task->read_error)
    g_clear_error (&error);
  else
    task->read_error = error;
  return !task->read_error && !task->error;
}

/* Takes the text, which may be NULL. */
static void
warn (const Task *task, GpuSpectrogramWarning kind, char *text)
{
  if (text && task->result && kind == GPU_SPECTROGRAM_WARNING_RECORDING)
    spec_result_add_warning (task->result, text);
  if (text && task->request.warn)
    task->request.warn (task->request.data, kind, text);
  g_free (text);
}

static void
pass_on_warnings (const Task *task)
{
  for (char *text; (text = spec_reader_take_warning (task->reader));)
    warn (task, GPU_SPECTROGRAM_WARNING_RECORDING, text);
}

static gboolean
goes_on (Task *task)
{
  const GpuSpectrogramRequest *request = &task->request;
  const gdouble rate = task->setup ? task->setup->format.rate : 1;
  if (!task->error && !task->is_stopped && request->goes_on &&
      !request->goes_on (request->data, (task->position - task->first) / rate,
          task->length < 0 ? -1 : task->length / rate)) {
    task->is_stopped = TRUE;
    fail_to_read (task, make_stop_error ());
  }
  return !task->error && !task->is_stopped;
}

/* Rows */

static GpuSpectrogramShape
describe_rows (const Task *task, gint64 rows)
{
  const Setup *setup = task->setup;
  const SpecClipFormat *clip = setup->cutter ? &task->extractor->settings.clip : NULL;
  GpuSpectrogramShape shape = spec_describe_rows (
      clip, &setup->plan->output, clip ? rows : 1, clip ? setup->contents->clip.frames : rows);
  shape.signal_frames = task->frames;
  return shape;
}

/* Rows of average-time come one at a time. */
static gboolean
is_in_period (const SpecRecording *recording, const SpecRows *row)
{
  const SpecPeriod *period = recording->period;
  if (!period)
    return TRUE;
  const gint64 number =
      spec_series_find_period (spec_series_get_clock (&row->times), recording->split_time);
  return number >= period->first_number && number < period->end_number;
}

static gboolean
hand_out (Task *task, const SpecRows *rows, GError **error)
{
  const SpecRecording *recording = task->recording;
  if (recording && !recording->put (recording->put_data, task->setup->contents, rows, error))
    return FALSE;
  if (task->result &&
      !(spec_result_set_contents (task->result, task->setup->contents, error) &&
          spec_result_write (task->result, rows, error)))
    return FALSE;
  task->rows += rows->count;
  const GpuSpectrogramShape shape = describe_rows (task, rows->count);
  return !task->request.take_rows ||
      task->request.take_rows (task->request.data, &shape, rows->values) ||
      fail (task, make_stop_error ());
}

/* Clips of whole runs differ in their length. */
static void
describe_clips (Setup *setup, const SpecClipFormat *format, guint frames)
{
  if (setup->contents && setup->contents->clip.frames == frames)
    return;
  SpecClipFormat actual = *format;
  actual.frames = frames;
  actual.step = spec_clip_step (&actual);
  g_clear_pointer (&setup->contents, spec_contents_unref);
  setup->contents = spec_contents_new_for_plan (setup->plan, &actual);
}

static gboolean
take_clip (gpointer data, const SpecClipFormat *format, const SpecRows *clip, GError **error)
{
  Task *task = ((GpuSpectrogramExtractor *) data)->task;
  describe_clips (task->setup, format, format->frames);
  const gboolean taken = hand_out (task, clip, error);
  g_free ((gpointer) clip->values);
  if (g_error_matches (*error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_SHAPE)) {
    g_clear_error (error);
    spec_refuse_settings (error,
        "The recording's runs differ in length, so their clips make no array. Set {clip.frames}.");
  }
  return taken;
}

static void
end_run (gpointer data)
{
  Task *task = ((GpuSpectrogramExtractor *) data)->task;
  GError *error = NULL;
  if (task->setup->cutter && !task->error)
    spec_cutter_end_run (task->setup->cutter, &error);
  fail (task, error);
}

static void
add_frames (Task *task, const SpecRows *frames)
{
  const Setup *setup = task->setup;
  if (frames->starts_run)
    end_run (task->extractor);
  if (task->error || (task->recording && !is_in_period (task->recording, frames)))
    return;
  task->frames += frames->count;
  if (task->result)
    spec_result_add_clipped (task->result, &frames->clipped, frames->count);
  const gsize spoiled = task->spoiled_warning
      ? frames->count
      : spec_find_spoiled_frame (setup->plan, frames->values, frames->count);
  if (spoiled < frames->count) {
    const SpecFramePeriod period = spec_plan_describe_frames (setup->plan).period;
    const gint64 time = spec_row_times_advance (frames->times, period, spoiled).stream;
    task->spoiled_warning =
        spec_spoiled_frame_dup_warning (setup->plan, MAX (time, task->request.start));
  }
  GError *error = NULL;
  if (setup->cutter)
    spec_cutter_add (setup->cutter, frames, SPEC_HOST, &error);
  else
    hand_out (task, frames, &error);
  fail (task, error);
}

static gint64
to_row_time (guint64 time)
{
  return time == SPEC_NO_TIME ? SPEC_UNKNOWN_TIME : (gint64) time;
}

/* The running time is that of a pipeline which was sent to the part's start. */
static SpecRowTimes
make_row_times (const Task *task, gint64 start, guint64 utc, guint64 audio_time)
{
  return (SpecRowTimes){
      start, start - task->request.start, to_row_time (utc), to_row_time (audio_time)};
}

/* Setups */

static void
close_stream (Setup *setup)
{
  g_clear_pointer (&setup->stream, spec_stream_free);
}

static SpecExecutorStatus
get_stream_status (const Setup *setup)
{
  return spec_executor_get_status (spec_stream_get_executor (setup->stream));
}

static void
let_stream_rest (Setup *setup)
{
  const SpecExecutorStatus status =
      setup && setup->stream ? get_stream_status (setup) : (SpecExecutorStatus){0};
  if (status.host_bytes + status.device_bytes > IDLE_STREAM_BYTES)
    close_stream (setup);
}

static void
free_setup (Setup *setup)
{
  close_stream (setup);
  g_clear_pointer (&setup->group_executor, spec_executor_free);
  g_clear_pointer (&setup->cutter, spec_cutter_free);
  g_clear_pointer (&setup->contents, spec_contents_unref);
  g_clear_pointer (&setup->plan, spec_plan_unref);
  g_free (setup);
}

/* Warns if the CPU has had to take over, and then leaves an archive's later files to it. */
static void
note_status (Task *task, const SpecExecutorStatus *status)
{
  const gboolean is_on_cpu = status->backend && !status->backend->on_gpu;
  if (status->fall_back_cause)
    warn (task, GPU_SPECTROGRAM_WARNING_FALL_BACK,
        g_strconcat (status->fall_back_cause->message, " The CPU takes over.", NULL));
  if (is_on_cpu)
    g_clear_pointer (&task->setup->group_executor, spec_executor_free);
}

/* An executor that has failed is closed, and the next files try a new one. */
static gboolean
open_group_executor (const GpuSpectrogramExtractor *self, Setup *setup, GError **error)
{
  return spec_executor_get_plan (setup->group_executor) ||
      spec_executor_open (
          setup->group_executor, setup->plan, &self->settings.options, &self->archive, error);
}

static gboolean
fill_setup (GpuSpectrogramExtractor *self, Setup *setup, GError **error)
{
  const SpecReaderInfo *format = &setup->format;
  g_auto (SpecChoices) choices = {0};
  spec_choices_copy (&choices, &self->choices);
  if (format->is_iq)
    spec_choices_follow_iq (&choices, format->center_frequency);
  if (self->set_defaults && !self->set_defaults (&choices, format, error))
    return FALSE;
  SpecSettings analysis;
  spec_choices_resolve (&choices, &analysis);
  const SpecInput input = {.format = format->format,
      .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
      .channels = format->channels,
      .rate = format->rate};
  if (!(setup->plan = spec_plan_new (&analysis, &input, error)))
    return FALSE;

  const SpecClipFormat *clip = &self->settings.clip;
  if (!spec_choices_is_any_set (&choices, SPEC_GROUP_CLIP)) {
    setup->contents = spec_contents_new_for_plan (setup->plan, NULL);
    return TRUE;
  }
  setup->cutter = spec_cutter_new (clip, self->settings.clip_memory_limit, &setup->plan->output,
      spec_plan_describe_frames (setup->plan).period, take_clip, self, error);
  return setup->cutter != NULL;
}

static gint
compare_formats (gconstpointer setup, gconstpointer format)
{
  const SpecReaderInfo *a = &((const Setup *) setup)->format, *b = format;
  return a->format != b->format || a->channels != b->channels || a->rate != b->rate ||
      a->is_iq != b->is_iq || a->center_frequency != b->center_frequency;
}

static gboolean
find_setup (GpuSpectrogramExtractor *self, Task *task, const SpecReaderInfo *format, GError **error)
{
  GList *link = g_queue_find_custom (&self->setups, format, compare_formats);
  if (link != self->setups.head)
    let_stream_rest (g_queue_peek_head (&self->setups));
  if (link) {
    g_queue_unlink (&self->setups, link);
    g_queue_push_head_link (&self->setups, link);
    task->setup = link->data;
    return TRUE;
  }
  if (self->setups.length == MOST_SETUPS) {
    spec_extractor_flush (self);
    free_setup (g_queue_pop_tail (&self->setups));
  }

  Setup *setup = g_new0 (Setup, 1);
  setup->format = *format;
  if (self->is_in_archive && self->settings.options.backend != SPEC_CHOOSE_CPU)
    setup->group_executor = spec_executor_new ();
  if (!fill_setup (self, setup, error) ||
      (setup->group_executor && !open_group_executor (self, setup, error))) {
    free_setup (setup);
    return FALSE;
  }
  g_queue_push_head (&self->setups, task->setup = setup);
  if (setup->group_executor) {
    const SpecExecutorStatus status = spec_executor_get_status (setup->group_executor);
    note_status (task, &status);
  }
  return TRUE;
}

/* Reading */

static gssize
read_bytes (gpointer data, gint64 offset, void *buffer, gsize size)
{
  const GpuSpectrogramRequest *request = &((Task *) data)->request;
  return request->read (request->data, offset, buffer, size);
}

/* The reader asks this while it waits for a pipe too, and then the frames that are ready leave. */
static gboolean
is_interrupted (gpointer data)
{
  Task *task = data;
  if (task->is_streaming && spec_reader_get_info (task->reader)->is_pipe) {
    const gint64 now = g_get_monotonic_time ();
    if ((guint64) (now - task->last_sent) >= task->extractor->settings.options.max_latency / 1000) {
      spec_stream_send_ready (task->setup->stream);
      task->last_sent = now;
    }
  }
  return !goes_on (task);
}

gdouble
spec_extractor_measure (const GpuSpectrogramExtractor *self, const char *path)
{
  const SpecReaderOptions options = {.settings = self->settings.reading};
  g_autoptr (SpecReader) reader =
      g_file_test (path, G_FILE_TEST_IS_REGULAR) ? spec_reader_open (path, &options, NULL) : NULL;
  return reader ? (gdouble) spec_reader_get_length (reader) / spec_reader_get_info (reader)->rate
                : -1;
}

static gboolean
open_recording (GpuSpectrogramExtractor *self, Task *task, GError **error)
{
  const GpuSpectrogramRequest *request = &task->request;
  if (request->start < 0 || (request->end != 0 && request->end <= request->start))
    return spec_refuse_settings (error, "A part must start at 0 or later, and end after that.");
  const SpecReaderOptions options = {.settings = self->settings.reading,
      .data = task,
      .read = request->read ? read_bytes : NULL,
      .size = request->size,
      .is_interrupted = is_interrupted};
  if (!(task->reader = spec_reader_open (request->location, &options, error)))
    return FALSE;
  pass_on_warnings (task);
  if (!find_setup (self, task, spec_reader_get_info (task->reader), error))
    return FALSE;
  const SpecPlan *plan = task->setup->plan;
  warn (task, GPU_SPECTROGRAM_WARNING_SETTINGS, g_strdup (plan->warning));
  warn (task, GPU_SPECTROGRAM_WARNING_SETTINGS,
      spec_clip_format_dup_warning (&self->settings.clip, plan->settings.log));

  const gdouble rate = task->setup->format.rate;
  task->first = task->position = spec_samples_in (request->start, rate);
  task->end = request->end ? spec_samples_in (request->end, rate) : G_MAXINT64;
  if (request->end != 0 && request->end - request->start <= (gint64) SHORT_EXCERPT) {
    task->length = task->end - task->first;
  } else if (!self->is_in_archive) {
    const gint64 all = spec_reader_get_length (task->reader);
    task->length = all < 0 ? -1 : MAX (MIN (all, task->end) - task->first, 0);
  }
  if (task->length > 0 && !spec_plan_check_duration (plan, task->first + task->length, error))
    return FALSE;
  return task->first == 0 || spec_reader_seek (task->reader, task->first, error);
}

static void
close_reader (Task *task)
{
  if (!task->reader)
    return;
  pass_on_warnings (task);
  task->shortfall = g_strdup (spec_reader_get_shortfall (task->reader));
  if (!task->recording)
    spec_reader_free (task->reader);
  task->reader = NULL;
}

/* Returns 0 when there are no more samples, because the part has ended or the task has failed. */
static gint64
read_samples (Task *task, guint8 *samples, gint64 most, SpecReaderPlace *place)
{
  GError *error = NULL;
  gint64 count = 0;
  most = MIN (most, task->end - task->position);
  if (task->reader && most > 0 && !task->error && !task->read_error)
    count = spec_reader_read (task->reader, samples, most, place, &error);
  /* After a gap, the samples may lie past the part's end. */
  if (count > 0 && (count = MIN (count, task->end - place->position)) > 0)
    spec_plan_check_duration (task->setup->plan, place->position + count, &error);
  if (!fail_to_read (task, error) || count <= 0) {
    close_reader (task);
    return 0;
  }
  pass_on_warnings (task);
  task->position = place->position + count;
  task->samples += count;
  spec_sample_watch_add (
      &task->sample_watch, task->setup->plan, &(SpecChunk){.data = samples, .count = count});
  return count;
}

/* A recording's end */

/* Turns an error of the reader or the writer into one of the C API. */
static GError *
to_public_error (GError *error)
{
  static const GpuSpectrogramError of_reader[] = {
      [SPEC_READER_ERROR_NOT_FOUND] = GPU_SPECTROGRAM_ERROR_NOT_FOUND,
      [SPEC_READER_ERROR_SYSTEM] = GPU_SPECTROGRAM_ERROR_FILE,
      [SPEC_READER_ERROR_UNKNOWN_FORMAT] = GPU_SPECTROGRAM_ERROR_NOT_AUDIO,
      [SPEC_READER_ERROR_BAD_FILE] = GPU_SPECTROGRAM_ERROR_NOT_AUDIO,
      [SPEC_READER_ERROR_OPTIONS] = GPU_SPECTROGRAM_ERROR_SETTINGS,
      [SPEC_READER_ERROR_INTERRUPTED] = GPU_SPECTROGRAM_ERROR_STOPPED,
  };
  if (error->domain == SPEC_READER_ERROR)
    error->code = of_reader[error->code];
  else if (error->domain == SPEC_OUTPUT_ERROR)
    error->code = error->code >= SPEC_OUTPUT_ERROR_NAME ? GPU_SPECTROGRAM_ERROR_SETTINGS
                                                        : GPU_SPECTROGRAM_ERROR_FILE;
  error->domain = SPEC_ERROR;
  return error;
}

static const char *
explain_empty_result (const Task *task)
{
  return task->samples == 0 && task->first > 0
      ? "The array is empty: the part starts after the audio's end, or lies in a gap."
      : SPEC_EMPTY_RESULT_WARNING;
}

/* Frees the task, unless it is a recording's. */
static void
finish_task (Task *task)
{
  GpuSpectrogramExtractor *self = task->extractor;
  Setup *setup = task->setup;
  GError *error = NULL;
  close_reader (task);
  if (fail (task, task->read_error) && setup && task->rows == 0) {
    /* An empty array has a shape too. */
    if (setup->cutter)
      describe_clips (setup, &self->settings.clip, MAX (self->settings.clip.frames, 1));
    if (task->result)
      spec_result_set_contents (task->result, setup->contents, &error);
  }

  if (fail (task, error) && setup) {
    warn (task, GPU_SPECTROGRAM_WARNING_RECORDING,
        spec_sample_watch_dup_warning (&task->sample_watch));
    warn (task, GPU_SPECTROGRAM_WARNING_RECORDING, spec_run_count_dup_warning (&task->run_count));
    if (task->rows == 0 && !(task->recording && task->recording->period))
      warn (task, GPU_SPECTROGRAM_WARNING_RECORDING, g_strdup (explain_empty_result (task)));
    warn (task, GPU_SPECTROGRAM_WARNING_RECORDING, g_steal_pointer (&task->spoiled_warning));
    const GpuSpectrogramSummary summary = {.shape = describe_rows (task, task->rows),
        .seconds = (gdouble) task->samples / setup->format.rate,
        .backend = task->backend,
        .incomplete_reason = task->shortfall};
    task->done (task->done_data, &summary, NULL);
  } else {
    if (setup && setup->cutter)
      spec_cutter_drop_run (setup->cutter);
    task->done (task->done_data, NULL, to_public_error (task->error));
    g_error_free (task->error);
  }
  g_free (task->spoiled_warning);
  g_free (task->shortfall);
  if (!task->recording)
    g_free (task);
}

/* Streaming */

static void
take_frames (gpointer data, const SpecFrames *frames)
{
  Task *task = ((GpuSpectrogramExtractor *) data)->task;
  const SpecFrameTimes *times = &frames->times;
  /* An interval may start before the recording does, so it is counted back from its end. */
  const gint64 interval = (gint64) task->setup->plan->settings.average_time;
  const gint64 start = interval ? (gint64) times->end - interval : (gint64) times->start;
  add_frames (task,
      &(SpecRows){.values = frames->block->data,
          .count = frames->count,
          .starts_run = frames->starts_run,
          .times = make_row_times (task, start, times->utc, times->audio_time),
          .audio_frames = frames->count - frames->padded_count,
          .clipped = frames->clipped});
  spec_block_release (frames->block);
}

static void
take_clipped (gpointer data, const SpecClipped *clipped)
{
  const Task *task = ((GpuSpectrogramExtractor *) data)->task;
  if (task->result)
    spec_result_add_clipped (task->result, clipped, 1);
}

static void
take_error (gpointer data, const GError *error)
{
  fail (((GpuSpectrogramExtractor *) data)->task, g_error_copy (error));
}

static guint64
get_time (gpointer data, gint64 position)
{
  const Task *task = ((GpuSpectrogramExtractor *) data)->task;
  return task->run_start + spec_plan_samples_to_time (task->setup->plan, position);
}

static gboolean
stream_goes_on (gpointer data)
{
  return goes_on (((GpuSpectrogramExtractor *) data)->task);
}

static gint64
to_time (const Task *task, gint64 samples)
{
  return spec_samples_to_time (samples, task->setup->format.rate);
}

/* A stream serves again unless its batches are much too small. A process made by fork () cannot use
 * its parent's GPU. The last bit of an average depends on the batches' size. */
static gboolean
stream_suits (const GpuSpectrogramExtractor *self, const Setup *setup, guint64 duration)
{
  const SpecBackendClass *backend = setup->stream ? get_stream_status (setup).backend : NULL;
  if (!backend || (backend->on_gpu && !spec_gpu_has_started (self->settings.options.device)))
    return FALSE;
  if (setup->plan->settings.average != 1 || setup->plan->settings.average_time)
    return setup->stream_duration == duration;
  return setup->stream_duration == 0 || (duration != 0 && duration / 2 <= setup->stream_duration);
}

static gboolean
open_stream (GpuSpectrogramExtractor *self, const Task *task, GError **error)
{
  static const SpecStreamFuncs funcs = {.take_frames = take_frames,
      .take_error = take_error,
      .take_clipped = take_clipped,
      .get_time = get_time};
  Setup *setup = task->setup;
  const guint64 duration = task->length < 0 ? 0 : MAX (to_time (task, task->length), 1);
  const gboolean has_thread = !self->is_in_archive &&
      (task->length < 0 || spec_reader_get_info (task->reader)->is_pipe ||
          task->length > (gint64) (LONG_INPUT_BYTES / spec_reader_get_sample_bytes (task->reader)));
  if (has_thread == setup->stream_has_thread && stream_suits (self, setup, duration))
    return TRUE;

  close_stream (setup);
  setup->stream_duration = duration;
  setup->stream_has_thread = has_thread;
  setup->stream =
      spec_stream_new (has_thread ? SPEC_THREAD_CONSUMES : SPEC_PRODUCER_CONSUMES, &funcs, self);
  SpecOptions options = self->settings.options;
  options.output_memory = SPEC_OUTPUT_IN_SYSTEM;
  if (self->is_in_archive && !setup->group_executor)
    options.backend = SPEC_CHOOSE_CPU;
  const SpecWorkload workload = {
      .use = SPEC_USE_STREAM, .duration = duration, .goes_on = stream_goes_on, .data = self};
  return spec_stream_open (setup->stream, setup->plan, &options, &workload, error);
}

/* The clock is UTC if the recording tells it, and otherwise counts from the recording's start. */
static SpecClock
make_clock (const Task *task, const SpecReaderPlace *place)
{
  const gint64 timestamp = MAX (to_time (task, place->position), task->request.start);
  const gboolean is_utc = spec_is_clock_utc (place->utc);
  const gint64 now = is_utc ? place->utc : timestamp;
  return (SpecClock){
      now - to_time (task, place->position - task->run_first), is_utc, timestamp - now, 0, FALSE};
}

static gpointer
analyse_until_flushed (gpointer stream)
{
  while (spec_stream_pull (stream) != SPEC_WOKEN_BY_FLUSH)
    continue;
  return NULL;
}

static gboolean
begin_streaming (GpuSpectrogramExtractor *self, Task *task)
{
  GError *error = NULL;
  self->task = task;
  if (open_stream (self, task, &error) && task->setup->stream_has_thread)
    task->thread =
        g_thread_try_new ("analysis", analyse_until_flushed, task->setup->stream, &error);
  spec_stream_count_clipped (task->setup->stream, task->result || task->recording);
  return task->is_streaming = fail (task, error);
}

static void
end_streaming (GpuSpectrogramExtractor *self, Task *task)
{
  Setup *setup = task->setup;
  task->is_streaming = FALSE;
  /* After a stop, the frames that are ready still leave, but nothing is padded. */
  if (!task->error && task->is_stopped) {
    spec_stream_send_ready (setup->stream);
  } else if (!task->error) {
    spec_stream_end_run (setup->stream);
    spec_stream_end_intervals (setup->stream);
  }
  spec_stream_drain (setup->stream);
  if (!task->is_stopped)
    end_run (self);
  if (task->thread) {
    spec_stream_set_flushing (setup->stream, TRUE);
    g_thread_join (g_steal_pointer (&task->thread));
    spec_stream_set_flushing (setup->stream, FALSE);
  }

  const SpecExecutorStatus status = get_stream_status (setup);
  note_status (task, &status);
  task->backend = status.backend ? status.backend->name : NULL;
  spec_stream_count_runs (setup->stream, &task->run_count);
  if (task->error || task->is_stopped)
    spec_stream_flush (setup->stream, FALSE);
  /* Outside an archive, the next recording gives the GPU another chance. */
  if (!self->is_in_archive && status.fall_back_cause)
    close_stream (setup);
  if (!self->is_in_archive)
    let_stream_rest (setup);
}

/* Another centre frequency needs another plan, since a calibration depends on it. */
static gboolean
retune (GpuSpectrogramExtractor *self, Task *task, gdouble center_frequency)
{
  SpecReaderInfo format = task->setup->format;
  format.center_frequency = center_frequency;
  end_streaming (self, task);
  if (task->frames > 0 && !task->was_retuned)
    warn (task, GPU_SPECTROGRAM_WARNING_RECORDING, g_strdup (SPEC_RETUNED_WARNING));
  task->was_retuned |= task->frames > 0;
  GError *error = NULL;
  if (!task->error && !task->is_stopped)
    find_setup (self, task, &format, &error);
  return fail (task, error) && !task->is_stopped && begin_streaming (self, task);
}

/* A period that starts within a run takes over the lag that the run's rows have there. */
static SpecClock
add_lag (const Task *task, const SpecReaderPlace *place, SpecClock clock)
{
  const SpecPeriod *period = task->recording ? task->recording->period : NULL;
  if (period && place->position == period->first) {
    clock.origin -= period->lag;
    clock.timestamp_offset += period->lag;
  }
  return clock;
}

static void
push_samples (Task *task, const guint8 *samples, gint64 count, const SpecReaderPlace *place)
{
  if (count == 0 || !task->is_streaming ||
      (place->center_frequency != task->setup->format.center_frequency &&
          !retune (task->extractor, task, place->center_frequency)))
    return;
  SpecStream *stream = task->setup->stream;
  if (place->starts_run) {
    spec_stream_end_run (stream);
    task->run_first = place->position;
    task->run_start = MAX (to_time (task, place->position), task->request.start);
  }
  /* Within a run, UTC steps where a recorder's clock has drifted. */
  const SpecClock clock = make_clock (task, place);
  if (place->starts_run ||
      (guint64) ABS (clock.origin - task->clock.origin) >
          task->extractor->settings.options.alignment_threshold) {
    task->clock = clock;
    const SpecClock lagging = add_lag (task, place, clock);
    spec_stream_set_clock (stream, &lagging);
  }
  spec_stream_push (stream, &(SpecChunk){.data = samples, .count = count}, NULL);
}

/* The task's `run` holds the samples that were read already, if any. */
static void
stream_task (GpuSpectrogramExtractor *self, Task *task)
{
  const gsize bytes_of_sample = spec_input_sample_bytes (&task->setup->plan->input);
  const SpecRun *run = &task->run;
  if (begin_streaming (self, task) && run->samples) {
    push_samples (task, run->samples, run->sample_count, &task->place);
    push_samples (task, (const guint8 *) run->samples + run->sample_count * bytes_of_sample,
        task->later_count, &task->later_place);
  }
  const gint64 most = PIECE_BYTES / bytes_of_sample;
  const SpecPeriod *period = task->recording ? task->recording->period : NULL;
  gint64 wanted = period ? period->first_piece : most;
  for (gint64 count; (count = read_samples (task, self->piece, wanted, &task->place)) > 0;
       wanted = most)
    push_samples (task, self->piece, count, &task->place);
  if (task->is_streaming)
    end_streaming (self, task);
  finish_task (task);
}

/* Groups */

static void
count_clipped_in_run (const Task *task)
{
  const SpecInput *input = &task->setup->plan->input;
  g_autofree guint64 *counts = g_new0 (guint64, input->channels);
  SpecClipping clipping = {0};
  spec_clipping_add (&clipping, input,
      &(SpecChunk){.data = task->run.samples, .count = task->run.sample_count}, 0);
  spec_clipping_take (&clipping, G_MAXINT64, counts);
  spec_clipping_clear (&clipping);
  spec_result_add_clipped (task->result, &(SpecClipped){input->channels, counts}, 1);
}

static void
add_run_frames (Task *task)
{
  const SpecPlan *plan = task->setup->plan;
  const SpecRun *run = &task->run;
  const SpecClock clock = make_clock (task, &task->place);
  const SpecRows frames = {.values = run->output,
      .count = spec_plan_count_output_frames (plan, run->sample_count),
      .starts_run = TRUE,
      .times = make_row_times (task, 0, spec_clock_to_utc (&clock, clock.origin), SPEC_NO_TIME),
      .audio_frames = spec_plan_count_audio_frames (plan, run->sample_count),
      .clipped = {.channels = plan->input.channels}};
  if (task->result && run->sample_count > 0)
    count_clipped_in_run (task);
  task->extractor->task = task;
  if (frames.count > 0)
    add_frames (task, &frames);
  end_run (task->extractor);
}

/* Takes the tasks out of the group that have the format of its first, and finishes them. */
static void
finish_alike (GpuSpectrogramExtractor *self)
{
  Task *first = g_queue_peek_head (&self->group);
  Setup *setup = first->setup;
  Task *tasks[SPEC_MAX_SEGMENTS];
  SpecRun runs[SPEC_MAX_SEGMENTS];
  guint count = 0;
  for (guint left = self->group.length; left > 0; left--) {
    Task *task = g_queue_pop_head (&self->group);
    if (task->setup == setup) {
      runs[count] = task->run;
      tasks[count++] = task;
    } else {
      g_queue_push_tail (&self->group, task);
    }
  }

  /* The CPU may have taken over since these files joined the group. */
  if (!setup->group_executor) {
    for (guint i = 0; i < count; i++)
      stream_task (self, tasks[i]);
    return;
  }
  g_autoptr (GError) error = NULL;
  const SpecMemoryKind memory = self->group_block->kind;
  if (!open_group_executor (self, setup, &error) ||
      !spec_executor_analyse_runs (setup->group_executor, runs, count, memory, memory, &error))
    spec_executor_close (setup->group_executor);
  const SpecExecutorStatus status = spec_executor_get_status (setup->group_executor);
  note_status (first, &status);
  for (guint i = 0; i < count; i++) {
    if (fail (tasks[i], error ? g_error_copy (error) : NULL))
      add_run_frames (tasks[i]);
    tasks[i]->backend = error ? NULL : status.backend->name;
    finish_task (tasks[i]);
  }
}

void
spec_extractor_flush (GpuSpectrogramExtractor *self)
{
  while (self->group.length > 0)
    finish_alike (self);
  self->sample_bytes = self->frame_bytes = 0;
}

/* Finishes the group, and moves the samples of the task that did not fit to the front. */
static void
make_room (GpuSpectrogramExtractor *self, Task *task, gsize bytes_of_sample)
{
  spec_extractor_flush (self);
  task->run.samples = memmove (
      self->group_block->data, task->run.samples, task->run.sample_count * bytes_of_sample);
}

/* Reads until the samples' half is full, and returns whether the file has ended before that. It
 * also stops at a run that does not start where the file does. */
static gboolean
read_on (GpuSpectrogramExtractor *self, Task *task, gsize bytes_of_sample)
{
  const gint64 room = (gint64) ((self->group_room - self->sample_bytes) / bytes_of_sample);
  guint8 *samples = self->group_block->data + self->sample_bytes;
  for (gint64 *count = &task->run.sample_count; task->reader && *count < room;) {
    SpecReaderPlace place;
    const gint64 read =
        read_samples (task, samples + *count * bytes_of_sample, room - *count, &place);
    if (read > 0 && place.starts_run && place.position > 0) {
      task->later_count = read;
      task->later_place = place;
      return FALSE;
    }
    if (read > 0 && *count == 0)
      task->place = place;
    *count += read;
  }
  return !task->reader;
}

static gboolean
take_group_block (GpuSpectrogramExtractor *self)
{
  const SpecOptions *options = &self->settings.options;
  self->group_room =
      MIN (options->memory_limit / 4, GROUP_BYTES) / GROUP_ALIGNMENT * GROUP_ALIGNMENT;
  if (!self->group_block && self->group_room > 0)
    self->group_block = spec_block_new (SPEC_MEMORY_PINNED, options->device, 2 * self->group_room);
  if (!self->group_block && self->group_room > 0)
    self->group_block = spec_block_new (SPEC_MEMORY_PLAIN, options->device, 2 * self->group_room);
  return self->group_block != NULL;
}

/* Returns FALSE if the file must be streamed: if it or its frames would not fit an empty group, if
 * it has several runs, and if it follows a clock. So it must after a hang, since the GPU may yet
 * wake up and write frames. */
static gboolean
join_group (GpuSpectrogramExtractor *self, Task *task)
{
  const SpecPlan *plan = task->setup->plan;
  const gsize bytes_of_sample = spec_input_sample_bytes (&plan->input);
  SpecRun *run = &task->run;
  if (!task->setup->group_executor || plan->settings.average_time || !take_group_block (self))
    return FALSE;
  run->samples = self->group_block->data + self->sample_bytes;
  if (!read_on (self, task, bytes_of_sample)) {
    if (task->later_count > 0)
      return FALSE;
    make_room (self, task, bytes_of_sample);
    if (!read_on (self, task, bytes_of_sample))
      return FALSE;
  }

  const guint64 frame_bytes = (guint64) spec_plan_count_output_frames (plan, run->sample_count) *
      spec_shape_frame_bytes (&plan->output);
  if (frame_bytes > self->group_room)
    return FALSE;
  if (frame_bytes > self->group_room - self->frame_bytes)
    make_room (self, task, bytes_of_sample);
  if (spec_gpu_has_hung (self->settings.options.device))
    return FALSE;
  run->output = (float *) (self->group_block->data + self->group_room + self->frame_bytes);
  self->sample_bytes += spec_round_up (run->sample_count * bytes_of_sample, GROUP_ALIGNMENT);
  self->frame_bytes += spec_round_up (frame_bytes, GROUP_ALIGNMENT);
  g_queue_push_tail (&self->group, task);
  return TRUE;
}

/* The calls */

void
spec_extractor_add (GpuSpectrogramExtractor *self, const GpuSpectrogramRequest *request,
    SpecResult *result, SpecDoneFunc done, gpointer done_data)
{
  Task *task = g_new0 (Task, 1);
  *task = (Task){self, *request, result, done, done_data, .length = -1};
  GError *error = NULL;
  open_recording (self, task, &error);
  if (!fail_to_read (task, error) || !task->setup)
    finish_task (task);
  else if (!join_group (self, task))
    stream_task (self, task);
  else if (self->group.length == SPEC_MAX_SEGMENTS)
    spec_extractor_flush (self);
}

void
spec_extractor_join_archive (GpuSpectrogramExtractor *self, guint64 duration, SpecCudaState cuda)
{
  self->is_in_archive = TRUE;
  self->archive = (SpecWorkload){
      .use = SPEC_USE_MEMORY, .duration = duration, .cuda = cuda, .takes_timeout = TRUE};
}

GpuSpectrogramExtractor *
spec_extractor_new (const SpecChoices *choices, SpecDefaultsFunc set_defaults)
{
  GpuSpectrogramExtractor *self = g_new0 (GpuSpectrogramExtractor, 1);
  spec_choices_copy (&self->choices, choices);
  spec_choices_resolve_all (&self->choices, &self->settings);
  self->set_defaults = set_defaults;
  self->piece = g_malloc (PIECE_BYTES);
  return self;
}

GpuSpectrogramExtractor *
gpu_spectrogram_extractor_new (const GpuSpectrogramSettings *settings, GError **error)
{
  g_return_val_if_fail (settings, NULL);
  return spec_choices_check (settings, error) ? spec_extractor_new (settings, NULL) : NULL;
}

static void
clear_summary (GpuSpectrogramExtractor *self)
{
  g_free ((char *) self->summary.incomplete_reason);
  g_free ((char *) self->summary.description);
  self->summary = (GpuSpectrogramSummary){0};
}

void
gpu_spectrogram_extractor_free (GpuSpectrogramExtractor *self)
{
  if (!self)
    return;
  g_queue_clear_full (&self->setups, (GDestroyNotify) free_setup);
  g_clear_pointer (&self->group_block, spec_block_release);
  spec_choices_clear (&self->choices);
  g_free (self->piece);
  clear_summary (self);
  g_free (self);
}

char *
gpu_spectrogram_extractor_get_setting (const GpuSpectrogramExtractor *self, const char *name)
{
  g_return_val_if_fail (self && name, NULL);
  return spec_describe_setting (&self->settings, name);
}

typedef struct {
  GpuSpectrogramSummary *summary;
  GError *error;
} Outcome;

static void
keep_outcome (gpointer data, const GpuSpectrogramSummary *summary, const GError *error)
{
  Outcome *outcome = data;
  if (error) {
    outcome->error = g_error_copy (error);
  } else {
    *outcome->summary = *summary;
    outcome->summary->incomplete_reason = g_strdup (summary->incomplete_reason);
  }
}

const GpuSpectrogramSummary *
gpu_spectrogram_extractor_run (
    GpuSpectrogramExtractor *self, const GpuSpectrogramRequest *request, GError **error)
{
  g_return_val_if_fail (self && request && request->location, NULL);
  clear_summary (self);
  Outcome outcome = {&self->summary, NULL};
  g_autoptr (SpecResult) result = NULL;
  if (request->output)
    result = spec_result_open_growing (
        request->output, spec_file_format_for_name (request->output), &outcome.error);
  else if (request->describes)
    result = spec_result_new_in_memory ();
  if (!outcome.error)
    spec_extractor_add (self, request, result, keep_outcome, &outcome);

  if (result && !outcome.error)
    spec_result_finish (result, self->summary.incomplete_reason, &outcome.error);
  else if (result && spec_result_get_rows (result) > 0)
    spec_result_finish (result, outcome.error->message, NULL);
  if (outcome.error) {
    g_propagate_error (error, to_public_error (outcome.error));
    return NULL;
  }
  if (result && !request->output)
    self->summary.description = g_strdup (spec_result_get_json (result));
  return &self->summary;
}

/* A recording in periods */

SpecRecording *
spec_recording_open (
    GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, GError **error)
{
  g_autoptr (SpecRecording) self = g_new0 (SpecRecording, 1);
  self->task = (Task){extractor, *request, .recording = self, .length = -1};
  GError *cause = NULL;
  const gboolean opened = open_recording (extractor, &self->task, &cause);
  self->reader = self->task.reader;
  self->end = self->task.end;
  if (!fail_to_read (&self->task, cause) || !opened) {
    g_propagate_error (error, to_public_error (self->task.read_error));
    return NULL;
  }
  self->shortfall = g_strdup (spec_reader_get_shortfall (self->reader));
  return g_steal_pointer (&self);
}

void
spec_recording_close (SpecRecording *self)
{
  spec_reader_free (self->reader);
  g_free (self->shortfall);
  g_free (self);
}

const SpecReaderInfo *
spec_recording_get_info (const SpecRecording *self)
{
  return spec_reader_get_info (self->reader);
}

GPtrArray *
spec_recording_list_periods (SpecRecording *self, guint64 split_time, GError **error)
{
  Task *task = &self->task;
  GError *cause = NULL;
  g_autoptr (GArray) stretches = spec_reader_list_stretches (self->reader, &cause);
  task->extractor->task = task;
  if (stretches)
    open_stream (task->extractor, task, &cause);
  if (!fail_to_read (task, cause)) {
    g_propagate_error (error, to_public_error (task->read_error));
    return NULL;
  }
  self->split_time = split_time;
  const SpecSurvey survey = {task->request.location, stretches, task->first, self->end,
      task->setup->plan, get_stream_status (task->setup).batch_frames,
      PIECE_BYTES / spec_reader_get_sample_bytes (self->reader)};
  return spec_list_periods (&survey, split_time);
}

const GpuSpectrogramSummary *
spec_recording_analyse (
    SpecRecording *self, const SpecPeriod *period, SpecPutFunc put, gpointer data, GError **error)
{
  Task *task = &self->task;
  GpuSpectrogramExtractor *extractor = task->extractor;
  clear_summary (extractor);
  Outcome outcome = {&extractor->summary, NULL};
  self->period = period;
  self->put = put;
  self->put_data = data;
  /* The length stays that of the whole, since the size of a batch follows from it. */
  *task = (Task){extractor, task->request, NULL, keep_outcome, &outcome, self, task->setup,
      .reader = self->reader, .first = task->first, .length = task->length,
      .position = period ? period->first : task->first, .end = period ? period->end : self->end};
  GError *cause = NULL;
  if (period) {
    spec_reader_forget_faults (self->reader);
    spec_reader_seek (self->reader, period->first, &cause);
  }
  if (fail_to_read (task, cause))
    stream_task (extractor, task);
  else
    finish_task (task);

  if (outcome.error) {
    g_propagate_error (error, outcome.error);
    return NULL;
  }
  if (!extractor->summary.incomplete_reason)
    extractor->summary.incomplete_reason = g_strdup (self->shortfall);
  return &extractor->summary;
}
