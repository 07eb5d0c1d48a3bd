/* The elements of the core plugin. */
#pragma once

#include <gst/gst.h>

#include "engine/run/pool.h"

/* `plugin` is NULL in a program that links the elements statically. */
gboolean spec_elements_register (GstPlugin *plugin);

GST_ELEMENT_REGISTER_DECLARE (gpuistft);
GST_ELEMENT_REGISTER_DECLARE (recordingsrc);
GST_ELEMENT_REGISTER_DECLARE (spectrogramclip);
GST_ELEMENT_REGISTER_DECLARE (spectrogramsink);
GST_ELEMENT_REGISTER_DECLARE (spectrogramsrc);
GST_ELEMENT_REGISTER_DECLARE (spectrogramtimes);

/* It is set up with the class of gpuspectrogram. */
GST_DEBUG_CATEGORY_EXTERN (spec_spectrogram_debug);

/* What a latency query allows for computing a live batch. */
#define SPEC_WORK_LATENCY (5 * GST_MSECOND)

/* A first output that takes longer could leave the other branches of a tee stuck in preroll: their
 * queues hold a second, or 200 buffers. A GAP event then lets our own sinks preroll. */
#define SPEC_LATE_FIRST_OUTPUT (100 * GST_MSECOND)

/* The outermost bin around `element`, or else the element itself. Unref it. */
GstElement *spec_element_get_outermost (GstElement *element);

/* Takes the block, and wraps its first `size` bytes. A device block is read-only, so a buffer that
 * is mapped for writing gets a copy in system memory. */
GstMemory *spec_block_to_memory (SpecBlock *block, gsize size);

/* GST_ELEMENT_ERROR for a GError of one of GStreamer's domains. */
#define SPEC_POST_ERROR(element, error)                                                            \
  gst_element_message_full (GST_ELEMENT (element), GST_MESSAGE_ERROR, (error)->domain,             \
      (error)->code, g_strdup ((error)->message), NULL, __FILE__, GST_FUNCTION, __LINE__)

/* A sticky event, whose double "center-frequency" tells what a radio was tuned to, in Hz. */
#define SPEC_TUNING_EVENT "GstRecordingTuning"

/* Whether there is a warning, and it is not the one that was posted last. New caps, such as each
 * retune of a radio brings, would otherwise repeat it. `latest` starts at 0. */
static inline gboolean
spec_is_new_warning (guint *latest, const char *warning)
{
  const guint before = *latest;
  *latest = warning ? g_str_hash (warning) : 0;
  return warning && *latest != before;
}
