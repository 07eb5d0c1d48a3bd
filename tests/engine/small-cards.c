/* The fused back end on the supported cards with the least shared memory and with the most. */
#include "cuda/kernel-table.h"
#include "tests/cuda/double.h"
#include "tests/engine/suites.h"

#define TURING_SHARED_BYTES (64 << 10)

/* Returns whether one kernel holds the whole frame. */
static gboolean
open_size (const char *settings, guint size)
{
  SpecOptions options = engine_test_options ();
  options.batch_frames = 1;
  g_autofree char *text = g_strdup_printf ("fft-size=%u %s", size, settings);
  SpecPlan *plan =
      spec_test_plan (text, &(SpecInput){SPEC_FORMAT_F32, .channels = 1, .rate = 16000});
  g_autoptr (GError) error = NULL;
  SpecExecutor *executor = spec_executor_new ();
  spec_executor_open (
      executor, plan, &options, &(SpecWorkload){SPEC_USE_MEMORY, .duration = SPEC_SECOND}, &error);
  if (error)
    g_error ("%s: %s", text, error->message);
  const gboolean is_whole =
      g_str_has_prefix (spec_executor_get_status (executor).variant, "fused-");
  spec_executor_free (executor);
  spec_plan_unref (plan);
  return is_whole;
}

static void
open_every_size (const char *settings, guint least_size, guint most_size)
{
  for (guint size = least_size; size <= most_size; size += 2)
    if (spec_planner_takes (size, FALSE) && !open_size (settings, size))
      g_error ("fft-size=%u %s does not fit", size, settings);
}

static void
test_sizes_fit_turing (void)
{
  const gsize usual = spec_double_machine.shared_limit;
  spec_double_machine.shared_limit = TURING_SHARED_BYTES;
  open_every_size ("", 2, 16000);
  open_every_size ("mel-bands=8", 2, 10000);
  open_every_size ("average=4", 2, 10000);
  /* A larger card runs the first two in one kernel, and the third in larger blocks. */
  g_assert_false (open_size ("", 32768));
  g_assert_false (open_size ("", 20000));
  open_size ("", 524288);
  open_size ("", 5119);
  spec_double_machine.shared_limit = usual;
}

static void
test_sizes_fit_hopper (void)
{
  open_every_size ("remove-dc=true mel-bands=8 average=4", 30000, 48000);
}

void
add_small_card_tests (void)
{
  if (spec_test_on_double () && g_str_equal (spec_test_backend (), "fused")) {
    g_test_add_func ("/small-cards/sizes-fit-turing", test_sizes_fit_turing);
    g_test_add_func ("/small-cards/sizes-fit-hopper", test_sizes_fit_hopper);
  }
}
