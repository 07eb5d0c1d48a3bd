#include "cli/batch/record.h"

#include <glib/gstdio.h>

#include "cli/batch/inputs.h"
#include "gst/elements/json-text.h"
#include "gst/elements/sink/npy.h"
#include "gst/elements/source/open.h"

#define READ_BYTES (256 * 1024)
/* Two decoders of one file may differ by this much: a codec's delay, or its last packet. */
#define CODEC_SLACK_SECONDS 0.25
#define CODEC_SLACK_SAMPLES 4096

/* A URI holds any file name as valid JSON. */
char *
spec_record_to_json (const SpecOrigin *origin, guint64 array_bytes, const SpecOutcome *outcome)
{
  g_autofree char *uri = g_filename_to_uri (origin->path, NULL, NULL);
  GString *json = g_string_sized_new (2048);
  g_string_append (json, "\"batch\" : {\n    \"source\" : ");
  spec_json_append_string (json, uri);
  g_string_append (json, ",\n    \"settings\" : ");
  spec_json_append_string (json, spec_signature_get_text (origin->signature));
  g_string_append_printf (json,
      ",\n    \"source_bytes\" : %" G_GINT64_FORMAT
      ",\n    \"source_modified_us\" : %" G_GINT64_FORMAT
      ",\n    \"array_bytes\" : %" G_GUINT64_FORMAT ",\n    \"frames\" : %" G_GUINT64_FORMAT
      ",\n    \"seconds\" : ",
      origin->bytes, origin->modified_us, array_bytes, outcome->frames);
  spec_json_append_number (json, outcome->seconds);
  g_string_append (json, ",\n    \"warnings\" : ");
  spec_json_append_strings (json, outcome->warnings);
  g_string_append (json, "\n  }");
  return g_string_free (json, FALSE);
}

/* NULL unless the member is there, with that type. */
static JsonNode *
find_member (JsonObject *object, const char *name, GType type)
{
  JsonNode *node = object ? json_object_get_member (object, name) : NULL;
  return node && json_node_get_value_type (node) == type ? node : NULL;
}

static JsonObject *
find_object (JsonObject *object, const char *name)
{
  JsonNode *node = find_member (object, name, JSON_TYPE_OBJECT);
  return node ? json_node_get_object (node) : NULL;
}

static gint64
get_integer (JsonObject *object, const char *name, gint64 otherwise)
{
  JsonNode *node = find_member (object, name, G_TYPE_INT64);
  return node ? json_node_get_int (node) : otherwise;
}

/* An archive that has moved keeps its outputs; one that is still there does too. */
static gboolean
check_owner (JsonObject *record, const char *path, GError **error)
{
  JsonNode *uri = find_member (record, "source", G_TYPE_STRING);
  g_autofree char *owner =
      uri ? g_filename_from_uri (json_node_get_string (uri), NULL, NULL) : NULL;
  if (!owner || spec_is_same_file (owner, path) || !g_file_test (owner, G_FILE_TEST_EXISTS))
    return TRUE;
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
      "Its output's name is taken by that of \"%s\". Use another output folder, or --force.",
      owner);
  return FALSE;
}

static gboolean
is_current (JsonObject *record, const SpecOrigin *origin, const SpecPaths *paths)
{
  JsonNode *settings = find_member (record, "settings", G_TYPE_STRING);
  GStatBuf array;
  return get_integer (record, "source_bytes", -1) == origin->bytes &&
      get_integer (record, "source_modified_us", G_MININT64) == origin->modified_us && settings &&
      spec_signature_matches (origin->signature, json_node_get_string (settings)) &&
      g_stat (paths->array, &array) == 0 &&
      get_integer (record, "array_bytes", -1) == array.st_size;
}

static void
read_outcome (JsonObject *record, SpecOutcome *outcome)
{
  JsonNode *seconds = json_object_get_member (record, "seconds");
  JsonNode *warnings = find_member (record, "warnings", JSON_TYPE_ARRAY);
  JsonArray *list = warnings ? json_node_get_array (warnings) : NULL;
  outcome->frames = get_integer (record, "frames", 0);
  outcome->seconds =
      seconds && JSON_NODE_HOLDS_VALUE (seconds) ? json_node_get_double (seconds) : 0;
  for (guint i = 0; list && i < json_array_get_length (list); i++)
    if (json_node_get_value_type (json_array_get_element (list, i)) == G_TYPE_STRING)
      g_ptr_array_add (outcome->warnings, json_node_dup_string (json_array_get_element (list, i)));
}

