/* The report of `check` on this machine's GPU, where both GPU back ends must pass. */
#include <gst/gst.h>

#include "cli/check/report.h"
#include "tests/support/environment.h"

static void
test_both_back_ends_pass (void)
{
  g_autoptr (json_object) report = spec_report_new (0, TRUE);
  g_autofree char *text = spec_report_to_text (report);
  g_printerr ("%s", text);
  g_assert_true (g_regex_match_simple ("fused on GPU 0 +OK.*\n +cufft on GPU 0 +OK", text, 0, 0));
  g_assert_true (json_object_get_boolean (json_object_object_get (report, "ok")));
}

int
main (int argc, char **argv)
{
  spec_test_require_gpu ();
  gst_init (NULL, NULL);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/check/both-back-ends-pass", test_both_back_ends_pass);
  return g_test_run ();
}
