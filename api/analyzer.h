/* What lies behind GpuSpectrogramAnalyzer, and what the files of this folder share. */
#pragma once

#include "api/gpuspectrogram-analyzer.h"
#include "engine/backend/gpu.h"
#include "engine/plan/choices.h"
#include "engine/run/executor.h"
#include "engine/run/pool.h"
#include "engine/run/splicer.h"
#include "engine/synthesis/inverter.h"

struct GpuSpectrogramAnalyzer {
  SpecChoices choices;
  SpecAllSettings settings; /* what the choices come to; it borrows their tables */
  SpecPlan *plan;        /* for one signal of floats; plans for other input have the same frames */
  gdouble frame_seconds; /* that one core takes for one of those */
  char *warning;
  GSList *idle;                   /* the runners that no call is using */
  _Atomic (const char *) backend; /* of the latest call */
  _Atomic (char *) fall_back;     /* set at most once */
  gboolean (*goes_on) (void *data);
  void *goes_on_data;
};

/* Returns the plan for `input`, whose rate is left for this to fill in. */
SpecPlan *spec_analyzer_make_plan (
    const GpuSpectrogramAnalyzer *self, SpecInput input, GError **error);

/* As gpu_spectrogram_analyzer_get_setting (). */
char *spec_describe_setting (const SpecAllSettings *settings, const char *name);

/* The format of the analyzer's clips, or NULL if that would not change the frames at all. */
const SpecClipFormat *spec_analyzer_get_clips (const GpuSpectrogramAnalyzer *self);

/* The shape of so many clips of so many frames. Without `clip`, there is one "clip". */
GpuSpectrogramShape spec_describe_rows (
    const SpecClipFormat *clip, const SpecShape *frame, gint64 clips, gint64 frames);

/* Refuses a signal's `length`, or any of `count` shorter ones in `lengths`, which may be NULL. */
gboolean spec_check_lengths (const gint64 *lengths, gsize count, gint64 length, GError **error);

/* Checks an array and its layout, and describes them. */
gboolean spec_describe_array (const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array,
    SpecInput *input, SpecRun *run, GError **error);

/* `alignment` is in bytes. An empty array may lie anywhere. */
gboolean spec_check_pointer (
    const void *pointer, gboolean is_empty, gsize alignment, const char *name, GError **error);

/* These refuse what no stream can take. Here and in the next, `device` may be SPEC_HOST. */
gboolean spec_check_rows (gsize rows, GError **error);
gboolean spec_check_not_capturing (gint device, void *cuda_stream, GError **error);

/* Refuses a back end that cannot reach the memory of `device`. */
gboolean spec_check_backend (const SpecOptions *options, gint device, GError **error);

gboolean spec_check_device (gint device, GError **error);
gboolean spec_check_workspace (const GpuSpectrogramCuda *cuda, gsize needed, GError **error);

/* Where a call runs. */
typedef struct {
  gint device;                    /* or SPEC_HOST */
  const GpuSpectrogramCuda *cuda; /* NULL for the host, and for the workspace's size alone */
  gsize *workspace_size;          /* if that is all that is wanted */
} SpecPlace;

static inline gboolean
spec_place_is_captured (SpecPlace place)
{
  return place.cuda &&
      spec_gpu_is_capturing (place.device, &(SpecCallerStream){.cuda_stream = place.cuda->stream});
}

typedef struct {
  SpecInput input;
  gint device;       /* where the samples lie */
  gint64 frames;     /* of all a call's signals, before averaging */
  gboolean uses_cpu; /* because backend=auto expects it to be quicker */
  SpecTask task;
} SpecRunnerKind;

/* The size of the runner for a call of so many frames. */
gint64 spec_runner_round_frames (
    const GpuSpectrogramAnalyzer *analyzer, gint device, gint64 frames);

/* The kind of runner that suits these runs. */
SpecRunnerKind spec_runner_choose (const GpuSpectrogramAnalyzer *analyzer, SpecInput input,
    gint device, const SpecRun *runs, gsize count);

/* A runner is an executor that is open for one kind of input. A call takes one from its analyzer,
 * or makes one, and gives it back afterwards. So threads never share an executor. */
typedef struct {
  /* It has one of these three, by its task. The second is for the inverse of host memory. */
  SpecExecutor *executor;
  SpecInverter *inverter;
  SpecSynthesizer *synthesizer;

  SpecGpuClipper *clipper; /* only for clips of device memory */
  SpecBlock *clip_room;    /* only for clips of host memory */
  SpecRunnerKind kind;     /* with the frames of the largest call that it is sized for */
  gboolean is_captured;    /* a CUDA graph may refer to its tables, so it must stay */
} SpecRunner;

SpecRunner *spec_runner_take (
    GpuSpectrogramAnalyzer *analyzer, SpecRunnerKind kind, gboolean is_captured, GError **error);

/* Makes a runner that is the stream's own, and may outlive the analyzer. */
SpecRunner *spec_runner_new_for_stream (
    const GpuSpectrogramAnalyzer *analyzer, SpecRunnerKind kind, GError **error);

/* `succeeded` tells how its work ended. Returns that. */
gboolean spec_runner_give_back (
    GpuSpectrogramAnalyzer *analyzer, SpecRunner *runner, gboolean succeeded);

void spec_runner_free (SpecRunner *runner);
