/* Cuts a batch's frames into clips. It hands them to a spectrogramclip on the caller's own thread,
 * without a pipeline, and one clipper serves file after file. */
#pragma once

#include "gst/tools/batch/output.h"

typedef struct SpecClipper SpecClipper;

/* Copies the settings of `model`, a spectrogramclip. */
SpecClipper *spec_clipper_new (GstElement *model);
void spec_clipper_free (SpecClipper *self);

/* Until spec_clipper_end (), clips and errors go to `output`. */
void spec_clipper_begin (SpecClipper *self, const SpecContents *frames, SpecBatchOutput *output);
void spec_clipper_add (SpecClipper *self, const void *frames, gsize bytes);
void spec_clipper_end (SpecClipper *self);
