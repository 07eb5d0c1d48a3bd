#include "gst/elements/elements.h"

gboolean
spec_elements_register (GstPlugin *plugin)
{
  gboolean registered = TRUE;

  return registered;
}
