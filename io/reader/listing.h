/* The files of a folder, in the order in which they were recorded. */
#pragma once

#include "io/reader/decoder.h"

typedef struct {
  char *path;
  char *name; /* for messages */
  SpecReaderInfo info;
  gint64 length;
  gboolean follows_bad_file;

  /* Its place in the whole, which folder.c works out. */
  gint64 position;        /* of its first sample that is used */
  gint64 utc;             /* of that sample */
  gint64 skipped;         /* samples at its start that an earlier file covers */
  gint64 covered_until;   /* the latest end of the files before it, by their own times */
  const char *covered_by; /* the name of the file that ends then */
} SpecListedFile;

/* Looks into every recording in `path` and the folders below it, and returns an array of at least
 * one SpecListedFile. They have one rate and number of channels, and all have a start time or none
 * has. Files that are left out are reported to `folder`. */
GArray *spec_list_folder (
    SpecReader *folder, const char *path, const SpecReaderOptions *options, GError **error);
