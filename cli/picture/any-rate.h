/* GStreamer's rates are whole. So that its axes are true, a recording at another rate is analysed
 * outside the pipeline, into a temporary result, which is then drawn. */
#pragma once

#include "cli/picture/analysis.h"

/* Whether `input` is known to have a rate that caps cannot hold. It reads nothing of a pipe. */
gboolean spec_picture_needs_any_rate (const char *input);

typedef struct {
  char *folder;
  char *path;
  SpecChoices choices; /* with the picture's defaults */
  const char *backend;
} SpecTemporaryResult;

/* Removes the files. */
void spec_temporary_result_clear (SpecTemporaryResult *self);

/* Analyses the part that the options name, and `margin` nanoseconds at each end. `self` starts from
 * all zeros. `subject` need not tell the rate, the channels or the seconds. */
gboolean spec_temporary_result_write (SpecTemporaryResult *self, const char *input, char **settings,
    const SpecPictureSubject *subject, gint64 margin, GError **error);
