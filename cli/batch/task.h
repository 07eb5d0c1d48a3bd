/* One file on its way through a worker: samples come from its reader, and frames go to its output.
 */
#pragma once

#include "cli/batch/clipper.h"
#include "cli/batch/setup.h"
#include "cli/cancellation.h"
#include "engine/run/floor-watch.h"

typedef struct {
  SpecBatchOutput *output;
  SpecSetup *setup;     /* NULL if the file could not be opened */
  SpecClipper *clipper; /* the worker's, or NULL where frames are written as they are */

  /* Only the functions below use these. */
  SpecReader *reader;
  gint64 samples;
  SpecCancellation cancellation;
  SpecFloorWatch floor_watch;
} SpecTask;

/* Takes `output`, which gets any error. */
SpecTask *spec_task_new (SpecBatchOutput *output, SpecSetups *setups, SpecClipper *clipper,
    const SpecReaderOptions *reading);
void spec_task_free (SpecTask *self);

/* Fills `samples` with up to `most`, and returns their number. Fewer mean that there are no more,
 * because the file has ended or the output has an error. */
gint64 spec_task_read (SpecTask *self, guint8 *samples, gint64 most);

/* Frames are added between these two calls, during which the clipper serves no other task. The
 * second publishes the output. */
void spec_task_begin_frames (SpecTask *self);
void spec_task_add_frames (SpecTask *self, const void *frames, gsize count);
void spec_task_end_frames (SpecTask *self, const char *backend);
