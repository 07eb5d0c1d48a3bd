/* An entry in the JSON file's list of runs. A run is a stretch of evenly spaced rows. */
#pragma once

#include "gst/elements/sink/contents.h"

#define SPEC_UNKNOWN_TIME G_MININT64

/* The times of a row, in nanoseconds. Each may be SPEC_UNKNOWN_TIME. An interval of the clock may
 * start before its recording does, so the first two may be negative. */
typedef struct {
  gint64 stream;  /* the position in its own input */
  gint64 running; /* the position in all that the pipeline has played */
  gint64 utc;     /* since 1970 */
  gint64 audio;   /* with average-time, the length of the audio behind the row */
} SpecRowTimes;

typedef struct {
  guint64 first_row;
  SpecRowTimes start;
  gboolean continued;     /* the audio went on unbroken from the run before */
  guint last_clip_frames; /* the real frames in its last clip; 0 where rows are not clips */

  /* For clips: the frames that hold audio, from the first clip's start. Negative if not known yet.
   */
  gint64 audio_frames;

  const SpecContents *own_contents; /* NULL where they are those of the whole file */
} SpecRunEntry;

/* Whether the file's row number `row`, which has `times`, lies where the run would put it. */
gboolean spec_run_entry_fits (
    const SpecRunEntry *run, const SpecContents *contents, guint64 row, const SpecRowTimes *times);

/* Counts a clip of spectrogramclip that has `index` others before it in the run. */
void spec_run_entry_add_clip (SpecRunEntry *run, GstBuffer *clip, guint64 index, guint step);

/* The entry as a JSON object on one line. It gets no longer when `audio_frames` becomes known. */
char *spec_run_entry_to_json (const SpecRunEntry *run);

/* The times of the row that comes `rows` after one with the times `start`. */
SpecRowTimes spec_row_times_advance (
    const SpecRowTimes *start, const SpecContents *contents, guint64 rows);

/* ISO 8601, such as "2024-05-01T12:00:00Z", with microseconds if there are any. */
char *spec_utc_to_string (gint64 utc);
