/* What the workers of a batch share for one input format: the plan, the description of its frames
 * and, if a GPU runs it, the executor that takes short files. Any thread may call these. */
#pragma once

#include "cli/batch/recipe.h"
#include "engine/run/executor.h"
#include "io/contents.h"
#include "io/reader/reader.h"

typedef struct {
  SpecPlan *plan;
  SpecContents *frames;
  gboolean watches_floor; /* whether levels on the floor deserve a warning */

  /* Only the functions below use these. */
  SpecOptions options;
  SpecWorkload workload;
  gint on_gpu; /* atomic */
  GMutex lock; /* guards the executor */
  SpecExecutor *executor;
} SpecSetup;

SpecSetup *spec_setup_ref (SpecSetup *self);
void spec_setup_unref (SpecSetup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecSetup, spec_setup_unref)

/* It turns FALSE when the CPU has had to take over. */
gboolean spec_setup_is_on_gpu (SpecSetup *self);

/* Says why the CPU has taken over, if `status` tells that it has, and leaves later files to it. */
void spec_setup_note_status (SpecSetup *self, const SpecExecutorStatus *status);

/* For a setup that has been on a GPU. The samples and the output are all in `memory`. Returns the
 * name of the back end that finished the work, or NULL with an error. */
const char *spec_setup_analyse_runs (
    SpecSetup *self, const SpecRun *runs, gsize count, SpecMemoryKind memory, GError **error);

/* The setups of the formats that came last. */
typedef struct SpecSetups SpecSetups;

/* `sources`, an array of SpecBatchInput, are all that this batch may analyse. Their length decides
 * whether backend=auto starts CUDA. The recipe and the sources must outlive the setups. */
SpecSetups *spec_setups_new (const SpecRecipe *recipe, const GPtrArray *sources);
void spec_setups_free (SpecSetups *self);

/* Returns a reference, or NULL if the settings or the back end do not work with this input. */
SpecSetup *spec_setups_get (SpecSetups *self, const SpecReaderInfo *info, GError **error);
