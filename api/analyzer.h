/* What lies behind GpuSpectrogramAnalyzer. */
#pragma once

#include "api/gpuspectrogram-analyzer.h"
#include "engine/plan/choices.h"
#include "engine/plan/plan.h"

struct GpuSpectrogramAnalyzer {
  SpecChoices choices;
  SpecAllSettings settings; /* what the choices come to; it borrows their tables */
  SpecPlan *plan; /* for one signal of floats; plans for other input have the same frames */
  char *warning;
  GSList *idle;                   /* the runners that no call is using; see runner.h */
  _Atomic (const char *) backend; /* of the latest call */
  _Atomic (char *) fall_back;     /* set at most once */
};

/* Returns the plan for `input`, whose rate is left for this to fill in. */
SpecPlan *spec_analyzer_make_plan (
    const GpuSpectrogramAnalyzer *self, SpecInput input, GError **error);
