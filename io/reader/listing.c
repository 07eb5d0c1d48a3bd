#include "io/reader/listing.h"

#include "io/folders.h"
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

typedef struct {
  SpecReader *folder;
  GPtrArray *paths;
} Search;

/* A pipe or a device could keep the reader waiting for ever. A broken link is told as a bad file.
 */
static gboolean
collect_path (gpointer data, const char *path, const GError *error)
{
  const Search *search = data;
  if (error) {
    g_autofree char *reason = g_strconcat (error->message, ".", NULL);
    leave_out (search->folder, reason);
  } else if (spec_is_named_like_recording (path) &&
      (g_file_test (path, G_FILE_TEST_IS_REGULAR) || !g_file_test (path, G_FILE_TEST_EXISTS))) {
    g_ptr_array_add (search->paths, g_strdup (path));
  }
  return !spec_reader_is_interrupted (search->folder, NULL);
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
        "has no file whose name fits {--time-format} \"%s\". The first is %s.", time_format,
        g_array_index (files, SpecListedFile, 0).name);
    return FALSE;
  }
  if (2 * timed < files->len && !time_format) {
    if (timed > 0)
      spec_reader_warn (folder,
          "tells the start of only %u of its %u files, so they are joined in name order. "
          "{--time-format} says how to read a time from a name.",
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
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  spec_walk_folder (path, collect_path, &(Search){folder, paths});
  if (spec_reader_is_interrupted (folder, error))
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
  if (!order_by_time (folder, files, options->settings.time_format, error) ||
      !check_alike (files, error))
    return NULL;
  return g_steal_pointer (&files);
}
