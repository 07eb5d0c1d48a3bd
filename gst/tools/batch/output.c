#include "gst/tools/batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "gst/elements/json-text.h"

#define LONGEST_STEM (NAME_MAX - sizeof ".json" + 1)

typedef struct {
  char *folder;
  char *array;
  char *json;
  char *draft_array;
  char *draft_json;
} Paths;

static void
clear_paths (Paths *paths)
{
  g_free (paths->folder);
  g_free (paths->array);
  g_free (paths->json);
  g_free (paths->draft_array);
  g_free (paths->draft_json);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Paths, clear_paths)

/* The input's ending is kept, so x.wav and x.flac get x.wav.npy and x.flac.npy. */
static Paths
choose_paths (const char *output_folder, const char *name)
{
  g_autofree char *mirrored = g_build_filename (output_folder, name, NULL);
  g_autofree char *stem = g_path_get_basename (mirrored);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA1, stem, -1);
  if (strlen (stem) > LONGEST_STEM) {
    const char *cut = g_utf8_find_prev_char (stem, stem + LONGEST_STEM - strlen (hash));
    strcpy (stem + (cut ? cut - stem : 0), hash);
  }
  char *folder = g_path_get_dirname (mirrored);
  return (Paths){
      .folder = folder,
      .array = g_strdup_printf ("%s/%s.npy", folder, stem),
      .json = g_strdup_printf ("%s/%s.json", folder, stem),
      .draft_array = g_strdup_printf ("%s/.%s.part.npy", folder, hash),
      .draft_json = g_strdup_printf ("%s/.%s.part.json", folder, hash),
  };
}

static gboolean
fail_on (const char *action, const char *path, GError **error)
{
  const int cause = errno;
  g_autofree char *name = g_filename_display_name (path);
  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause), "Could not %s \"%s\": %s.",
      action, name, g_strerror (cause));
  return FALSE;
}

static JsonObject *
load_json (const char *path, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  if (!json_parser_load_from_file (parser, path, error))
    return NULL;
  JsonNode *root = json_parser_get_root (parser);
  if (root && JSON_NODE_HOLDS_OBJECT (root))
    return json_node_dup_object (root);
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "The output's JSON file holds no object.");
  return NULL;
}

/* NULL unless the member is there, with that type. */
static JsonNode *
find_member (JsonObject *object, const char *name, GType type)
{
  JsonNode *node = object ? json_object_get_member (object, name) : NULL;
  return node && json_node_get_value_type (node) == type ? node : NULL;
}

static gint64
get_file_size (const char *path)
{
  GStatBuf status;
  return g_stat (path, &status) == 0 ? status.st_size : -1;
}

/* What an output is made from. A URI holds any file name as valid JSON. */
static JsonObject *
describe_origin (const SpecSource *source, const SpecRecipe *recipe, GError **error)
{
  GStatBuf status;
  if (g_stat (source->path, &status) != 0) {
    fail_on ("read", source->path, error);
    return NULL;
  }
  if (!S_ISREG (status.st_mode) || status.st_size == 0) {
    g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
        S_ISREG (status.st_mode) ? "The file is empty." : "It is a folder, pipe or device.");
    return NULL;
  }
  g_autofree char *uri = g_filename_to_uri (source->path, NULL, NULL);
  JsonObject *origin = json_object_new ();
  json_object_set_string_member (origin, "source", uri);
  json_object_set_int_member (origin, "source_bytes", status.st_size);
  json_object_set_int_member (origin, "source_modified_us",
      (gint64) status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000);
  json_object_set_string_member (
      origin, "settings", spec_signature_get_text (spec_recipe_get_signature (recipe)));
  return origin;
}

/* An archive that has moved keeps its outputs; one that is still there does too. */
static gboolean
check_owner (JsonObject *recorded, const SpecSource *source, GError **error)
{
  JsonNode *uri = find_member (recorded, "source", G_TYPE_STRING);
  g_autofree char *owner =
      uri ? g_filename_from_uri (json_node_get_string (uri), NULL, NULL) : NULL;
  if (!owner || spec_is_same_file (owner, source->path) || !g_file_test (owner, G_FILE_TEST_EXISTS))
    return TRUE;
  g_autofree char *name = g_filename_display_name (owner);
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
      "Its output's name is taken by that of \"%s\". Use another output folder, or --force.", name);
  return FALSE;
}

