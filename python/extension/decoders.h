/* The one function of libdecoders.so, the only part of the package that links GStreamer. */
#pragma once

#include "io/reader/reader.h"

/* A SpecReaderFallback. */
__attribute__ ((visibility ("default"))) SpecReader *spec_py_open_decoded (
    SpecBytes *bytes, GError **error);
