/* One input's output: whether it is there already, and making it. Files are written under hidden
 * names and renamed when whole. The JSON file, which comes last, records what they were made from.
 */
#pragma once

#include "gst/tools/batch/inputs.h"
#include "gst/tools/batch/run.h"

typedef enum {
  SPEC_OUTCOME_WRITTEN,
  SPEC_OUTCOME_SKIPPED,
  SPEC_OUTCOME_FAILED,
} SpecOutcome;

SpecOutcome spec_output_make (const SpecSource *source, const char *folder,
    const SpecRecipe *recipe, gboolean force, SpecRunNotes *notes, GError **error);
