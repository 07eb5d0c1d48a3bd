/* Holds the frames of clips that have begun, on the host or on a GPU, and makes the clips where the
 * frames lie. It goes to a GPU with the first frames that come from there, and stays until it is
 * empty. Where that GPU lacks the memory, the host does the work. */
#pragma once

#include "engine/clip/clip.h"
#include "engine/run/pool.h"

typedef struct SpecClipStore SpecClipStore;

/* Borrows the format. `memory_limit` bounds the pool of tensors on a GPU. */
SpecClipStore *spec_clip_store_new (
    const SpecClipFormat *format, const SpecShape *frame, guint64 memory_limit);
void spec_clip_store_free (SpecClipStore *self);

/* Prepares for frames from a device, or with -1 from the host. Returns the most clips that are to
 * be made at once. */
guint spec_clip_store_expect (SpecClipStore *self, gint device);

/* Copies such frames. The store will be asked to hold no more than `most`. */
gboolean spec_clip_store_add (
    SpecClipStore *self, const void *frames, gint64 count, gint64 most, GError **error);

/* Forgets the oldest frames, of which there may be fewer. */
gboolean spec_clip_store_drop (SpecClipStore *self, gint64 count, GError **error);

/* Forgets all frames, and gives back a large room. */
void spec_clip_store_clear (SpecClipStore *self);

/* Makes the first clips of the frames held, which are then complete. They come side by side in a
 * block on the GPU, or else each in `on_host`, to be freed with g_free (), also after an error. */
gboolean spec_clip_store_make (SpecClipStore *self, guint clips, guint length, SpecBlock **block,
    void **on_host, GError **error);
