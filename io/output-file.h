/* A file that we write, and the rules for what it may replace.
 *
 * The file starts as a hidden draft, and takes its place by a rename. So a hard link to the earlier
 * file, or a memory map of it, keeps the earlier data. The draft's name follows from the file's,
 * and its writer holds a lock until it closes the file, also after the rename. So a second writer
 * finds a lock under one of the two names, and a draft without one was left by a writer that was
 * killed. A file system without locks is no error. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

#define SPEC_OUTPUT_ERROR (spec_output_error_quark ())
GQuark spec_output_error_quark (void);

typedef enum {
  SPEC_OUTPUT_ERROR_OPEN, /* the file cannot be made, or what is there must be kept */
  SPEC_OUTPUT_ERROR_BUSY, /* another writer has it */
  SPEC_OUTPUT_ERROR_WRITE,
  SPEC_OUTPUT_ERROR_NO_SPACE,

  /* From here on, the user's settings are at fault. */
  SPEC_OUTPUT_ERROR_NAME,   /* a pattern for names is wrong, or does not suit the rows */
  SPEC_OUTPUT_ERROR_SHAPE,  /* rows have another shape than those before them */
  SPEC_OUTPUT_ERROR_FORMAT, /* the file's format cannot hold such rows */
} SpecOutputError;

/* How the files that we may replace are told from all others. */
typedef struct {
  const char *description; /* completes "it is not ..." */
  const char *pattern;     /* a regular expression, on bytes */
  gsize start_bytes;       /* so many are searched */
} SpecFileKind;

typedef enum {
  SPEC_OUTPUT_NAMED,   /* by a user: a symbolic link is followed, and stays */
  SPEC_OUTPUT_DERIVED, /* from an input's name: folders are made, and a link is replaced */
  SPEC_OUTPUT_SHARED,  /* as NAMED, but its writers wait for their turn */
} SpecOutputMode;

typedef struct {
  SpecOutputMode mode;
  char *name; /* as it was given */
  char *path; /* where that leads */
  char *draft_path;
  int fd;              /* or -1 */
  gboolean is_draft;   /* the draft is ours, and not yet in place */
  gboolean is_durable; /* flushing and publishing wait for the disk, so as to outlast a power cut */
  struct stat found;   /* what the check found; all 0 for nothing */
} SpecOutputFile;

void spec_output_file_init (SpecOutputFile *file, const char *name, SpecOutputMode mode);

/* Closes the file, and removes a draft. The struct may be all 0. */
void spec_output_file_clear (SpecOutputFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecOutputFile, spec_output_file_clear)

/* Succeeds if the file is absent, or else writable, not being written, and empty or of `kind`. */
gboolean spec_output_file_check (SpecOutputFile *file, const SpecFileKind *kind, GError **error);

/* Makes an empty draft and locks it. The file must not be open. */
gboolean spec_output_file_begin (SpecOutputFile *file, GError **error);

/* Both of these, in the order that leaves another writer no way in. */
gboolean spec_output_file_claim (SpecOutputFile *file, const SpecFileKind *kind, GError **error);

/* Makes the whole file in one step, if its name is free and the file system can. That takes the
 * folder's lock, for which a batch's workers queue, once where a draft takes it three times. */
gboolean spec_output_file_try_create (const SpecOutputFile *file, const GString *text);

/* Makes a whole draft with no lock, for a file that another file's lock guards. */
gboolean spec_output_file_draft_text (SpecOutputFile *file, const GString *text, GError **error);

/* Moves `offset` past the bytes that were written, also on a failure. */
gboolean spec_output_file_write (
    SpecOutputFile *file, const void *data, gsize size, guint64 *offset, GError **error);

/* Collects the write errors that a network file system reports late. */
gboolean spec_output_file_flush (SpecOutputFile *file, GError **error);

/* Puts the draft, if there is one, in the file's place. It stays open. */
gboolean spec_output_file_publish (SpecOutputFile *file, GError **error);

/* Closes the file, and removes a draft. Another may be begun. */
void spec_output_file_close (SpecOutputFile *file);

/* These set an error that names the file, and return FALSE. The first takes the cause from errno,
 * and the second says that the file is kept because it is not `description`. */
gboolean spec_output_file_fail (const SpecOutputFile *file, SpecOutputError code, GError **error);
gboolean spec_output_file_refuse (
    const SpecOutputFile *file, const char *description, GError **error);
