/* Collects a run's frames and cuts them into clips. It copies them, so it holds none of upstream's
 * buffers, and never more than one clip's frames. */
#pragma once

#include "gst/elements/clip/format.h"

typedef struct SpecCutter SpecCutter;

/* Takes the clip. `format` has the frames and step of this very clip. */
typedef GstFlowReturn (*SpecClipFunc) (
    gpointer data, const SpecClipFormat *format, GstBuffer *clip);

/* Refuses what spec_cutter_new () would. With a NULL `info`, that is what fails for any input. */
gboolean spec_cutter_check (const SpecClipFormat *format, const GpuSpectrogramInfo *info,
    guint64 memory_limit, GError **error);

/* In `format`, frames and step may be 0, as the properties may. `info` must outlive the cutter. */
SpecCutter *spec_cutter_new (const SpecClipFormat *format, const GpuSpectrogramInfo *info,
    guint64 memory_limit, SpecClipFunc func, gpointer data, GError **error);
void spec_cutter_free (SpecCutter *cutter);

/* These two return what `func` did, or GST_FLOW_ERROR with `error` set. */
GstFlowReturn spec_cutter_add (SpecCutter *cutter, GstBuffer *buffer, GError **error);
GstFlowReturn spec_cutter_end_run (SpecCutter *cutter, GError **error);

void spec_cutter_drop_run (SpecCutter *cutter);
gboolean spec_cutter_is_in_run (const SpecCutter *cutter);

/* The start of the oldest clip that has begun, or GST_CLOCK_TIME_NONE. */
GstClockTime spec_cutter_get_pending_time (const SpecCutter *cutter);
