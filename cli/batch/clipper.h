/* Cuts a batch's frames into clips. It hands them to a spectrogramclip on the caller's own thread,
 * without a pipeline, and one clipper serves file after file. */
#pragma once

#include "cli/batch/output.h"
#include "engine/plan/choices.h"

typedef struct SpecClipper SpecClipper;

/* Copies the settings of `model`. */
SpecClipper *spec_clipper_new (const SpecChoices *model);
void spec_clipper_free (SpecClipper *self);

/* Until spec_clipper_end (), clips and errors go to `output`. */
void spec_clipper_begin (SpecClipper *self, SpecPlan *plan, SpecBatchOutput *output);
/* `audio_frames` of the frames come before the zeros of pad-to-multiple, or -1 for all. */
void spec_clipper_add (SpecClipper *self, const void *frames, gsize bytes, gint64 audio_frames);
void spec_clipper_end (SpecClipper *self);
