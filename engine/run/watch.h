/* Notices results that are right but surely not what the user wants, so that every interface warns
 * of the same things. Each watch starts from all zeros, and looks at few enough values to cost
 * nothing. */
#pragma once

#include "engine/run/framer.h"

/* Finds samples that are too faint, such as strain, and channels that cancel in a mix, as they do
 * when one microphone is wired the wrong way round. */
typedef struct {
  gdouble channels_energy;
  gdouble mix_energy;
  gdouble peak; /* with the gain */
  guint64 looked_at;
  guint64 sounding; /* of the samples that were looked at */
  gint64 to_skip;   /* before the next sample to look at */
} SpecSampleWatch;

/* Takes the next samples of the plan's input. Those on a GPU are not looked at. */
void spec_sample_watch_add (SpecSampleWatch *self, const SpecPlan *plan, const SpecChunk *chunk);

/* Returns the warning, to be freed, or NULL if the sound is kept. */
char *spec_sample_watch_dup_warning (const SpecSampleWatch *self);

/* A run that is shorter than a frame gives none, and its audio is lost. */
typedef struct {
  guint64 all;
  guint64 too_short;
  gdouble lost_seconds;
} SpecRunCount;

/* Returns the warning, to be freed, or NULL. A single run gets none, since its result is empty. */
char *spec_run_count_dup_warning (const SpecRunCount *self);

/* Returns the index of the first of so many output frames that a sample which is NaN or infinite
 * has spoiled, or `count`. Silence spoils coherence too. */
gsize spec_find_spoiled_frame (const SpecPlan *plan, const void *frames, gsize count);

/* `time` is that frame's, in nanoseconds. */
char *spec_spoiled_frame_dup_warning (const SpecPlan *plan, gint64 time);

/* For whoever makes frames of a second centre frequency. */
#define SPEC_RETUNED_WARNING                                                                       \
  "The radio was retuned, so the rows differ in their frequencies. Unless you have set the "       \
  "centre "                                                                                        \
  "frequency, the JSON has it for each run."
