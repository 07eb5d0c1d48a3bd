/* One stored result: an array and its JSON. Only this folder uses it. */
#pragma once

#include <stdio.h>

#include "io/stored/stored.h"

/* The files of a folder mostly start with the same text, whose lists of frequencies take far longer
 * to parse than all the rest. This keeps the latest such text, and its members. */
typedef struct {
  GString *text;
  json_object *members;
} SpecHeadCache;

typedef struct {
  char *path;
  char *json_path;
  FILE *stream;
  guint64 inode;

  gboolean is_csv;
  guint64 data_start; /* in bytes */
  guint64 rows;
  gboolean was_counted_before; /* so the JSON may tell of later rows by now */
  guint64 next_row;            /* at which `stream` stands, or G_MAXUINT64 if that is not known */

  /* Only for CSV. */
  char separator;
  char line_end;
  gboolean has_broadband; /* as its last column */
  guint64 lines_read;
  char *line;
  gsize line_capacity;

  json_object *root;
  SpecStoredFormat format;
  const char *incomplete_reason; /* or NULL */
  GArray *runs; /* of SpecStoredRun: those with rows, which count from this file's first */
} SpecStoredFile;

/* file.c */

/* Whether the file is a result, or what is left of one, among the other files of a folder. */
gboolean spec_stored_file_is_result (const char *path);

gboolean spec_stored_is_our_json (const char *path);

/* `rows` is what an earlier opening found, or G_MAXUINT64. The runs get no positions. */
SpecStoredFile *spec_stored_file_open (
    const char *path, guint64 rows, SpecHeadCache *cache, GError **error);
void spec_stored_file_free (SpecStoredFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecStoredFile, spec_stored_file_free)

/* Reads some rows of one run, from its row number `index` on. */
gboolean spec_stored_file_read (SpecStoredFile *file, const SpecStoredRun *run, guint64 index,
    guint64 count, guint8 *values, GError **error);

/* These set an error that starts with the path, and return FALSE. The second takes the cause from
 * errno. */
gboolean spec_stored_refuse (const char *path, GError **error, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
gboolean spec_stored_fail (const char *path, GError **error);

/* description.c */

/* Sets `root`, `format` and `incomplete_reason`. */
gboolean spec_stored_file_read_json (SpecStoredFile *file, SpecHeadCache *cache, GError **error);

/* Sets `runs`, once `rows` is known. */
gboolean spec_stored_file_read_runs (SpecStoredFile *file, GError **error);

/* Returns a setting that gives the rows another meaning, as in "fft-size=512 and fft-size=1024",
 * or NULL if there is none. */
char *spec_stored_format_find_difference (const SpecStoredFormat *a, const SpecStoredFormat *b);

/* csv.c */

/* Whether a file that starts with this text is a table of ours. */
gboolean spec_stored_csv_is_header (const char *start);

/* Counts the lines after the header that are not blank. The last one is left out if it has no line
 * end, and `has_tail` then says so. */
gboolean spec_stored_csv_count_lines (
    SpecStoredFile *file, guint64 *lines, gboolean *has_tail, GError **error);

/* Goes to a row. */
gboolean spec_stored_csv_seek (SpecStoredFile *file, guint64 row, GError **error);

/* Reads the next row, which must have the stream time `time` if that is known. */
gboolean spec_stored_csv_read_row (
    SpecStoredFile *file, gint64 time, guint8 *values, GError **error);
