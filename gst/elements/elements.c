#include "gst/elements/elements.h"

#include "engine/base/error.h"
#include "gst/elements/spectrogram/gstgpuspectrogram.h"
#include "gst/elements/spectrum/gstgpuspectrum.h"

gboolean
spec_elements_register (GstPlugin *plugin)
{
  gboolean registered = TRUE;

  spec_set_spelling (SPEC_SPELLING_PROPERTY);
  registered &= GST_ELEMENT_REGISTER (gpuistft, plugin);
  registered &= GST_ELEMENT_REGISTER (gpuspectrogram, plugin);
  registered &= GST_ELEMENT_REGISTER (gpuspectrum, plugin);
  registered &= GST_ELEMENT_REGISTER (recordingsrc, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramclip, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramsink, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramsrc, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramtimes, plugin);
  return registered;
}

GstElement *
spec_element_get_outermost (GstElement *element)
{
  GstObject *outermost = gst_object_ref (element);
  for (GstObject *parent; (parent = gst_object_get_parent (outermost)); outermost = parent)
    gst_object_unref (outermost);
  return GST_ELEMENT (outermost);
}
