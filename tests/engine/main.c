#include "tests/engine/suites.h"

SpecOptions
engine_test_options (void)
{
  SpecOptions options = spec_default_options;
  g_assert_true (spec_backend_choice_parse (spec_test_backend (), &options.backend));
  return options;
}

void
assert_run_is_right (const SpecPlan *plan, const SpecSignal *signal, const float *output)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecReference) reference = spec_reference_new (&plan->settings, &plan->input, signal);
  const gint64 rows = spec_reference_shape (reference).rows;
  g_assert_cmpint (spec_plan_count_output_frames (plan, signal->length), ==, rows);
  spec_reference_check (reference, 0, rows, output, &error);
  g_assert_no_error (error);
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  add_clip_tests ();
  add_run_tests ();
  add_small_card_tests ();
  add_stream_tests ();
  return g_test_run ();
}
