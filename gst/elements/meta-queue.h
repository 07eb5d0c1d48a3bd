/* Carries the metas that do not describe a buffer's contents from an element's input to its output.
 * One thread may add while another attaches. It starts from all zeros. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GMutex lock;
  GQueue carriers;
  guint segments_in;
  guint segments_out;
} SpecMetaQueue;

/* Keeps the metas of an input buffer that starts at `time`. */
void spec_meta_queue_add (SpecMetaQueue *self, GstBuffer *input, GstClockTime time);

/* Gives an output buffer the metas of the input that starts before `end`. Reference timestamps are
 * moved to the output's own time. */
void spec_meta_queue_attach (SpecMetaQueue *self, GstBuffer *output, GstClockTime end);

/* Times cannot be compared across segments. Call the first before a segment's input is added, and
 * the second before its output gets its metas. */
void spec_meta_queue_start_input_segment (SpecMetaQueue *self);
void spec_meta_queue_start_output_segment (SpecMetaQueue *self);

void spec_meta_queue_empty (SpecMetaQueue *self);
void spec_meta_queue_clear (SpecMetaQueue *self);
