/* One array and its JSON file, kept in step. A run is listed before its rows are written, so that
 * every row in the array has a time. */
#pragma once

#include "gst/elements/sink/contents.h"

typedef struct SpecRecording SpecRecording;

/* Replaces both files with a valid, empty pair. */
SpecRecording *spec_recording_open (const char *path, GError **error);
void spec_recording_close (SpecRecording *recording);

const char *spec_recording_get_path (const SpecRecording *recording);

/* What the file's rows are, or NULL while it has none. */
const SpecContents *spec_recording_get_contents (const SpecRecording *recording);

/* Says what the next rows are. Fails, and leaves the files alone, if they have another shape than
 * those already written. */
gboolean spec_recording_set_contents (
    SpecRecording *recording, SpecContents *contents, GError **error);

void spec_recording_end_run (SpecRecording *recording);

/* `time` is that of the buffer's first row, or GST_CLOCK_TIME_NONE. */
gboolean spec_recording_write (
    SpecRecording *recording, GstBuffer *buffer, GstClockTime time, GError **error);

/* Marks the pair complete, until more rows come. */
gboolean spec_recording_finish (SpecRecording *recording, GError **error);
