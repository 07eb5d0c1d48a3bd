/* What a container's outer structure says, where its demuxer keeps quiet. A duration cannot show
 * whether a file is cut, since the audio may start late or the video outlast it. */
#pragma once

#include "reader/bytes.h"

/* Whether an MP4, Matroska, AVI, WAV, ASF or MPEG-TS file is shorter than it says. Nothing else
 * may be reading `bytes`. */
gboolean spec_container_is_cut (SpecBytes *bytes);

/* Whether a pipe holds an MP4 file whose index follows its data. */
gboolean spec_container_needs_seeking (SpecBytes *bytes);
