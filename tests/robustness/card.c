/* A card that others have filled: before CUDA starts, before the stream does, or while it runs. */
#include "engine/run/executor.h"
#include "tests/cuda/double.h"
#include "tests/robustness/cases.h"
#include "tests/robustness/injector.h"
#include "tests/robustness/loop.h"
#include "tests/robustness/memory.h"
#include "tests/support/settings.h"

#define STFT "fft-size=512 hop-size=160 padding=reflect output=complex"
#define MOST_CHANNELS SIZED (4, 100)
#define MOST_SAMPLES SIZED (3000, 500000)
#define BUFFER_SAMPLES 20000

/* With this much free, every back end must find room for some batch. */
#define AMPLE_BYTES 30000000

#define ONE_PERCENT (-1)
static const gint free_megabytes[] = {ONE_PERCENT, 30, 5, 0};
static const char *const choices[] = {"backend=auto", "backend=gpu", "backend=cufft"};

static void
expect_shortage_is_explained (const SpecDriver *driver)
{
  const char *text = spec_driver_get_message (driver);
  spec_expect (g_error_matches (
                   driver->last_message, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT) &&
          strstr (text, "is free") && strstr (text, "needs"),
      "the message does not say what is needed and what is free: %s", text);
}

static void
run_on_what_is_left (const SpecLoop *loop, const char *choice, gboolean must_fit, GRand *random)
{
  const gint64 start = g_get_monotonic_time ();
  const guint rounds = spec_test_rounds_of (2, 17);
  g_autofree char *message = NULL;
  gint64 least_batch = 0;
  guint fitted = 0;

  for (guint round = 0; round < rounds; round++) {
    const SpecInput input = {SPEC_FORMAT_F32, .rate = 16000,
        .channels = round == 0 ? MOST_CHANNELS : g_rand_int_range (random, 1, MOST_CHANNELS + 1)};
    const gint64 length = g_rand_int_range (random, 1, MOST_SAMPLES + 1);
    spec_doing ("%s, %s, %u channels", g_test_get_path (), choice, input.channels);
    g_autoptr (SpecDriver) driver = spec_driver_new (choice, STFT, &input);
    driver->checker.sampled_rows = 4;
    driver->duration = gst_util_uint64_scale (length, GST_SECOND, input.rate);
    spec_driver_start (driver);
    const SpecRigRun run = spec_loop_expect (loop, driver, length);
    spec_loop_push (driver, &run, 0, length, BUFFER_SAMPLES);

    if (spec_driver_finish_or_give_way (driver)) {
      expect_shortage_is_explained (driver);
      spec_expect (!must_fit, "it found no room: %s", spec_driver_get_message (driver));
      g_free (message);
      message = g_strdup (spec_driver_get_message (driver));
    } else {
      const gint64 batch = spec_driver_get_stat (driver, "batch-frames");
      least_batch = fitted++ ? MIN (least_batch, batch) : batch;
    }
  }
  g_test_message ("  %s: %u of %u runs on the GPU, least batch %" G_GINT64_FORMAT ", %.1f s. %s",
      choice, fitted, rounds, least_batch, spec_seconds_since (start), message ? message : "");
}

static void
test_nearly_full (gconstpointer data)
{
  const gint megabytes = *(const gint *) data;
  const gint64 wanted =
      megabytes == ONE_PERCENT ? spec_card_total_bytes () / 100 : (gint64) megabytes * 1000000;
  g_autoptr (SpecLoop) loop = spec_loop_new (SPEC_FORMAT_F32, BUFFER_SAMPLES * MOST_CHANNELS);
  g_autoptr (GRand) random = g_rand_new_with_seed (megabytes);
  for (guint i = 0; i < G_N_ELEMENTS (choices); i++) {
    /* Afresh each time, since code that CUDA has loaded stays on the card. */
    g_autoptr (SpecNeighbour) neighbour = spec_neighbour_new (wanted);
    const gint64 left = spec_card_free_bytes ();
    g_test_message ("%.1f MiB free", IN_MIB (left));
    spec_expect (left < wanted + 8 * MIB, "the card could not be filled");
    run_on_what_is_left (loop, choices[i], wanted >= AMPLE_BYTES, random);
  }
}

static void
start_without_room (void)
{
  spec_double_machine.has_room_for_context = FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (choices); i++) {
    g_autoptr (SpecDriver) driver = spec_driver_new (choices[i], STFT, &SPEC_RIG_MONO);
    spec_driver_start (driver);
    spec_driver_push_run (driver, spec_signal_noise (3000, 0.5, 1), 1000);
    spec_expect (spec_driver_finish_or_give_way (driver), "CUDA started on a full card");
    expect_shortage_is_explained (driver);
    g_print ("# %s: %s\n", choices[i], spec_driver_get_message (driver));
  }
}

