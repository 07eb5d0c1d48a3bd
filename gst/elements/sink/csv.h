/* A CSV file that grows by rows of spectra. Each channel of a row is a line: its UTC, its position
 * in seconds, the seconds of audio behind it, the channel's number, and the values. */
#pragma once

#include "gst/elements/sink/run.h"

typedef struct SpecCsv SpecCsv;

/* Fails if `path` holds anything but such a file. `holds_data` tells whether one is there. */
gboolean spec_csv_check_replaceable (const char *path, gboolean *holds_data, GError **error);

/* Creates the file if need be, but leaves what it holds until spec_csv_reset (). */
SpecCsv *spec_csv_open (const char *path, GError **error);
void spec_csv_close (SpecCsv *csv);

/* Leaves only the header. `contents` may be NULL, and is neither clips nor complex. */
gboolean spec_csv_reset (SpecCsv *csv, const SpecContents *contents, GError **error);

/* On a failure, no part of the row stays in the file. */
gboolean spec_csv_append (SpecCsv *csv, const GpuSpectrogramInfo *info, const guint8 *row,
    const SpecRowTimes *times, GError **error);

gboolean spec_csv_flush (SpecCsv *csv, GError **error);
