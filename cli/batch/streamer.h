/* Analyses a file of any length piece by piece, in flat memory. Each worker has a streamer, which
 * keeps its streams from file to file. */
#pragma once

#include "cli/batch/task.h"

typedef struct SpecStreamer SpecStreamer;

/* `cpu_threads` are those that one stream on the CPU may use. */
SpecStreamer *spec_streamer_new (const SpecOptions *options, guint cpu_threads);
void spec_streamer_free (SpecStreamer *self);

/* Does the whole task. `samples` are the `count` that have been read from it already. */
void spec_streamer_run (SpecStreamer *self, SpecTask *task, const guint8 *samples, gint64 count);
