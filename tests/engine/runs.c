/* Whole runs: many in a job, long ones in several, and on the caller's CUDA stream. */
#include "cuda/api.h"
#include "tests/cuda/double.h"
#include "tests/engine/suites.h"

#define RUNS 45
#define SMALL "fft-size=128 hop-size=40 "

typedef struct {
  const char *settings;
  SpecInput input;
  guint batch_frames; /* 0 chooses */
} Case;

static const Case cases[] = {
    {SMALL, {SPEC_FORMAT_F32, .channels = 1}, 0},
    {SMALL "padding=reflect mel-bands=9 log=db", {SPEC_FORMAT_S16, .channels = 2}, 50},
    {SMALL "padding=zero mel-bands=9 log=ln mfcc=4", {SPEC_FORMAT_S24, .channels = 1}, 0},
    {SMALL "output=complex pad-to-multiple=900", {SPEC_FORMAT_F64, .planar = TRUE, .channels = 3},
        7},
    {SMALL "average=3 padding=kaldi remove-dc=true", {SPEC_FORMAT_F32, .channels = 2}, 20},
    {SMALL "average=20 mel-bands=5 log=db mfcc=3", {SPEC_FORMAT_F32, .planar = TRUE, .channels = 2},
        0},
    {SMALL "average=0 average-mode=max log=db", {SPEC_FORMAT_S16, .channels = 1}, 0},
    {SMALL "average=0 log=db", {SPEC_FORMAT_F32, .channels = 2}, 12},
    {SMALL "average=17 mel-bands=5 log=db mfcc=2", {SPEC_FORMAT_F32, .channels = 1}, 6},
    {SMALL "average-time=20100000 padding=reflect log=db", {SPEC_FORMAT_F32, .channels = 2}, 0},
    {SMALL "average-time=9000000 hop-size=7 average-mode=max", {SPEC_FORMAT_S16, .channels = 1}, 0},
    {SMALL "average-time=3100000 hop-size=7", {SPEC_FORMAT_S16, .channels = 1}, 0},
    {SMALL "average-time=3100000 hop-size=7 average-align=share mel-bands=5 log=db",
        {SPEC_FORMAT_S16, .channels = 2}, 0},
    {SMALL "average-time=70030000 hop-size=7 average-align=share padding=reflect",
        {SPEC_FORMAT_F32, .channels = 1}, 0},
    {SMALL "average-time=20100000 hop-size=9 average-align=share", {SPEC_FORMAT_F32, .channels = 1},
        5},
    {SMALL "preset=welch average-time=50000000 average-align=inside",
        {SPEC_FORMAT_F32, .channels = 1}, 5},
    {SMALL "rate=6000 resampler=torchaudio padding=reflect pad-to-multiple=300",
        {SPEC_FORMAT_S16, .channels = 2}, 0},
    {SMALL "padding=causal hop-size=7 average-time=3100000", {SPEC_FORMAT_S16, .channels = 1}, 0},
    {SMALL "padding=causal hop-size=90 window-values=@21", {SPEC_FORMAT_F32, .channels = 2}, 0},
    {SMALL "padding=vocoder hop-size=41 log=db output-format=float16",
        {SPEC_FORMAT_F32, .channels = 3}, 0},
    {SMALL "average=2 mel-bands=9 log=ln mfcc=5 output-format=float16",
        {SPEC_FORMAT_S16, .channels = 1}, 8},
    {SMALL "average=0 log=db output-format=float16", {SPEC_FORMAT_F32, .channels = 2}, 12},
    {SMALL "output=cross fft-size=32 padding=reflect", {SPEC_FORMAT_S16, .channels = 3}, 0},
    {SMALL "output=cross average=0 scaling=density", {SPEC_FORMAT_F32, .channels = 2}, 12},
    {SMALL "output=cross average-time=20100000 average-align=share fft-size=32 hop-size=9",
        {SPEC_FORMAT_F32, .channels = 2}, 0},
    {SMALL "output=coherence average=20 mel-bands=5", {SPEC_FORMAT_F32, .channels = 2}, 9},
    {SMALL "output=coherence average-time=20100000 reference-channel=1 fft-size=32",
        {SPEC_FORMAT_F32, .planar = TRUE, .channels = 3}, 0},
};

