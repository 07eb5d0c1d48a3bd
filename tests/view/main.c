#include "gst/elements/elements.h"
#include "gst/view/gstspectrogramview.h"
#include "tests/support/suite.h"
#include "tests/view/fixture.h"

static void
add_case (Suite *suite, const char *name, void (*add_tests) (TCase *tcase))
{
  TCase *tcase = tcase_create (name);
  tcase_set_timeout (tcase, 120);
  add_tests (tcase);
  suite_add_tcase (suite, tcase);
}

static Suite *
view_suite (void)
{
  spec_elements_register (NULL);
  spec_view_register (NULL);
  Suite *suite = suite_create ("spectrogramview");
  add_case (suite, "axes", add_axes_tests);
  add_case (suite, "levels", add_levels_tests);
  add_case (suite, "overview", add_overview_tests);
  add_case (suite, "waterfall", add_waterfall_tests);
  add_case (suite, "pooling", add_pooling_tests);
  add_case (suite, "pairs", add_pairs_tests);
  add_case (suite, "spectrum", add_spectrum_tests);
  add_case (suite, "dates", add_dates_tests);
  add_case (suite, "documents", add_documents_tests);
  add_case (suite, "faults", add_faults_tests);
  add_case (suite, "pipelines", add_pipelines_tests);
  return suite;
}

SPEC_CHECK_MAIN (view)
