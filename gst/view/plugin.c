#include "config.h"
#include "gst/view/gstspectrogramview.h"

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, spectrogramview,
    "Pictures of spectrograms: waterfalls, overviews and spectra", spec_view_register, VERSION,
    "MIT/X11", PACKAGE, ORIGIN)
