#include "cli/batch/streamer.h"

#include "engine/run/stream.h"

/* A piece stays in the core's cache from the decoder to the analysis. */
#define PIECE_BYTES ((gsize) 256 << 10)

/* An archive often mixes a few formats. A stream on the GPU holds much memory, so it is kept only
 * while it is the latest. */
#define MOST_STREAMS 4

typedef struct {
  SpecSetup *setup;
  gboolean on_gpu;
  SpecStream *stream;
} Entry;

struct SpecStreamer {
  SpecOptions gpu_options;
  SpecOptions cpu_options;
  guint8 *piece;
  GQueue entries; /* the latest first */
  SpecTask *task;
};

static void
take_frames (gpointer data, const SpecFrames *frames)
{
  SpecTask *task = ((SpecStreamer *) data)->task;
  if (task->setup->plan->settings.average_time)
    spec_batch_output_set_row_times (
        task->output, &frames->times, task->setup->plan->settings.average_time);
  spec_task_add_frames (task, frames->block->data, frames->count);
  spec_block_release (frames->block);
}

static void
take_error (gpointer data, const GError *error)
{
  spec_batch_output_fail (((SpecStreamer *) data)->task->output, g_error_copy (error));
}

static void
free_entry (gpointer data)
{
  Entry *entry = data;
  spec_stream_free (entry->stream);
  spec_setup_unref (entry->setup);
  g_free (entry);
}

SpecStreamer *
spec_streamer_new (const SpecOptions *options, guint cpu_threads)
{
  SpecStreamer *self = g_new0 (SpecStreamer, 1);
  self->gpu_options = *options;
  self->gpu_options.threads = options->threads ? options->threads : cpu_threads;
  self->cpu_options = self->gpu_options;
  self->cpu_options.backend = SPEC_CHOOSE_CPU;
  self->piece = g_malloc (PIECE_BYTES);
  return self;
}

void
spec_streamer_free (SpecStreamer *self)
{
  g_queue_clear_full (&self->entries, free_entry);
  g_free (self->piece);
  g_free (self);
}

static Entry *
take_entry (SpecStreamer *self, SpecSetup *setup, gboolean on_gpu)
{
  for (GList *link = self->entries.head; link; link = link->next) {
    Entry *entry = link->data;
    if (entry->setup == setup && entry->on_gpu == on_gpu) {
      g_queue_delete_link (&self->entries, link);
      return entry;
    }
  }
  return NULL;
}

static Entry *
find_entry (SpecStreamer *self, SpecSetup *setup, GError **error)
{
  static const SpecStreamFuncs funcs = {.take_frames = take_frames, .take_error = take_error};
  const gboolean on_gpu = spec_setup_is_on_gpu (setup);
  Entry *entry = take_entry (self, setup, on_gpu);
  const Entry *latest = g_queue_peek_head (&self->entries);
  if (latest && latest->on_gpu)
    free_entry (g_queue_pop_head (&self->entries));
  if (entry)
    return entry;

  if (self->entries.length == MOST_STREAMS)
    free_entry (g_queue_pop_tail (&self->entries));
  entry = g_new0 (Entry, 1);
  *entry = (Entry){
      spec_setup_ref (setup), on_gpu, spec_stream_new (SPEC_PRODUCER_CONSUMES, &funcs, self)};
  if (spec_stream_open (entry->stream, setup->plan,
          on_gpu ? &self->gpu_options : &self->cpu_options, &(SpecWorkload){.use = SPEC_USE_STREAM},
          error))
    return entry;
  free_entry (entry);
  return NULL;
}

/* The clock is UTC if the file tells its start. Timestamps count from the file's first sample. */
static SpecClock
make_clock (const SpecTask *task)
{
  const gint64 utc = task->output->start.utc;
  if (utc < 0 || utc >= (gint64) SPEC_LATEST_UTC)
    return (SpecClock){0};
  return (SpecClock){.origin = utc, .is_utc = TRUE, .timestamp_offset = -utc};
}

void
spec_streamer_run (SpecStreamer *self, SpecTask *task, const guint8 *samples, gint64 count)
{
  GError *error = NULL;
  Entry *entry = find_entry (self, task->setup, &error);
  if (!entry) {
    spec_batch_output_fail (task->output, error);
    return;
  }

  self->task = task;
  spec_task_begin_frames (task);
  const SpecClock clock = make_clock (task);
  spec_stream_set_clock (entry->stream, &clock);
  if (count > 0)
    spec_stream_push (entry->stream, &(SpecChunk){.data = samples, .count = count}, NULL);
  const gint64 most = PIECE_BYTES / spec_input_sample_bytes (&task->setup->plan->input);
  while ((count = spec_task_read (task, self->piece, most)) > 0)
    spec_stream_push (entry->stream, &(SpecChunk){.data = self->piece, .count = count}, NULL);
  spec_stream_end_run (entry->stream);
  spec_stream_end_intervals (entry->stream);
  spec_stream_drain (entry->stream);

  const SpecExecutorStatus status =
      spec_executor_get_status (spec_stream_get_executor (entry->stream));
  spec_setup_note_status (task->setup, &status);
  spec_task_end_frames (task, status.backend ? status.backend->name : NULL);
  if (status.backend)
    g_queue_push_head (&self->entries, entry);
  else
    free_entry (entry); /* its back end has failed */
}
