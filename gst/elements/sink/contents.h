/* What the sink's rows are, frames or clips, and how the JSON file says so. */
#pragma once

#include <json-glib/json-glib.h>

#include "gst/elements/clip/format.h"
#include "gst/elements/sink/npy.h"

typedef struct {
  GstCaps *caps; /* the spectrogram's */
  GpuSpectrogramInfo *info;
  SpecClipFormat clip;         /* all 0 for plain frames */
  GstStructure *clip_settings; /* those of the clip event, or NULL */
  SpecRowShape shape;
  char *head; /* for spec_contents_get_head () alone */
} SpecContents;

/* Tensor caps need `clip_event`, spectrogramclip's; for other caps it is ignored. */
SpecContents *spec_contents_new (GstCaps *caps, GstEvent *clip_event, GError **error);
SpecContents *spec_contents_ref (SpecContents *contents);
void spec_contents_unref (SpecContents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecContents, spec_contents_unref)

gboolean spec_contents_equal (const SpecContents *a, const SpecContents *b);

gboolean spec_contents_count_rows (
    const SpecContents *contents, gsize bytes, gsize *rows, GError **error);

/* Such as "frames", "channels" and "bins". `contents` may be NULL. */
char **spec_contents_name_dimensions (const SpecContents *contents);

/* The head of the JSON file: its text up to the comma before the runs. `contents` is NULL for a
 * stream that has had no caps. */
char *spec_contents_describe_file (const SpecContents *contents);

/* The same text, made once for all the files that have these contents. Any thread may call this. */
const char *spec_contents_get_head (SpecContents *contents);

/* Adds the members that a run repeats when they differ from the file's. */
void spec_contents_describe_settings (const SpecContents *contents, JsonObject *object);
