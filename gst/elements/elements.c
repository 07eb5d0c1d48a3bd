#include "gst/elements/elements.h"

#include "engine/base/error.h"
#include "gst/elements/clip/gstspectrogramclip.h"
#include "gst/elements/sink/gstspectrogramsink.h"
#include "gst/elements/source/gstrecordingsrc.h"
#include "gst/elements/spectrogram/gstgpuspectrogram.h"
#include "gst/elements/spectrum/gstgpuspectrum.h"

gboolean
spec_elements_register (GstPlugin *plugin)
{
  gboolean registered = TRUE;

  spec_set_spelling (SPEC_SPELLING_PROPERTY);
  registered &= GST_ELEMENT_REGISTER (gpuspectrogram, plugin);
  registered &= GST_ELEMENT_REGISTER (gpuspectrum, plugin);
  registered &= GST_ELEMENT_REGISTER (recordingsrc, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramclip, plugin);
  registered &= GST_ELEMENT_REGISTER (spectrogramsink, plugin);
  return registered;
}
