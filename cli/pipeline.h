/* The pipeline of a subcommand: a source, then gpuspectrogram, then the subcommand's own elements.
 * It reports warnings and progress while it plays. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/choices.h"

typedef struct {
  GstBin *bin;
  GstElement *source;
  GstElement *feed;     /* gives gpuspectrogram its audio: the source, or an element behind it */
  GstElement *analysis; /* NULL behind spectrogramsrc, which the caller then links */
  SpecChoices choices;  /* of the command line */
  gboolean is_live;     /* a signal is the normal way to end, and so sends EOS */
  GstClockTime start;   /* of the part of the input that plays */
  GstClockTime end;     /* or GST_CLOCK_TIME_NONE */
  GPtrArray *held_warnings; /* if set, gets the warnings' texts, which are then not printed */

  /* Set by spec_pipeline_play (). */
  const char *backend; /* NULL if no audio came */
  guint64 frames;
} SpecPipeline;

/* Takes `source`. `downstream` describes what follows gpuspectrogram, as for gst-launch-1.0, so it
 * must hold no file name, title or other text of the user's. Its elements named "clip" and "view"
 * take the `settings` with those prefixes. */
SpecPipeline *spec_pipeline_new (
    GstElement *source, const char *downstream, char **settings, GError **error);
void spec_pipeline_free (SpecPipeline *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecPipeline, spec_pipeline_free)

/* Returns the element with this name, which the pipeline owns. */
GstElement *spec_pipeline_get (SpecPipeline *self, const char *name);

/* The length of the part of the input that plays, or GST_CLOCK_TIME_NONE. */
GstClockTime spec_pipeline_find_length (const SpecPipeline *self);

/* Plays to the end and stops. The error is the pipeline's first, or a SPEC_SIGNAL_ERROR. */
gboolean spec_pipeline_play (SpecPipeline *self, GError **error);
