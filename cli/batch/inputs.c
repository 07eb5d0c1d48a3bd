#include "cli/batch/inputs.h"

#include <string.h>

#include "cli/arguments.h"
#include "cli/batch/list.h"
#include "io/folders.h"
#include "io/reader/endings.h"

typedef struct {
  char *root; /* absolute, and ending in a slash */
  GPtrArray *sources;
  GHashTable *by_name;
  guint left_out;
} Collection;

static void
free_source (gpointer data)
{
  SpecBatchInput *source = data;
  g_free (source->path);
  g_free (source->name);
  g_free (source->problem);
  g_free (source);
}

/* A name holds no "..", so an output never lands outside the output folder. */
static SpecBatchInput *
add_source (Collection *collection, const char *path, guint line)
{
  g_autofree char *plain = g_canonicalize_filename (path, NULL);
  const char *name = g_str_has_prefix (plain, collection->root) ? plain + strlen (collection->root)
                                                                : g_path_skip_root (plain);
  const SpecBatchInput *earlier = g_hash_table_lookup (collection->by_name, name);
  if (earlier && spec_is_same_file (earlier->path, path))
    return NULL;

  SpecBatchInput *source = g_new0 (SpecBatchInput, 1);
  *source = (SpecBatchInput){.path = g_strdup (path), .name = g_strdup (name), .line = line};
  g_ptr_array_add (collection->sources, source);
  if (earlier)
    source->problem = g_strdup_printf (
        "Its output would be that of line %u. With --root /, each has its own.", earlier->line);
  else
    g_hash_table_insert (collection->by_name, source->name, source);
  return source;
}

/* Nobody needs to be told that such a file was left out. */
static gboolean
goes_with_a_recording (const char *path)
{
  return g_str_has_suffix (path, ".npy") || g_str_has_suffix (path, ".json") ||
      g_str_has_suffix (path, "manifest.jsonl") || g_str_has_suffix (path, ".sigmf-data");
}

/* A file with a claim to be a recording, or a folder that cannot be read. */
typedef struct {
  char *path;
  char *problem;
  SpecClaim claim;
} Found;

typedef struct {
  GArray *found;
  SpecClaim strongest;
  guint left_out;
} Search;

static gboolean
note_found (gpointer data, const char *path, const GError *error)
{
  Search *search = data;
  const SpecClaim claim =
      error ? SPEC_CLAIM_NONE : spec_judge_claim (path, spec_arguments_get_reading ());
  if (!error && claim == SPEC_CLAIM_NONE) {
    search->left_out += !goes_with_a_recording (path);
    return TRUE;
  }
  const Found found = {g_strdup (path), error ? g_strdup (error->message) : NULL, claim};
  g_array_append_val (search->found, found);
  search->strongest = MAX (search->strongest, claim);
  return TRUE;
}

static void
add_folder (Collection *collection, const char *folder)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Found));
  Search search = {.found = all};
  spec_walk_folder (folder, note_found, &search);
  collection->left_out = search.left_out;
  /* Without a rate, arrays beside recordings could not have been meant. */
  const gboolean has_rate = spec_arguments_get_reading ()->sample_rate != 0;
  for (guint i = 0; i < all->len; i++) {
    const Found *found = &g_array_index (all, Found, i);
    const gboolean is_taken = found->problem || found->claim == search.strongest;
    SpecBatchInput *source = is_taken ? add_source (collection, found->path, 0) : NULL;
    if (source && !source->problem)
      source->problem = g_strdup (found->problem);
    collection->left_out += !is_taken && has_rate;
    g_free (found->path);
    g_free (found->problem);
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

  g_autoptr (GPtrArray) listed = NULL;
  if (is_folder)
    add_folder (&collection, start);
  else if (!(listed = spec_list_read (input, start, error)))
    return NULL;
  for (guint i = 0; listed && i < listed->len; i++)
    if (listed->pdata[i])
      add_source (&collection, listed->pdata[i], i + 1);
  *left_out = collection.left_out;
  return g_steal_pointer (&sources);
}
