/* Decides where a run's clips lie, and cuts them from frames that arrive piece by piece. */
#pragma once

#include "engine/clip/format.h"
#include "engine/plan/rows.h"
#include "engine/run/pool.h"

/* The frames from one clip's start to the next. Clip k of a run starts at frame k * step. */
static inline gint64
spec_clip_step (const SpecClipFormat *format)
{
  return format->step ? format->step : format->frames;
}

/* The clips of a whole run of this many frames. Only the last may need padding. */
gint64 spec_count_clips (const SpecClipFormat *format, gint64 frames);

/* A cutter copies the frames that it must hold, which on the host take the room of one clip, or of
 * two if clips overlap. */
typedef struct SpecCutter SpecCutter;

/* Takes the clip's values, to be freed with g_free (). `format` has the frames and the step of this
 * very clip, so neither is 0. Returning FALSE fails the cutter's call, with or without an error. */
typedef gboolean (*SpecClipFunc) (
    gpointer data, const SpecClipFormat *format, const SpecRows *clip, GError **error);

/* `frame` is the shape of the frames. Refuses a format that does not suit them, and a clip of more
 * than `memory_limit` bytes. */
SpecCutter *spec_cutter_new (const SpecClipFormat *format, guint64 memory_limit,
    const SpecShape *frame, SpecFramePeriod period, SpecClipFunc func, gpointer data,
    GError **error);
void spec_cutter_free (SpecCutter *self);

/* Takes a block on a GPU, in which the next clips lie side by side and fill `size` bytes. Their
 * values are then not to be freed. */
typedef void (*SpecClipBlockFunc) (gpointer data, SpecBlock *block, gsize size);

/* Lets clips stay on the GPU that their frames come from. */
void spec_cutter_set_block_func (SpecCutter *self, SpecClipBlockFunc func);

/* Adds frames to the run, and sends each clip that they fill. Their `audio_frames` tells how many
 * of them hold audio. They lie on the host if `device` is -1, and else need the block function. A
 * failure drops the run. */
gboolean spec_cutter_add (SpecCutter *self, const SpecRows *frames, gint device, GError **error);

/* Sends the frames that are in no clip yet, as a padded clip. The next frame starts a new run. */
gboolean spec_cutter_end_run (SpecCutter *self, GError **error);

void spec_cutter_drop_run (SpecCutter *self);

/* The times of the oldest clip that has begun and is not sent, or NULL. */
const SpecRowTimes *spec_cutter_get_pending_times (const SpecCutter *self);