static void
test_cold_start (gconstpointer unused)
{
  if (g_test_subprocess ()) {
    start_without_room ();
    return;
  }
  g_autoptr (SpecNeighbour) neighbour = spec_neighbour_new (AMPLE_BYTES);
  g_test_trap_subprocess (
      NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDOUT | G_TEST_SUBPROCESS_INHERIT_STDERR);
  spec_expect (g_test_trap_has_passed (), "the child process failed");
}

static const struct {
  const char *name;
  const char *options;
  const char *settings;
} streams[] = {
    {"fused", "backend=auto", "fft-size=512 hop-size=512 mel-bands=40 log=db mfcc=13"},
    {"fused-device", "backend=auto output-memory=device", STFT},
    {"cufft", "backend=cufft", STFT},
    {"cufft-prime", "backend=cufft", "fft-size=401 remove-dc=true average=3"},
};

static SpecDriver *
start_stream (gconstpointer data, const char *options)
{
  const guint index = GPOINTER_TO_UINT (data);
  /* Planes take a kind of copy of their own. */
  const SpecInput input = {SPEC_FORMAT_F32, .planar = index % 2, .channels = 2, .rate = 16000};
  g_autofree char *all = g_strjoin (" ", streams[index].options, options, NULL);
  SpecDriver *driver = spec_driver_new (all, streams[index].settings, &input);
  driver->checker.sampled_rows = 50;
  spec_driver_start (driver);
  return driver;
}

static void
finish_stream (SpecDriver *driver)
{
  spec_driver_push_run (driver, spec_signal_noise (SIZED (5000, 1000000), 0.5, 1), 100000);
  spec_driver_finish (driver);
}

static void
test_neighbour_takes_the_rest (gconstpointer data)
{
  g_autoptr (SpecDriver) driver = start_stream (data, "memory-limit=33554432");
  const guint allocations = spec_injector_read_ledger ().allocations;
  g_autoptr (SpecNeighbour) neighbour = spec_neighbour_new (0);
  g_test_message ("%.1f MiB free", IN_MIB (spec_card_free_bytes ()));
  finish_stream (driver);
  spec_expect (spec_injector_read_ledger ().allocations == allocations, "streaming allocated");
}

/* Every region of such a batch fits a piece, but not all of them do. */
static void
test_free_memory_in_pieces (gconstpointer data)
{
  g_autoptr (SpecNeighbour) neighbour = spec_neighbour_new_scattered (96 * MIB, SPEC_CARD_PAGE);
  const gint64 before = spec_card_free_bytes ();
  g_autoptr (SpecDriver) driver = start_stream (data, "batch-frames=240");
  finish_stream (driver);
  g_test_message ("%.0f MiB free in single pages: took %.1f MiB in %d blocks", IN_MIB (before),
      IN_MIB (before - spec_card_free_bytes ()), spec_injector_read_ledger ().device_blocks);
  spec_expect (spec_driver_get_stat (driver, "batch-frames") == 240, "the batches shrank");
}

/* Six regions of just over half a page fit the limit as one block, but not as a page each. */
static void
test_pieces_stay_within_limit (gconstpointer unused)
{
  const SpecOptions options = {SPEC_CHOOSE_FUSED, .batch_frames = 260, .memory_limit = 8 * MIB};
  const SpecWorkload workload = {SPEC_USE_MEMORY, .segments = 1, .jobs_in_flight = 3};
  g_autoptr (SpecPlan) plan = spec_test_plan ("hop-size=1024 output=complex", &SPEC_RIG_MONO);
  g_autoptr (SpecNeighbour) neighbour = spec_neighbour_new_scattered (32 * MIB, SPEC_CARD_PAGE);
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecExecutor) executor = spec_executor_new ();
  const gboolean opened = spec_executor_open (executor, plan, &options, &workload, &error);
  if (!spec_expect (opened, "%s", error ? error->message : ""))
    return;
  const gint64 left = spec_card_free_bytes ();
  spec_executor_close (executor);
  const gint64 taken = spec_card_free_bytes () - left;
  spec_expect (taken <= (gint64) options.memory_limit, "took %.1f MiB", IN_MIB (taken));
}

void
add_card_cases (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (free_megabytes); i++) {
    g_autofree char *name = free_megabytes[i] == ONE_PERCENT
        ? g_strdup ("1-percent")
        : g_strdup_printf ("%d-mb", free_megabytes[i]);
    spec_add_case (test_nearly_full, &free_megabytes[i], "/card/free/%s", name);
  }
  spec_add_case (test_cold_start, NULL, "/card/cold-start");
  spec_add_case (test_pieces_stay_within_limit, NULL, "/card/pieces/within-limit");
  for (guint i = 0; i < G_N_ELEMENTS (streams); i++) {
    spec_add_case (
        test_neighbour_takes_the_rest, GUINT_TO_POINTER (i), "/card/neighbour/%s", streams[i].name);
    spec_add_case (
        test_free_memory_in_pieces, GUINT_TO_POINTER (i), "/card/pieces/%s", streams[i].name);
  }
}
