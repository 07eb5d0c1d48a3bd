/* Reads the uncompressed audio of an MP4 or QuickTime file in place. Above 65535 Hz, qtdemux 1.22
 * makes a packet of each sample, misreads its tables, and stops at random. */
#pragma once

#include "gst/elements/source/mp4.h"

/* Returns NULL, with no error, for a track that is to be left to qtdemux. */
SpecReader *spec_mp4_pcm_open (SpecBytes *bytes, const SpecMp4Plan *plan);
