#include "cli/batch/setup.h"

#include "cli/batch/inputs.h"
#include "cli/terminal.h"
#include "engine/backend/gpu.h"
#include "engine/run/floor-watch.h"
#include "io/reader/reader.h"

#define MOST_SETUPS 8

/* The length of an archive is estimated from this many of its files. */
#define SAMPLED_FILES 8

typedef struct {
  SpecInput input;
  gboolean is_iq;
  gdouble center_frequency;
  SpecSetup *setup;
} Entry;

struct SpecSetups {
  const SpecRecipe *recipe;
  const GPtrArray *sources;
  SpecCudaState cuda; /* before the batch, so that the order of the formats does not matter */

  GMutex lock;      /* guards the rest */
  GQueue entries;   /* the latest first */
  guint64 duration; /* of all the sources; 0 until it is needed */
};

static void
clear_setup (gpointer data)
{
  SpecSetup *self = data;
  g_clear_pointer (&self->executor, spec_executor_free);
  g_clear_pointer (&self->frames, spec_contents_unref);
  g_clear_pointer (&self->plan, spec_plan_unref);
  g_mutex_clear (&self->lock);
}

SpecSetup *
spec_setup_ref (SpecSetup *self)
{
  return g_atomic_rc_box_acquire (self);
}

void
spec_setup_unref (SpecSetup *self)
{
  g_atomic_rc_box_release_full (self, clear_setup);
}

gboolean
spec_setup_is_on_gpu (SpecSetup *self)
{
  return g_atomic_int_get (&self->on_gpu);
}

void
spec_setup_note_status (SpecSetup *self, const SpecExecutorStatus *status)
{
  if (!status->fall_back_cause)
    return;
  g_autofree char *text =
      g_strconcat (status->fall_back_cause->message, " The CPU takes over.", NULL);
  if (g_atomic_int_compare_and_exchange (&self->on_gpu, TRUE, FALSE))
    spec_warn_once (text);
}

/* An executor that has failed is closed, and the next files try a new one. */
static gboolean
open_executor_locked (SpecSetup *self, GError **error)
{
  return spec_executor_get_plan (self->executor) ||
      spec_executor_open (self->executor, self->plan, &self->options, &self->workload, error);
}

const char *
spec_setup_analyse_runs (
    SpecSetup *self, const SpecRun *runs, gsize count, SpecMemoryKind memory, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  if (!open_executor_locked (self, error) ||
      !spec_executor_analyse_runs (self->executor, runs, count, memory, memory, error)) {
    spec_executor_close (self->executor);
    return NULL;
  }
  const SpecExecutorStatus status = spec_executor_get_status (self->executor);
  spec_setup_note_status (self, &status);
  return status.backend->name;
}

/* The same sources always give the same estimate, and so the same back end. */
static guint64
estimate_duration (const GPtrArray *sources, const SpecReaderOptions *reading)
{
  const guint tries = MIN (sources->len, SAMPLED_FILES);
  gdouble seconds = 0;
  guint measured = 0;
  for (guint i = 0; i < tries; i++) {
    const SpecBatchInput *source = sources->pdata[(guint64) i * sources->len / tries];
    g_autoptr (SpecReader) reader = g_file_test (source->path, G_FILE_TEST_IS_REGULAR)
        ? spec_reader_open (source->path, reading, NULL)
        : NULL;
    const gint64 samples = reader ? spec_reader_get_length (reader) : -1;
    if (samples >= 0) {
      seconds += (gdouble) samples / spec_reader_get_info (reader)->rate;
      measured++;
    }
  }
  return measured ? (guint64) MIN (seconds / measured * sources->len * SPEC_SECOND, 0x1p62) : 0;
}

