/* What a container's own structure says, where its demuxer keeps quiet. A duration cannot show
 * whether a file is whole, since the audio may start late or the video outlast it. */
#pragma once

#include "io/reader/bytes.h"

typedef enum {
  SPEC_CONTAINER_SEEMS_WHOLE,
  SPEC_CONTAINER_CUT,
  SPEC_CONTAINER_DAMAGED,
  SPEC_CONTAINER_JOINED, /* to a second file, which the demuxer does not read */
} SpecContainerState;

/* Checks an MP4, AVI, WAV, ASF, WavPack, TTA or VOC file, or one that scan.h knows. Other formats
 * seem whole, and so do pipes, which must be scanned as they are read. */
SpecContainerState spec_container_check (SpecBytes *bytes);

/* Whether a hole in the timestamps means that the demuxer has dropped packets. */
gboolean spec_container_is_continuous (SpecBytes *bytes);

/* Whether the demuxer of this format can work only in a file that it can seek in. */
gboolean spec_container_needs_seeking (SpecBytes *bytes);
