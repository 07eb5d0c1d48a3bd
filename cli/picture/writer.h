/* Writes what a pipeline has encoded into an output file. Unlike filesink, it names the user's file
 * and the true cause when that fails. */
#pragma once

#include <gst/gst.h>

#include "io/output-file.h"

/* From now on the buffers of `fakesink` go into `file`, which must be open while they come. A
 * failure is posted as the sink's error. */
void spec_picture_write_to (GstElement *fakesink, SpecOutputFile *file);
