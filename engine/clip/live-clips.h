/* Makes the clips of many signals whose frames arrive piece by piece, on the host or on a GPU. */
#pragma once

#include "engine/run/live.h"

typedef struct SpecLiveClips SpecLiveClips;

/* Borrows the splicer, and on a GPU the clipper. `frame` is the shape of the frames. */
SpecLiveClips *spec_live_clips_new (const SpecClipFormat *format, const SpecShape *frame,
    SpecSplicer *splicer, const SpecGpuClipper *on_gpu);
void spec_live_clips_free (SpecLiveClips *self);

/* `frames` has the frames that the chunks give each row. Writes the clips that those complete, or
 * where a clip is a whole signal its frames. Returns the most. */
gint64 spec_live_clips_count (
    const SpecLiveClips *self, const SpecChunks *chunks, const gint64 *frames, gint64 *counts);

/* Pushes the chunks to `live`, and writes those clips, with zeros after each row's own. */
gboolean spec_live_clips_push (SpecLiveClips *self, SpecLive *live, const SpecChunks *chunks,
    const gint64 *frames, void *output, GError **error);
