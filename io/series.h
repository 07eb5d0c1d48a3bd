/* Writes rows into a series of growing results, one after another. Each row goes into exactly one
 * of them. A series that never splits is one result.
 *
 * Errors are those of io/result.h. A series belongs to one thread at a time. */
#pragma once

#include "io/name-pattern.h"
#include "io/result.h"

typedef struct SpecSeries SpecSeries;

typedef struct {
  SpecFileFormat format;

  /* With either of these, or with {utc} in it, the location is a pattern. No file is then replaced,
   * and rows of other contents start the next one. */
  gboolean is_split;
  guint64 split_time; /* in nanoseconds, or 0 */

  /* Is told of each finished file, in order, and perhaps on a thread of the series' own. */
  void (*announce) (gpointer data, const SpecResult *result, const char *reason);
  gpointer data;
} SpecSeriesOptions;

/* The clock is cut into periods of `split_time`, and a row belongs to the one in which it starts.
 * That clock is the one that average-time follows: UTC, or else the stream's time. */
gint64 spec_series_get_clock (const SpecRowTimes *times);
gint64 spec_series_find_period (gint64 clock, guint64 split_time);

/* Opens the first file too, unless its name has to wait for the first row's time. */
SpecSeries *spec_series_open (
    const char *location, const SpecSeriesOptions *options, GError **error);
void spec_series_close (SpecSeries *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecSeries, spec_series_close)

/* Names the files after the open one. A name that is taken gets _1, _2 and so on. A location
 * that cannot be written is refused, and the earlier one stays. */
gboolean spec_series_set_location (SpecSeries *self, const char *location, GError **error);

gboolean spec_series_write (
    SpecSeries *self, SpecContents *contents, const SpecRows *rows, GError **error);

/* Ends the open file, so that the next row starts another. A thread finishes and syncs it, since a
 * sound card would not wait for the disk. A later call tells if that has failed. */
gboolean spec_series_split (SpecSeries *self, GError **error);

/* These go into the JSON of the open file, or else of the next. The first reason counts. */
void spec_series_add_warning (SpecSeries *self, const char *text);
void spec_series_fall_short (SpecSeries *self, const char *reason);

/* Waits for the earlier files, and finishes the open one, if there is one. It is synced if the
 * series is split, or with `syncs`. More rows may follow. */
gboolean spec_series_finish (SpecSeries *self, const char *reason, gboolean syncs, GError **error);

/* The open file, or NULL. */
SpecResult *spec_series_get_result (const SpecSeries *self);

gboolean spec_series_has_rows (const SpecSeries *self);