static gboolean
is_current (JsonObject *recorded, JsonObject *origin, const SpecRecipe *recipe, const Paths *paths)
{
  static const char *const same[] = {"source_bytes", "source_modified_us"};
  for (guint i = 0; i < G_N_ELEMENTS (same); i++) {
    JsonNode *now = json_object_get_member (origin, same[i]);
    JsonNode *then = find_member (recorded, same[i], json_node_get_value_type (now));
    if (!then || !json_node_equal (then, now))
      return FALSE;
  }
  JsonNode *bytes = find_member (recorded, "array_bytes", G_TYPE_INT64);
  JsonNode *settings = find_member (recorded, "settings", G_TYPE_STRING);
  return settings &&
      spec_signature_matches (
          spec_recipe_get_signature (recipe), json_node_get_string (settings)) &&
      bytes && json_node_get_int (bytes) == get_file_size (paths->array);
}

static gboolean
publish (const Paths *paths, JsonObject *origin, SpecRunNotes *notes, GError **error)
{
  g_autoptr (JsonObject) description = load_json (paths->draft_json, error);
  if (!description)
    return FALSE;
  JsonNode *runs = find_member (description, "runs", JSON_TYPE_ARRAY);
  if (!notes->warning && runs && json_array_get_length (json_node_get_array (runs)) == 0)
    notes->warning = g_strdup ("The array is empty: the audio is shorter than one frame.");

  json_object_set_int_member (origin, "array_bytes", get_file_size (paths->draft_array));
  json_object_set_object_member (description, "batch", json_object_ref (origin));
  g_autofree char *text = spec_json_to_text (description, TRUE);
  if (!g_file_set_contents_full (
          paths->draft_json, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, error))
    return FALSE;

  /* An older JSON file must never stand beside the new array. */
  g_unlink (paths->json);
  if (g_rename (paths->draft_array, paths->array) != 0)
    return fail_on ("write", paths->array, error);
  return g_rename (paths->draft_json, paths->json) == 0 || fail_on ("write", paths->json, error);
}

/* Returns a descriptor that holds the lock, or -1. Some file systems have no locks. */
static int
lock_draft (const Paths *paths, GError **error)
{
  const int fd = g_mkdir_with_parents (paths->folder, 0777) == 0
      ? open (paths->draft_array, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
      : -1;
  if (fd < 0) {
    fail_on ("write", paths->array, error);
  } else if (flock (fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN,
        "Another batch is writing its output. Give each batch its own --share.");
    close (fd);
    return -1;
  }
  return fd;
}

SpecOutcome
spec_output_make (const SpecSource *source, const char *folder, const SpecRecipe *recipe,
    gboolean force, SpecRunNotes *notes, GError **error)
{
  if (source->problem) {
    g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_FAILED, source->problem);
    return SPEC_OUTCOME_FAILED;
  }
  g_autoptr (JsonObject) origin = describe_origin (source, recipe, error);
  if (!origin)
    return SPEC_OUTCOME_FAILED;

  g_auto (Paths) paths = choose_paths (folder, source->name);
  g_autoptr (JsonObject) earlier = force ? NULL : load_json (paths.json, NULL);
  JsonNode *batch = find_member (earlier, "batch", JSON_TYPE_OBJECT);
  JsonNode *complete = find_member (earlier, "complete", G_TYPE_BOOLEAN);
  JsonObject *recorded = batch ? json_node_get_object (batch) : NULL;
  if (!check_owner (recorded, source, error))
    return SPEC_OUTCOME_FAILED;
  if (complete && json_node_get_boolean (complete) && is_current (recorded, origin, recipe, &paths))
    return SPEC_OUTCOME_SKIPPED;

  const int lock = lock_draft (&paths, error);
  if (lock < 0)
    return SPEC_OUTCOME_FAILED;
  const gboolean made = spec_run_file (recipe, source->path, paths.draft_array, notes, error) &&
      publish (&paths, origin, notes, error);
  if (!made) {
    g_unlink (paths.draft_json);
    g_unlink (paths.draft_array);
  }
  close (lock);
  return made ? SPEC_OUTCOME_WRITTEN : SPEC_OUTCOME_FAILED;
}