/* Runs of many lengths, each in memory of its own. */
typedef struct {
  SpecPlan *plan;
  SpecMemoryKind kind;
  SpecSignal signals[RUNS];
  SpecRun runs[RUNS];
} Batch;

static void *
copy_to (SpecMemoryKind kind, const void *bytes, gsize size)
{
  if (size == 0)
    return NULL;
  if (kind == SPEC_MEMORY_PLAIN)
    return g_memdup2 (bytes, size);
  void *memory = spec_gpu_alloc (0, kind, size, NULL);
  g_assert_true (spec_gpu_copy (0, memory, bytes, size, NULL));
  return memory;
}

static gsize
output_bytes (const Batch *batch, guint index)
{
  return spec_plan_count_output_frames (batch->plan, batch->signals[index].length) *
      spec_shape_frame_bytes (&batch->plan->output);
}

static Batch
make_batch (const Case *c, SpecMemoryKind kind)
{
  SpecInput input = c->input;
  input.rate = 16000;
  Batch batch = {.plan = spec_test_plan (c->settings, &input), .kind = kind};
  for (guint i = 0; i < RUNS; i++) {
    const gint64 length = i % 9 == 4 ? i / 9 : i * 577 % (i % 5 ? 700 : 2500);
    batch.signals[i] = spec_signal_noise (length, 0.5, i);
    gsize size;
    g_autofree guint8 *samples = spec_signal_encode (&batch.signals[i], &input, 0, length, &size);
    g_autofree float *zeros = g_malloc0 (output_bytes (&batch, i));
    batch.runs[i] = (SpecRun){copy_to (kind, samples, size), length, size / input.channels,
        .output = copy_to (kind, zeros, output_bytes (&batch, i))};
  }
  return batch;
}

static void
check_and_clear (Batch *batch)
{
  for (guint i = 0; i < RUNS; i++) {
    const SpecRun *run = &batch->runs[i];
    if (batch->kind == SPEC_MEMORY_PLAIN) {
      assert_run_is_right (batch->plan, &batch->signals[i], run->output);
      g_free ((void *) run->samples);
      g_free (run->output);
      continue;
    }
    g_autofree float *output = g_malloc (output_bytes (batch, i));
    g_assert_true (
        !output || spec_gpu_copy (0, output, run->output, output_bytes (batch, i), NULL));
    assert_run_is_right (batch->plan, &batch->signals[i], output);
    spec_gpu_free (0, batch->kind, (void *) run->samples);
    spec_gpu_free (0, batch->kind, run->output);
  }
  spec_plan_unref (batch->plan);
}

static SpecExecutor *
open_executor (const Batch *batch, SpecOptions options, SpecUse use)
{
  g_autoptr (GError) error = NULL;
  SpecExecutor *executor = spec_executor_new ();
  /* The test double clears all its memory, so the batches are kept small. */
  spec_executor_open (
      executor, batch->plan, &options, &(SpecWorkload){use, .duration = SPEC_SECOND}, &error);
  g_assert_no_error (error);
  return executor;
}

static void
test_each_run_as_if_alone (gconstpointer data)
{
  const Case *c = data;
  SpecOptions options = engine_test_options ();
  options.batch_frames = c->batch_frames;
  const SpecMemoryKind last = spec_test_on_gpu () ? SPEC_MEMORY_DEVICE : SPEC_MEMORY_PLAIN;
  for (SpecMemoryKind kind = SPEC_MEMORY_PLAIN; kind <= last; kind++) {
    g_autoptr (GError) error = NULL;
    Batch batch = make_batch (c, kind);
    g_autoptr (SpecExecutor) executor = open_executor (&batch, options, SPEC_USE_MEMORY);
    spec_executor_analyse_runs (executor, batch.runs, RUNS, kind, kind, &error);
    g_assert_no_error (error);
    check_and_clear (&batch);
  }
}