/* The executor chooses the back end. On the CPU it is not kept, since each worker has its own. */
static gboolean
choose_backend_locked (SpecSetups *setups, SpecSetup *self, GError **error)
{
  self->options = setups->recipe->options;
  if (self->options.backend == SPEC_CHOOSE_CPU)
    return TRUE;
  if (self->options.backend == SPEC_CHOOSE_AUTO && setups->duration == 0)
    setups->duration = estimate_duration (setups->sources, &setups->recipe->reading);
  self->workload = (SpecWorkload){.use = SPEC_USE_MEMORY,
      .duration = setups->duration,
      .cuda = setups->cuda,
      .takes_timeout = TRUE};
  self->executor = spec_executor_new ();
  self->on_gpu = TRUE;
  if (!open_executor_locked (self, error))
    return FALSE;

  const SpecExecutorStatus status = spec_executor_get_status (self->executor);
  spec_setup_note_status (self, &status);
  self->on_gpu = status.backend->on_gpu;
  if (!self->on_gpu)
    spec_executor_close (self->executor);
  return TRUE;
}

static SpecSetup *
make_setup_locked (SpecSetups *setups, const Entry *entry, GError **error)
{
  g_autoptr (SpecSetup) self = g_atomic_rc_box_new0 (SpecSetup);
  g_mutex_init (&self->lock);
  const SpecRecipe *recipe = setups->recipe;
  SpecSettings settings = recipe->settings;
  if (entry->is_iq && !spec_choices_is_set (&recipe->choices, "input")) {
    settings.input = SPEC_INPUT_IQ;
    if (!spec_choices_is_set (&recipe->choices, "center-frequency"))
      settings.center_frequency = entry->center_frequency;
  }
  self->plan = spec_plan_new (&settings, &entry->input, error);
  if (!self->plan)
    return NULL;
  self->watches_floor = !spec_choices_is_set (&recipe->choices, "log-floor") &&
      settings.log_floor == SPEC_DEFAULT_LOG_FLOOR && spec_floor_watch_applies (self->plan);
  if (self->plan->warning)
    spec_warn_once (self->plan->warning);

  self->frames = spec_contents_new_for_plan (self->plan, NULL);
  return choose_backend_locked (setups, self, error) ? g_steal_pointer (&self) : NULL;
}

static void
free_entry (gpointer entry)
{
  spec_setup_unref (((Entry *) entry)->setup);
  g_free (entry);
}

static gint
compare_entries (gconstpointer one, gconstpointer other)
{
  const Entry *a = one;
  const Entry *b = other;
  return a->input.format != b->input.format || a->input.channels != b->input.channels ||
      a->input.rate != b->input.rate || a->is_iq != b->is_iq ||
      a->center_frequency != b->center_frequency;
}

SpecSetup *
spec_setups_get (SpecSetups *self, const SpecReaderInfo *info, GError **error)
{
  Entry wanted = {
      .input = {.format = info->format,
          .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
          .channels = info->channels,
          .rate = info->rate},
      .is_iq = info->is_iq,
      .center_frequency = info->center_frequency,
  };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GList *link = g_queue_find_custom (&self->entries, &wanted, compare_entries);
  if (link) {
    g_queue_unlink (&self->entries, link);
    g_queue_push_head_link (&self->entries, link);
    return spec_setup_ref (((Entry *) link->data)->setup);
  }

  if (self->entries.length == MOST_SETUPS)
    free_entry (g_queue_pop_tail (&self->entries));
  wanted.setup = make_setup_locked (self, &wanted, error);
  if (!wanted.setup)
    return NULL;
  g_queue_push_head (&self->entries, g_memdup2 (&wanted, sizeof wanted));
  return spec_setup_ref (wanted.setup);
}

SpecSetups *
spec_setups_new (const SpecRecipe *recipe, const GPtrArray *sources)
{
  SpecSetups *self = g_new0 (SpecSetups, 1);
  self->recipe = recipe;
  self->sources = sources;
  self->cuda =
      spec_gpu_has_started (recipe->options.device) ? SPEC_CUDA_STARTED : SPEC_CUDA_NOT_STARTED;
  g_mutex_init (&self->lock);
  return self;
}

void
spec_setups_free (SpecSetups *self)
{
  g_queue_clear_full (&self->entries, free_entry);
  g_mutex_clear (&self->lock);
  g_free (self);
}
