/* The element's suite, on the back end that the environment names. */
#include "tests/element/cases.h"

int
main (int argc, char **argv)
{
  spec_rig_init (&argc, &argv);
  return gst_check_run_suite (new_element_suite (NULL), "gpuspectrogram", __FILE__);
}
