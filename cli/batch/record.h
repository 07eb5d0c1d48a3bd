/* The member "batch" of an output's JSON file, by which a rerun knows a finished file. */
#pragma once

#include "cli/batch/outcome.h"
#include "cli/batch/paths.h"
#include "cli/batch/signature.h"

/* What an output is made from. */
typedef struct {
  const char *path;
  gint64 bytes;
  gint64 modified_us;
  const SpecSignature *signature;
} SpecOrigin;

/* Returns the member's name and value, as JSON. */
char *spec_record_to_json (
    const SpecOrigin *origin, guint64 array_bytes, const SpecOutcome *outcome);

/* Looks at the output that is there. If it is finished and was made from `origin`, `outcome`
 * becomes SPEC_OUTCOME_SKIPPED and describes it. Fails if it belongs to another input. */
gboolean spec_record_examine (
    const SpecOrigin *origin, const SpecPaths *paths, SpecOutcome *outcome, GError **error);
