/* The reader with GStreamer's decoders behind it: everything that recordingsrc reads, without a
 * pipeline of the caller's. */
#pragma once

#include "io/reader/reader.h"

/* As spec_reader_open(). GStreamer is initialised only when a file needs its decoders. */
SpecReader *spec_source_open (
    const char *location, const SpecReaderOptions *options, GError **error);

/* The SpecReaderFallback that spec_source_open () gives the reader. */
SpecReader *spec_source_open_decoded (SpecBytes *bytes, GError **error);
