#include "gst/tools/batch/inputs.h"

#include <glib/gstdio.h>
#include <string.h>

#include "gst/tools/batch/list.h"

static const char *const audio_endings[] = {"3gp", "aac", "ac3", "aif", "aifc", "aiff", "amr",
    "ape", "au", "avi", "bwf", "caf", "flac", "m4a", "m4b", "mka", "mkv", "mov", "mp2", "mp3",
    "mp4", "oga", "ogg", "opus", "rf64", "snd", "sph", "spx", "w64", "wav", "wave", "webm", "wma",
    "wv", NULL};

typedef struct {
  char *root; /* absolute, and ending in a slash */
  GPtrArray *sources;
  GHashTable *by_name;
  guint left_out;
} Collection;

/* A folder and those above it, by which a loop of links is seen. */
typedef struct Folder {
  const char *path;
  const struct Folder *parent;
} Folder;

gboolean
spec_is_same_file (const char *a, const char *b)
{
  GStatBuf one;
  GStatBuf other;
  return g_str_equal (a, b) ||
      (g_stat (a, &one) == 0 && g_stat (b, &other) == 0 && one.st_dev == other.st_dev &&
          one.st_ino == other.st_ino);
}

static void
free_source (gpointer data)
{
  SpecSource *source = data;
  g_free (source->path);
  g_free (source->name);
  g_free (source->problem);
  g_free (source);
}

/* A name holds no "..", so an output never lands outside the output folder. */
static SpecSource *
add_source (Collection *collection, const char *path, guint line)
{
  g_autofree char *plain = g_canonicalize_filename (path, NULL);
  const char *name = g_str_has_prefix (plain, collection->root) ? plain + strlen (collection->root)
                                                                : g_path_skip_root (plain);
  const SpecSource *earlier = g_hash_table_lookup (collection->by_name, name);
  if (earlier && spec_is_same_file (earlier->path, path))
    return NULL;

  SpecSource *source = g_new0 (SpecSource, 1);
  *source = (SpecSource){.path = g_strdup (path), .name = g_strdup (name), .line = line};
  g_ptr_array_add (collection->sources, source);
  if (earlier)
    source->problem = g_strdup_printf (
        "Its output would be that of line %u. With --root /, each has its own.", earlier->line);
  else
    g_hash_table_insert (collection->by_name, source->name, source);
  return source;
}

static void
add_listed (gpointer data, const char *path, guint line)
{
  add_source (data, path, line);
}

static gboolean
is_named_like_audio (const char *name)
{
  const char *dot = strrchr (name, '.');
  g_autofree char *ending = g_ascii_strdown (dot ? dot + 1 : "", -1);
  return g_strv_contains (audio_endings, ending);
}

static gint
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

static void
add_folder (Collection *collection, const Folder *folder)
{
  for (const Folder *above = folder->parent; above; above = above->parent)
    if (spec_is_same_file (above->path, folder->path))
      return;

  g_autoptr (GError) error = NULL;
  g_autoptr (GDir) listing = g_dir_open (folder->path, 0, &error);
  if (!listing) {
    SpecSource *source = add_source (collection, folder->path, 0);
    if (source && !source->problem)
      source->problem = g_strdup (error->message);
    return;
  }
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  for (const char *name; (name = g_dir_read_name (listing));)
    if (name[0] != '.')
      g_ptr_array_add (paths, g_build_filename (folder->path, name, NULL));
  g_ptr_array_sort (paths, compare_names);

  for (guint i = 0; i < paths->len; i++) {
    const char *path = paths->pdata[i];
    if (g_file_test (path, G_FILE_TEST_IS_DIR))
      add_folder (collection, &(Folder){path, folder});
    else if (is_named_like_audio (path))
      add_source (collection, path, 0);
    else if (!g_str_has_suffix (path, ".npy") && !g_str_has_suffix (path, ".json"))
      collection->left_out++;
  }
}

GPtrArray *
spec_sources_collect (const char *input, const char *root, guint *left_out, GError **error)
{
  const gboolean is_folder = g_file_test (input, G_FILE_TEST_IS_DIR);
  g_autofree char *start = g_canonicalize_filename (is_folder ? input : root ? root : ".", NULL);
  g_autofree char *prefix = g_build_filename (start, G_DIR_SEPARATOR_S, NULL);
  g_autoptr (GPtrArray) sources = g_ptr_array_new_with_free_func (free_source);
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);
  Collection collection = {.root = prefix, .sources = sources, .by_name = by_name};

  if (is_folder)
    add_folder (&collection, &(Folder){start, NULL});
  else if (!spec_list_read (input, start, add_listed, &collection, error))
    return NULL;
  *left_out = collection.left_out;
  return g_steal_pointer (&sources);
}
