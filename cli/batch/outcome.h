/* What became of one file of a batch. */
#pragma once

#include <glib.h>

typedef enum {
  SPEC_OUTCOME_WRITTEN,
  SPEC_OUTCOME_SKIPPED,
  SPEC_OUTCOME_FAILED,
} SpecOutcomeKind;

typedef struct {
  SpecOutcomeKind kind;
  GError *error;                    /* why it failed */
  const char *backend;              /* a static string, if it was written */
  gboolean is_from_other_resampler; /* it was skipped, and the first release had resampled it */

  /* These describe the output, unless it failed. */
  guint64 frames; /* of the analysis, before any are cut into clips */
  gdouble seconds;
  gboolean complete;
  GPtrArray *warnings; /* strings */
} SpecOutcome;
