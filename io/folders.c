#include "io/folders.h"

#include <glib/gstdio.h>
#include <stdint.h>
#include <string.h>

/* These hold deleted files, snapshots, previews and metadata, often under a recording's name. */
static const char *const system_folders[] = {
    "$RECYCLE.BIN", "System Volume Information", /* Windows */
    "__MACOSX",                                  /* ZIP files from macOS */
    "lost+found", "LOST.DIR",                    /* Linux and Android */
    "@eaDir", "#recycle", "#snapshot",           /* Synology */
    "@Recycle", "@Recently-Snapshot",            /* QNAP */
};

typedef struct {
  SpecWalkFunc visit;
  gpointer data;
  GHashTable *seen; /* "device:inode" of each folder */
  GQueue links;     /* to folders that are still to be searched */
  gboolean is_ended;
} Walk;

/* A name's case may change on its way through a FAT file system. */
static gboolean
is_passed_over (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (system_folders); i++)
    if (g_ascii_strcasecmp (name, system_folders[i]) == 0)
      return TRUE;
  return name[0] == '.';
}

static gboolean
is_new_folder (Walk *walk, const char *path)
{
  GStatBuf status;
  return g_stat (path, &status) != 0 ||
      g_hash_table_add (walk->seen,
          g_strdup_printf ("%ju:%ju", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino));
}

static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

static void
search (Walk *walk, const char *folder)
{
  if (walk->is_ended || !is_new_folder (walk, folder))
    return;
  g_autoptr (GError) error = NULL;
  g_autoptr (GDir) listing = g_dir_open (folder, 0, &error);
  if (!listing) {
    walk->is_ended = !walk->visit (walk->data, folder, error);
    return;
  }
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  for (const char *name; (name = g_dir_read_name (listing));)
    if (!is_passed_over (name))
      g_ptr_array_add (paths, g_build_filename (folder, name, NULL));
  g_ptr_array_sort (paths, compare_paths);

  for (guint i = 0; i < paths->len && !walk->is_ended; i++) {
    const char *path = paths->pdata[i];
    if (!g_file_test (path, G_FILE_TEST_IS_DIR))
      walk->is_ended = !walk->visit (walk->data, path, NULL);
    else if (g_file_test (path, G_FILE_TEST_IS_SYMLINK))
      g_queue_push_tail (&walk->links, g_strdup (path));
    else
      search (walk, path);
  }
}

void
spec_walk_folder (const char *top, SpecWalkFunc visit, gpointer data)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Walk walk = {visit, data, seen, G_QUEUE_INIT, FALSE};
  search (&walk, top);
  for (char *link; (link = g_queue_pop_head (&walk.links)); g_free (link))
    search (&walk, link);
}

gboolean
spec_is_same_file (const char *a, const char *b)
{
  GStatBuf one;
  GStatBuf other;
  return g_str_equal (a, b) ||
      (g_stat (a, &one) == 0 && g_stat (b, &other) == 0 && one.st_dev == other.st_dev &&
          one.st_ino == other.st_ino);
}