/* The frames in an array of frames, or those that an array of clips was cut from. */
static guint64
count_frames (JsonObject *about, gint64 array_bytes)
{
  JsonObject *settings = find_object (about, "settings");
  JsonObject *clip = find_object (about, "clip");
  JsonNode *output = find_member (settings, "output", G_TYPE_STRING);
  const gboolean is_complex = output && g_str_equal (json_node_get_string (output), "complex");
  const guint64 row_bytes = (is_complex ? 2 : 1) * sizeof (float) *
      get_integer (settings, "bins", 0) * get_integer (settings, "channels", 0) *
      get_integer (clip, "frames", 1);
  const guint64 rows = row_bytes ? (array_bytes - SPEC_NPY_HEADER_BYTES) / row_bytes : 0;
  JsonNode *runs = find_member (about, "runs", JSON_TYPE_ARRAY);
  if (!clip || !runs)
    return rows;

  const guint64 step = get_integer (clip, "step", 0);
  guint64 frames = rows * step;
  for (guint i = 0; i < json_array_get_length (json_node_get_array (runs)); i++) {
    JsonNode *run = json_array_get_element (json_node_get_array (runs), i);
    if (JSON_NODE_HOLDS_OBJECT (run))
      frames += get_integer (json_node_get_object (run), "last_clip_frames", 0) - step;
  }
  return frames;
}

/* The most audio, in seconds, that can have given `frames`. Each run leaves up to a window over. */
static gdouble
find_longest_audio (JsonObject *about, guint64 frames)
{
  JsonObject *settings = find_object (about, "settings");
  JsonNode *runs = find_member (about, "runs", JSON_TYPE_ARRAY);
  const guint run_count = MAX (runs ? json_array_get_length (json_node_get_array (runs)) : 0, 1);
  const gdouble hop = get_integer (settings, "hop-size", 0);
  const gdouble period = hop * get_integer (settings, "average", 1);
  JsonObject *clip = find_object (about, "clip");
  const gdouble between_clips =
      MAX ((gdouble) get_integer (clip, "step", 0) - get_integer (clip, "frames", 0), 0);
  const gdouble left_over =
      get_integer (settings, "fft-size", 0) + hop + (1 + between_clips) * period;
  return (frames * period + run_count * left_over) / MAX (get_integer (settings, "rate", 0), 1);
}

/* Returns the length of the recording, or -1. Only decoding it shows whether it is damaged. */
static gint64
read_to_end (SpecReader *reader)
{
  const gint64 most = READ_BYTES / spec_reader_get_sample_bytes (reader) + 1;
  g_autofree void *samples = g_malloc (most * spec_reader_get_sample_bytes (reader));
  SpecReaderPlace place;
  gint64 count = 1;
  while (count > 0)
    count = spec_reader_read (reader, samples, most, &place, NULL);
  return count < 0 ? -1 : place.position;
}

/* The first release recorded neither frames nor seconds, and resampled with GStreamer. It also
 * called an output complete whatever its decoders had lost, so the recording is looked at again.
 * Returns FALSE if the output must be redone. */
static gboolean
infer_outcome (JsonObject *about, JsonObject *record, const char *path, SpecOutcome *outcome)
{
  const guint64 frames = count_frames (about, get_integer (record, "array_bytes", 0));
  g_autoptr (SpecReader) reader = spec_source_open (path, NULL, NULL);
  if (!reader) {
    outcome->frames = frames;
    return TRUE;
  }
  JsonObject *settings = find_object (about, "settings");
  const guint rate = spec_reader_get_info (reader)->rate;
  const gdouble longest = find_longest_audio (about, frames) * rate;
  const gdouble codec_slack = MAX (CODEC_SLACK_SECONDS * rate, CODEC_SLACK_SAMPLES);
  const gint64 samples = read_to_end (reader);
  if (samples < 0 || samples > longest + codec_slack || spec_reader_get_shortfall (reader))
    return FALSE;
  /* Padding hides how much audio there was, so then any warning is reason enough. */
  g_autofree char *warning = spec_reader_take_warning (reader);
  if (warning && get_integer (settings, "pad-to-multiple", 0) > 0)
    return FALSE;

  outcome->frames = frames;
  outcome->seconds = (gdouble) samples / rate;
  outcome->is_from_other_resampler = get_integer (settings, "rate", rate) != rate;
  return TRUE;
}

gboolean
spec_record_examine (
    const SpecOrigin *origin, const SpecPaths *paths, SpecOutcome *outcome, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  JsonNode *root =
      json_parser_load_from_file (parser, paths->json, NULL) ? json_parser_get_root (parser) : NULL;
  JsonObject *about = root && JSON_NODE_HOLDS_OBJECT (root) ? json_node_get_object (root) : NULL;
  JsonObject *record = find_object (about, "batch");
  if (!check_owner (record, origin->path, error))
    return FALSE;

  /* The output of a file that is cut short is finished too: another try would give the same. */
  JsonNode *complete = find_member (about, "complete", G_TYPE_BOOLEAN);
  const gboolean is_complete = complete && json_node_get_boolean (complete);
  const gboolean finished = is_complete || find_member (about, "incomplete_reason", G_TYPE_STRING);
  if (!finished || !is_current (record, origin, paths))
    return TRUE;
  if (json_object_has_member (record, "frames"))
    read_outcome (record, outcome);
  else if (!infer_outcome (about, record, origin->path, outcome))
    return TRUE;
  outcome->kind = SPEC_OUTCOME_SKIPPED;
  outcome->complete = is_complete;
  return TRUE;
}