static void
test_on_the_callers_stream (gconstpointer data)
{
  g_autoptr (GError) error = NULL;
  Batch batch = make_batch (data, SPEC_MEMORY_DEVICE);
  g_autoptr (SpecExecutor) executor =
      open_executor (&batch, engine_test_options (), SPEC_USE_CALLER_STREAM);
  const gsize workspace_bytes = spec_executor_count_workspace (executor, batch.runs, RUNS);

  SpecCudaStream *stream;
  g_assert_cmpint (spec_cuda->stream_new (&stream), ==, SPEC_STATUS_OK);
  const SpecCallerStream caller = {stream,
      workspace_bytes ? spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, workspace_bytes, NULL) : NULL};
  spec_executor_analyse (executor, batch.runs, RUNS, &caller, &error);
  g_assert_no_error (error);
  g_assert_cmpint (spec_cuda->stream_sync (stream), ==, SPEC_STATUS_OK);
  spec_cuda->stream_free (stream);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, caller.workspace);
  check_and_clear (&batch);
}

static void
test_many_runs_share_a_launch (void)
{
  Batch batch = make_batch (&cases[0], SPEC_MEMORY_PLAIN);
  SpecOptions options = engine_test_options ();
  options.batch_frames = 2000;
  g_autoptr (SpecExecutor) executor = open_executor (&batch, options, SPEC_USE_MEMORY);
  const guint64 before = spec_double_use ().launches;
  g_assert_true (spec_executor_analyse_runs (
      executor, batch.runs, RUNS, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, NULL));
  g_assert_cmpuint (
      spec_double_use ().launches - before, <=, spec_divide_up (RUNS, SPEC_MAX_SEGMENTS));
  check_and_clear (&batch);
}

static const SpecCudaApi *sound_api;
static guint launches_until_failure;

static SpecStatus
launch_or_fail (const SpecLaunch *launch, SpecCudaStream *stream)
{
  return --launches_until_failure == 0 ? SPEC_STATUS_LAUNCH_FAILED
                                       : sound_api->launch (launch, stream);
}

static void
test_failing_gpu_loses_no_run (void)
{
  sound_api = spec_cuda;
  SpecCudaApi failing = *sound_api;
  failing.launch = launch_or_fail;
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    Batch batch = make_batch (&cases[i], SPEC_MEMORY_PLAIN);
    SpecOptions options = spec_default_options;
    options.batch_frames = 9;
    g_autoptr (SpecExecutor) executor = open_executor (&batch, options, SPEC_USE_MEMORY);
    launches_until_failure = 2 + i;
    spec_cuda = &failing;
    g_assert_true (spec_executor_analyse_runs (
        executor, batch.runs, RUNS, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, NULL));
    spec_cuda = sound_api;
    g_assert_nonnull (spec_executor_get_status (executor).fall_back_cause);
    check_and_clear (&batch);
  }
}

void
add_run_tests (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *alone = g_strdup_printf ("/runs/as-if-alone/%u", i);
    g_autofree char *callers = g_strdup_printf ("/runs/callers-stream/%u", i);
    g_test_add_data_func (alone, &cases[i], test_each_run_as_if_alone);
    if (spec_test_on_gpu ())
      g_test_add_data_func (callers, &cases[i], test_on_the_callers_stream);
  }
  if (!g_str_equal (spec_test_backend (), "fused"))
    return;
  g_test_add_func ("/runs/failing-gpu", test_failing_gpu_loses_no_run);
  if (spec_test_on_double ())
    g_test_add_func ("/runs/share-a-launch", test_many_runs_share_a_launch);
}
