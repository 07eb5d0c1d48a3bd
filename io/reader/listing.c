#include "io/reader/listing.h"

#include <glib/gstdio.h>

#include "io/reader/times.h"

static void
leave_out (SpecReader *folder, const char *reason)
{
  g_autofree char *sentence = g_strconcat (reason, " It is left out.", NULL);
  spec_reader_pass_on (folder, sentence, TRUE);
}

/* Numbers in names count by their value, so take2 comes before take10. */
static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strverscmp (*(char *const *) a, *(char *const *) b);
}

/* `seen` holds the folders so far, since links may lead to one twice. */
static gboolean
collect_paths (
    SpecReader *folder, const char *path, GHashTable *seen, GPtrArray *paths, GError **error)
{
  char *real_path = realpath (path, NULL);
  if (real_path && !g_hash_table_add (seen, real_path))
    return TRUE;
  g_autoptr (GError) cause = NULL;
  g_autoptr (GDir) listing = g_dir_open (path, 0, &cause);
  if (!listing) {
    g_set_error (error, SPEC_READER_ERROR, SPEC_READER_ERROR_SYSTEM, "%s.", cause->message);
    return FALSE;
  }
  for (const char *name; (name = g_dir_read_name (listing));) {
    /* Systems keep their own files on a memory card under these names. */
    if (name[0] == '.' || name[0] == '$' || g_str_equal (name, "lost+found") ||
        g_str_equal (name, "System Volume Information"))
      continue;
    g_autofree char *child = g_build_filename (path, name, NULL);
    GStatBuf status;
    const gboolean exists = g_stat (child, &status) == 0;
    if (exists && S_ISDIR (status.st_mode)) {
      if (!collect_paths (folder, child, seen, paths, &cause))
        leave_out (folder, cause->message);
      g_clear_error (&cause);
    } else if ((!exists || S_ISREG (status.st_mode)) && spec_is_named_like_recording (name)) {
      g_ptr_array_add (paths, g_steal_pointer (&child));
    }
  }
  return TRUE;
}

/* A file's place depends on the lengths before it, so one that states none is read through. */
static gint64
find_length (SpecReader *reader, GError **error)
{
  const gint64 length = spec_reader_get_length (reader);
  if (length >= 0)
    return length;
  return spec_reader_seek (reader, G_MAXINT64, error) ? reader->position : -1;
}

static gboolean
describe (const char *path, const SpecReaderOptions *options, SpecListedFile *file, GError **error)
{
  g_autoptr (SpecReader) reader = spec_file_open (path, options, error);
  if (!reader || (file->length = find_length (reader, error)) < 0)
    return FALSE;
  file->path = g_strdup (path);
  file->name = g_strdup (reader->name);
  file->info = reader->info;
  return TRUE;
}

static void
clear_file (gpointer data)
{
  SpecListedFile *file = data;
  g_free (file->path);
  g_free (file->name);
}

static gint
compare_starts (gconstpointer a, gconstpointer b)
{
  const gint64 one = ((const SpecListedFile *) a)->info.start_utc;
  const gint64 other = ((const SpecListedFile *) b)->info.start_utc;
  return (one > other) - (one < other);
}

/* The majority decides whether the folder has times. */
static gboolean
order_by_time (SpecReader *folder, GArray *files, const char *time_format, GError **error)
{
  guint timed = 0;
  for (guint i = 0; i < files->len; i++)
    timed += g_array_index (files, SpecListedFile, i).info.start_utc != SPEC_NO_UTC;
  if (timed == 0 && time_format) {
    spec_reader_refuse (folder->name, error, SPEC_READER_ERROR_OPTIONS,
        "has no file whose name fits time-format \"%s\". The first is %s.", time_format,
        g_array_index (files, SpecListedFile, 0).name);
    return FALSE;
  }
  if (2 * timed < files->len && !time_format) {
    if (timed > 0)
      spec_reader_warn (folder,
          "tells the start of only %u of its %u files, so they are joined in name order. "
          "time-format says how to read a time from a name.",
          timed, files->len);
    for (guint i = 0; i < files->len; i++)
      g_array_index (files, SpecListedFile, i).info.start_utc = SPEC_NO_UTC;
    return TRUE;
  }

  g_array_sort (files, compare_starts);
  const guint untimed = files->len - timed;
  for (guint i = 0; i < untimed; i++) {
    g_autofree char *reason = g_strdup_printf ("%s has no start time in its metadata or its name.",
        g_array_index (files, SpecListedFile, i).name);
    leave_out (folder, reason);
  }
  g_array_remove_range (files, 0, untimed);
  return TRUE;
}

static gboolean
check_alike (const GArray *files, GError **error)
{
  for (guint i = 1; i < files->len; i++) {
    const SpecListedFile *file = &g_array_index (files, SpecListedFile, i);
    const SpecListedFile *last = file - 1;
    g_autofree char *change = NULL;
    if (file->info.rate != last->info.rate)
      change = g_strdup_printf ("rate from %u to %u Hz", last->info.rate, file->info.rate);
    else if (file->info.channels != last->info.channels)
      change = g_strdup_printf (
          "number of channels from %u to %u", last->info.channels, file->info.channels);
    else if (file->info.center_frequency != last->info.center_frequency)
      change = g_strdup_printf ("centre frequency from %.0f to %.0f Hz",
          last->info.center_frequency, file->info.center_frequency);
    if (change) {
      spec_reader_refuse (file->name, error, SPEC_READER_ERROR_BAD_FILE,
          "changes the %s, after %s. Put each kind of file in a folder of its own.", change,
          last->name);
      return FALSE;
    }
  }
  return TRUE;
}

GArray *
spec_list_folder (
    SpecReader *folder, const char *path, const SpecReaderOptions *options, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, free, NULL);
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  if (!collect_paths (folder, path, seen, paths, error))
    return NULL;
  g_ptr_array_sort (paths, compare_paths);

  g_autoptr (GArray) files = g_array_new (FALSE, FALSE, sizeof (SpecListedFile));
  g_array_set_clear_func (files, clear_file);
  gboolean last_was_bad = FALSE;
  for (guint i = 0; i < paths->len; i++) {
    g_autoptr (GError) cause = NULL;
    SpecListedFile file = {.follows_bad_file = last_was_bad};
    last_was_bad = !describe (paths->pdata[i], options, &file, &cause);
    if (!last_was_bad) {
      g_array_append_val (files, file);
    } else if (cause->code == SPEC_READER_ERROR_OPTIONS) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    } else {
      leave_out (folder, cause->message);
    }
    if (spec_reader_is_interrupted (folder, error))
      return NULL;
  }
  if (files->len == 0)
    return spec_reader_refuse (folder->name, error, SPEC_READER_ERROR_BAD_FILE,
        "is a folder with no recording that can be read.%s%s", folder->shortfall ? " " : "",
        folder->shortfall ? folder->shortfall : "");
  if (!order_by_time (folder, files, options->time_format, error) || !check_alike (files, error))
    return NULL;
  return g_steal_pointer (&files);
}
