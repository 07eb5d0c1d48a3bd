/* One call of an analyzer on whole signals. */
#pragma once

#include "api/runner.h"

typedef struct {
  const SpecClipFormat *clip;
  const GpuSpectrogramSignal *signals;
  gsize count;
  gsize plane_stride;
  SpecRunner *runner;
  const SpecPlan *plan; /* the runner's */
} SpecCall;

/* In this file, `caller` is NULL for host memory. */

static inline gboolean
spec_call_analyse (const SpecCall *call, const SpecRun *runs, gsize count,
    const SpecCallerStream *caller, GError **error)
{
  SpecExecutor *executor = call->runner->executor;
  if (caller)
    return spec_executor_enqueue_runs (executor, runs, count, caller, error);
  return spec_executor_analyse_runs (
      executor, runs, count, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, error);
}

static inline SpecRun
spec_call_get_run (const SpecCall *call, const GpuSpectrogramSignal *signal)
{
  return (SpecRun){.samples = signal->samples,
      .sample_count = signal->length,
      .plane_stride = call->plane_stride,
      .output = signal->output};
}

/* The device memory that spec_call_make_clips () needs. */
gsize spec_call_count_clip_workspace (const SpecCall *call);

/* Does a call whose format makes clips. */
gboolean spec_call_make_clips (
    const SpecCall *call, const SpecCallerStream *caller, GError **error);
