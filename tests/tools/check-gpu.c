/* The report of `check` on this machine's GPU, where both GPU back ends must pass. */
#include <gst/gst.h>

#include "cli/check/report.h"
#include "tests/support/environment.h"

int
main (void)
{
  spec_test_require_gpu ();
  gst_init (NULL, NULL);
  g_autoptr (json_object) report = spec_report_new (0, TRUE);
  g_autofree char *text = spec_report_to_text (report);
  g_print ("%s", text);
  return g_regex_match_simple ("fused on GPU 0 +OK.*\n +cufft on GPU 0 +OK", text, 0, 0) &&
          json_object_get_boolean (json_object_object_get (report, "ok"))
      ? EXIT_SUCCESS
      : EXIT_FAILURE;
}
