/* A runner is an executor that is open for one kind of input. A call takes one from its analyzer,
 * or makes one, and gives it back afterwards. So threads never share an executor. */
#pragma once

#include "api/analyzer.h"
#include "engine/backend/gpu.h"
#include "engine/run/executor.h"

/* In place of a device's number. */
#define SPEC_HOST (-1)

typedef struct {
  SpecExecutor *executor;
  SpecGpuClipper *clipper; /* only for clips of device memory */
  SpecInput input;
  gint device;   /* where the samples lie */
  gint64 frames; /* of the largest call that it is sized for */
} SpecRunner;

/* `frames` counts those of all the call's signals, before averaging. */
SpecRunner *spec_runner_take (GpuSpectrogramAnalyzer *analyzer, const SpecInput *input, gint device,
    gint64 frames, GError **error);

/* `succeeded` tells how its work ended. Returns that. */
gboolean spec_runner_give_back (
    GpuSpectrogramAnalyzer *analyzer, SpecRunner *runner, gboolean succeeded);

void spec_runner_free (SpecRunner *runner);
