/* Reads a stored result, or a folder of them as if it were one. docs/formats.md has the rules.
 *
 * It holds the rows that were there when it was opened, so a file may go on growing. Only one file
 * is open at a time, and the others take a few hundred bytes each. Errors are in the domain
 * SPEC_READER_ERROR, and name the file. One thread at a time may use it. */
#pragma once

#include "engine/clip/format.h"
#include "engine/plan/rows.h"
#include "io/json.h"
#include "io/reader/reader.h"

typedef struct SpecStored SpecStored;

/* What rows are. Everything is 0 for a result that never learnt that. */
typedef struct {
  SpecShape frame;     /* its type, channels and bins, before a clip's DCT */
  SpecClipFormat clip; /* only its frames, step, layout and mfcc; all 0 where rows are frames */
  gsize row_bytes;
  SpecFramePeriod period;
  gboolean follows_clock; /* each frame is the average of an interval of the clock */

  /* The JSON's members "settings" and "clip". A number has the type that it was written with. */
  json_object *settings;
  json_object *clip_settings;
} SpecStoredFormat;

/* A stretch of evenly spaced rows. */
typedef struct {
  SpecStoredFormat format;
  guint64 first_row; /* counted through all the files */
  guint64 rows;
  SpecRowTimes times; /* of its first row, as stored */
  gboolean continued; /* it follows the run before without a break */

  /* Its first row's place on the one time axis of all the runs. That is its stored stream time,
   * unless the stream's time started again since the first run. */
  gint64 position;

  guint last_clip_frames;
  gint64 audio_frames; /* of clips, from the first one's start; -1 if not known */
  json_object *entry;  /* in the JSON */
} SpecStoredRun;

typedef struct {
  SpecStoredFormat format; /* of the first run; the others have the same shape */
  guint64 rows;
  guint files;
  gint64 start; /* the positions at which the first row starts and the last one ends */
  gint64 end;
  char *incomplete_reason; /* or NULL */
  GPtrArray *warnings;     /* about the audio, as they were stored */
} SpecStoredInfo;

/* For a program that takes recordings too: whether this is meant as a result, or is a folder with
 * results and no recording. */
gboolean spec_is_stored_result (const char *location, const SpecReadingSettings *reading);

SpecStored *spec_stored_open (const char *location, GError **error);
void spec_stored_free (SpecStored *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecStored, spec_stored_free)

const SpecStoredInfo *spec_stored_get_info (const SpecStored *self);

/* Returns the run that holds `row`. It lasts until a call that concerns another run. */
const SpecStoredRun *spec_stored_find_run (SpecStored *self, guint64 row, GError **error);

/* Finds the first row that starts at `position` or later, or the interval of the clock that holds
 * it. Without one, `row` gets the number of rows. */
gboolean spec_stored_find_row (SpecStored *self, gint64 position, guint64 *row, GError **error);

gboolean spec_stored_read (
    SpecStored *self, guint64 first_row, guint64 count, void *values, GError **error);

/* Returns the JSON that one file with all the rows would have. A folder's runs have their
 * positions as their running times. */
char *spec_stored_describe (SpecStored *self, GError **error);

/* The nanoseconds from a run's start to that of its row number `index`. */
static inline gint64
spec_stored_run_get_offset (const SpecStoredRun *run, guint64 index)
{
  return (gint64) spec_frame_period_times (
      run->format.period, index * MAX (run->format.clip.step, 1));
}

/* The position at which the run's last real frame ends. */
static inline gint64
spec_stored_run_get_end (const SpecStoredRun *run)
{
  return run->position +
      (gint64) spec_frame_period_times (run->format.period,
          (run->rows - 1) * MAX (run->format.clip.step, 1) + MAX (run->last_clip_frames, 1));
}
