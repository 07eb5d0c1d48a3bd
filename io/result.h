/* Writes a result: an array of rows, and the JSON that says what they are and when they were.
 *
 * Open it in one of three ways, set its contents, write rows, finish it and close it. Opening fails
 * if either file is not ours to replace, or if another writer has it. Errors are in the domain
 * SPEC_OUTPUT_ERROR. A result belongs to one thread at a time. */
#pragma once

#include "io/contents.h"
#include "io/output-file.h"

#define SPEC_CSV_COLUMNS "utc,time,audio_seconds,channel"

typedef struct SpecResult SpecResult;

typedef enum {
  SPEC_FILE_FORMAT_NPY,
  SPEC_FILE_FORMAT_CSV,
} SpecFileFormat;

/* CSV for a name that ends in .csv, in any case. */
SpecFileFormat spec_file_format_for_name (const char *path);

/* For whoever finishes a result that has no rows. */
#define SPEC_EMPTY_RESULT_WARNING "The array is empty: the audio is shorter than one frame."

#define SPEC_MOST_WARNINGS 1000

#define SPEC_CLIPPED_MEMBER "clipped_samples"

/* Nothing is buffered, so the files can be read at any moment, and after the writer was killed. An
 * earlier result stays as it is until this one gets a row or is finished. Where there is none, a
 * valid, empty pair is written at once. */
SpecResult *spec_result_open_growing (const char *path, SpecFileFormat format, GError **error);

/* A result that appears only when it is finished. Its folders are made as needed. */
SpecResult *spec_result_open_whole (const char *path, SpecFileFormat format, GError **error);

/* Writes no file, and reads no values: it only makes the JSON text. Nothing fails but a change of
 * shape. */
SpecResult *spec_result_new_in_memory (void);

/* A result that was not finished leaves nothing new behind, unless it is growing and has rows. */
void spec_result_close (SpecResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecResult, spec_result_close)

/* Says what the next rows are. Fails, and leaves the files alone, if they have another shape than
 * those already written. */
gboolean spec_result_set_contents (SpecResult *result, SpecContents *contents, GError **error);

/* A new run is listed where the rows say so, and where their times are not the expected ones. */
gboolean spec_result_write (SpecResult *result, const SpecRows *rows, GError **error);

/* Says that the first rows go on from those of another result, unless they start a run. Call it
 * after setting the contents. */
void spec_result_continue_run (SpecResult *result);

/* Takes an object that finishing adds to the JSON, as its member `name`. */
void spec_result_set_record (SpecResult *result, const char *name, json_object *record);

/* Adds those of so many rows to the count that finishing puts into the JSON. Once some were not
 * counted, the JSON gets none. */
void spec_result_add_clipped (SpecResult *result, const SpecClipped *clipped, gsize rows);

/* Keeps a warning about the audio, which finishing adds to the JSON. Another thread may be writing
 * rows meanwhile. */
void spec_result_add_warning (SpecResult *result, const char *text);

/* Makes finishing wait until both files are on the disk. */
void spec_result_make_durable (SpecResult *result);

/* Marks the result complete or, with a `reason`, says why it is not. Only a growing result may get
 * more rows after this. */
gboolean spec_result_finish (SpecResult *result, const char *reason, GError **error);

/* The text of a finished result in memory. */
const char *spec_result_get_json (const SpecResult *result);

const char *spec_result_get_path (const SpecResult *result);
guint64 spec_result_get_rows (const SpecResult *result);

/* The size of the array's file. */
guint64 spec_result_get_bytes (const SpecResult *result);

/* What the rows are, or NULL while there are none. */
const SpecContents *spec_result_get_contents (const SpecResult *result);

/* Whether an earlier result still stands in this one's place. */
gboolean spec_result_holds_earlier (const SpecResult *result);

/* For people: such as "(622, 1, 513)", and "[frames][channels][bins]". */
char *spec_result_dup_shape (const SpecResult *result);
char *spec_result_dup_dimensions (const SpecResult *result);

/* The JSON file's name: x.npy gets x.json, and any other name gets ".json" added. */
char *spec_result_dup_json_path (const char *array_path);
