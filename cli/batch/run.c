#include "cli/batch/run.h"

#include <sys/resource.h>

#include "cli/batch/group.h"
#include "engine/base/workers.h"

typedef struct {
  const SpecBatch *batch;
  SpecSetups *setups;
  guint cpu_threads; /* for each worker */
  gint next_source;  /* atomic */
  GMutex report_lock;
} Run;

static void
report_task (gpointer data, SpecTask *task)
{
  Run *run = data;
  if (!g_error_matches (
          task->output->outcome.error, SPEC_READER_ERROR, SPEC_READER_ERROR_INTERRUPTED)) {
    g_mutex_lock (&run->report_lock);
    run->batch->report (run->batch->data, task->output);
    g_mutex_unlock (&run->report_lock);
  }
  spec_task_free (task);
}

static const SpecBatchInput *
take_source (Run *run)
{
  const guint index = g_atomic_int_add (&run->next_source, 1);
  const GPtrArray *sources = run->batch->sources;
  return index < sources->len && !g_atomic_int_get (run->batch->interrupt) ? sources->pdata[index]
                                                                           : NULL;
}

static gboolean
is_flag_set (gpointer flag)
{
  return g_atomic_int_get ((gint *) flag);
}

static gpointer
work (gpointer data)
{
  Run *run = data;
  const SpecBatch *batch = run->batch;
  const SpecRecipe *recipe = batch->recipe;
  SpecClipper *clipper = spec_choices_is_any_set (&recipe->choices, SPEC_GROUP_CLIP)
      ? spec_clipper_new (&recipe->choices)
      : NULL;
  SpecStreamer *streamer = spec_streamer_new (&recipe->options, run->cpu_threads);
  SpecGroup *group = NULL;
  SpecReaderOptions reading = recipe->reading;
  reading.data = (gpointer) batch->interrupt;
  reading.is_interrupted = is_flag_set;

  for (const SpecBatchInput *source; (source = take_source (run));) {
    SpecBatchOutput *output =
        spec_batch_output_new (source, batch->folder, recipe->signature, batch->force);
    SpecTask *task = spec_task_new (output, run->setups, clipper, &reading);
    /* Only a stream follows a clock. */
    if (task->setup && spec_setup_is_on_gpu (task->setup) && !recipe->settings.average_time) {
      group = group ? group : spec_group_new (&recipe->options, streamer, report_task, run);
      spec_group_add (group, task);
      continue;
    }
    if (task->setup)
      spec_streamer_run (streamer, task, NULL, 0);
    report_task (run, task);
  }

  g_clear_pointer (&group, spec_group_free);
  g_clear_pointer (&clipper, spec_clipper_free);
  spec_streamer_free (streamer);
  return NULL;
}

/* Each worker may hold the drafts of a whole group open. */
static void
allow_more_open_files (void)
{
  struct rlimit limit;
  if (getrlimit (RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit (RLIMIT_NOFILE, &limit);
  }
}

void
spec_batch_run (const SpecBatch *batch)
{
  const guint workers = CLAMP (batch->sources->len, 1, batch->jobs);
  Run run = {
      .batch = batch,
      .setups = spec_setups_new (batch->recipe, batch->sources),
      .cpu_threads = MAX (spec_usable_cores () / workers, 1),
  };
  g_mutex_init (&run.report_lock);
  allow_more_open_files ();

  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  for (guint i = 1; i < workers; i++) {
    GThread *thread = g_thread_try_new ("batch", work, &run, NULL);
    if (thread)
      g_ptr_array_add (threads, thread);
  }
  work (&run);
  for (guint i = 0; i < threads->len; i++)
    g_thread_join (threads->pdata[i]);
  g_mutex_clear (&run.report_lock);
  spec_setups_free (run.setups);
}
