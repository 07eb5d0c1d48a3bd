/* One array, in a NumPy or CSV file, and its JSON file, kept in step. A run is listed before its
 * rows are written, so that every row in the array has a time. */
#pragma once

#include "gst/elements/sink/run.h"

typedef struct SpecResult SpecResult;

typedef enum {
  SPEC_FILE_FORMAT_NPY,
  SPEC_FILE_FORMAT_CSV,
} SpecFileFormat;

/* Fails if either file is not ours to replace. An earlier result stays as it is until this one has
 * contents or is finished. Where there is none, a valid, empty pair is written at once. */
SpecResult *spec_result_open (const char *path, SpecFileFormat format, GError **error);
void spec_result_close (SpecResult *result);

const char *spec_result_get_path (const SpecResult *result);

/* The array's shape as NumPy prints it, such as "(622, 1, 513)". */
char *spec_result_dup_shape (const SpecResult *result);

gboolean spec_result_holds_earlier (const SpecResult *result);

/* What the file's rows are, or NULL while it has none. */
const SpecContents *spec_result_get_contents (const SpecResult *result);

/* Says what the next rows are. Fails, and leaves the files alone, if they have another shape than
 * those already written. */
gboolean spec_result_set_contents (SpecResult *result, SpecContents *contents, GError **error);

void spec_result_end_run (SpecResult *result);

/* `times` are those of the buffer's first row. */
gboolean spec_result_write (
    SpecResult *result, GstBuffer *buffer, const SpecRowTimes *times, GError **error);

/* Marks the pair complete until more rows come or, with a `reason`, says why it is not. */
gboolean spec_result_finish (SpecResult *result, const char *reason, GError **error);
