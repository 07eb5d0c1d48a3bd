#include "python/extension/decoders.h"

#include "gst/elements/source/open.h"

SpecReader *
spec_py_open_decoded (SpecBytes *bytes, GError **error)
{
  return spec_source_open_decoded (bytes, error);
}
