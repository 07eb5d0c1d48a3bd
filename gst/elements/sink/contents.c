#include "gst/elements/sink/contents.h"

#include <math.h>

#include "config.h"
#include "gst/elements/json-text.h"

#define FORMAT_VERSION 1

static void
clear_contents (gpointer data)
{
  SpecContents *contents = data;
  g_free (contents->head);
  gst_clear_caps (&contents->caps);
  gst_clear_structure (&contents->clip_settings);
  gpu_spectrogram_info_free (contents->info);
}

SpecContents *
spec_contents_ref (SpecContents *contents)
{
  return g_atomic_rc_box_acquire (contents);
}

void
spec_contents_unref (SpecContents *contents)
{
  g_atomic_rc_box_release_full (contents, clear_contents);
}

static SpecContents *
refuse_tensors (GError **error)
{
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "These tensors are not as spectrogramclip made them: write them with filesink instead.");
  return NULL;
}

SpecContents *
spec_contents_new (GstCaps *caps, GstEvent *clip_event, GError **error)
{
  g_autoptr (SpecContents) contents = g_atomic_rc_box_new0 (SpecContents);
  const gboolean clips =
      !gst_structure_has_name (gst_caps_get_structure (caps, 0), GPU_SPECTROGRAM_MEDIA_TYPE);
  if (!clips)
    contents->caps = gst_caps_ref (caps);
  else if (!clip_event || !(contents->caps = spec_clip_event_parse (clip_event, &contents->clip)))
    return refuse_tensors (error);

  const GpuSpectrogramInfo *info = contents->info =
      gpu_spectrogram_info_new_from_caps (contents->caps, error);
  if (!info)
    return NULL;
  contents->shape =
      (SpecRowShape){spec_shape_from_info (info).type, clips ? 3 : 2, {info->channels, info->bins}};
  if (clips) {
    g_autoptr (GstCaps) promised = spec_clip_format_to_caps (&contents->clip, info);
    if (!gst_caps_is_subset (caps, promised))
      return refuse_tensors (error);
    spec_clip_format_get_shape (&contents->clip, info, contents->shape.sizes);
    contents->clip_settings = gst_structure_copy (gst_event_get_structure (clip_event));
    gst_structure_remove_field (contents->clip_settings, "caps");
  }
  return g_steal_pointer (&contents);
}

gboolean
spec_contents_equal (const SpecContents *a, const SpecContents *b)
{
  if (a == b)
    return TRUE;
  const gboolean same_clips = a->clip_settings && b->clip_settings
      ? gst_structure_is_equal (a->clip_settings, b->clip_settings)
      : a->clip_settings == b->clip_settings;
  return same_clips && gst_caps_is_equal (a->caps, b->caps);
}

gboolean
spec_contents_count_rows (const SpecContents *contents, gsize bytes, gsize *rows, GError **error)
{
  if (contents->clip.frames == 0)
    return gpu_spectrogram_info_count_frames (contents->info, bytes, rows, error);

  const guint64 clip_bytes = spec_clip_format_get_bytes (&contents->clip, contents->info);
  *rows = bytes > 0;
  if (bytes == 0 || bytes == clip_bytes)
    return TRUE;
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "A buffer of %zu bytes is not one clip: the caps make a clip %" G_GUINT64_FORMAT " bytes.",
      bytes, clip_bytes);
  return FALSE;
}

/* JSON has no NaN, and only valid UTF-8. */
static JsonNode *
value_to_json (const GValue *value)
{
  JsonNode *node = json_node_alloc ();
  if (G_VALUE_HOLDS_INT (value))
    return json_node_init_int (node, g_value_get_int (value));
  if (G_VALUE_HOLDS_UINT64 (value) && g_value_get_uint64 (value) <= G_MAXINT64)
    return json_node_init_int (node, (gint64) g_value_get_uint64 (value));
  if (G_VALUE_HOLDS_BOOLEAN (value))
    return json_node_init_boolean (node, g_value_get_boolean (value));
  if (G_VALUE_HOLDS_DOUBLE (value) && isfinite (g_value_get_double (value)))
    return json_node_init_double (node, g_value_get_double (value));

  g_autofree char *text =
      G_VALUE_HOLDS_STRING (value) ? g_value_dup_string (value) : gst_value_serialize (value);
  if (!text)
    return json_node_init_null (node);
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  return json_node_init_string (node, valid);
}

static JsonObject *
fields_to_json (const GstStructure *fields)
{
  JsonObject *object = json_object_new ();
  for (gint i = 0; i < gst_structure_n_fields (fields); i++) {
    const char *name = gst_structure_nth_field_name (fields, i);
    g_autofree char *valid = g_utf8_make_valid (name, -1);
    json_object_set_member (object, valid, value_to_json (gst_structure_get_value (fields, name)));
  }
  return object;
}

void
spec_contents_describe_settings (const SpecContents *contents, JsonObject *object)
{
  const GpuSpectrogramInfo *info = contents->info;
  json_object_set_string_member (object, "unit", info->unit);
  json_object_set_double_member (object, "frame_period",
      info->average_time ? (gdouble) info->average_time / GST_SECOND
                         : (gdouble) info->hop_size * info->average / info->rate);

  json_object_set_object_member (
      object, "settings", fields_to_json (gst_caps_get_structure (contents->caps, 0)));
  if (contents->clip_settings)
    json_object_set_object_member (object, "clip", fields_to_json (contents->clip_settings));
}

char **
spec_contents_name_dimensions (const SpecContents *contents)
{
  g_autofree char *text = contents && contents->clip.frames
      ? g_strconcat ("clips-channels-", spec_layout_name (contents->clip.layout), NULL)
      : g_strdup ("frames-channels-bins");
  return g_strsplit (text, "-", -1);
}

static JsonArray *
list_dimensions (const SpecContents *contents)
{
  g_auto (GStrv) names = spec_contents_name_dimensions (contents);
  JsonArray *array = json_array_new ();
  for (char **name = names; *name; name++)
    json_array_add_string_element (array, *name);
  return array;
}

static void
append_frequencies (GString *json, const GpuSpectrogramInfo *info)
{
  for (guint bin = 0; bin < info->bins; bin++) {
    g_string_append (json, bin ? ", " : "[");
    spec_json_append_number (json, gpu_spectrogram_info_get_frequency (info, bin));
  }
  g_string_append_c (json, ']');
}

static void
append_edges (GString *json, const GpuSpectrogramInfo *info)
{
  for (guint bin = 0; bin < info->bins; bin++) {
    gdouble lower = 0;
    gdouble upper = 0;
    gpu_spectrogram_info_get_edges (info, bin, &lower, &upper);
    g_string_append (json, bin ? ", [" : "[[");
    spec_json_append_number (json, lower);
    g_string_append (json, ", ");
    spec_json_append_number (json, upper);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
}

char *
spec_contents_describe_file (const SpecContents *contents)
{
  g_autoptr (JsonObject) object = json_object_new ();
  json_object_set_string_member (object, "format", "gpuspectrogram");
  json_object_set_int_member (object, "format_version", FORMAT_VERSION);
  json_object_set_string_member (object, "product_version", VERSION);
  json_object_set_array_member (object, "dimensions", list_dimensions (contents));
  if (contents) {
    spec_contents_describe_settings (contents, object);
  } else {
    static const char *const unknown[] = {"unit", "frame_period", "settings"};
    for (guint i = 0; i < G_N_ELEMENTS (unknown); i++)
      json_object_set_null_member (object, unknown[i]);
  }
  g_autofree char *members = spec_json_to_text (object, TRUE);
  *strrchr (members, '}') = '\0';
  GString *json = g_string_new (g_strchomp (members));

  const gboolean has_frequencies =
      contents && contents->clip.mfcc == 0 && gpu_spectrogram_info_has_frequencies (contents->info);
  g_string_append (json, ",\n  \"frequencies\" : ");
  if (has_frequencies)
    append_frequencies (json, contents->info);
  else
    g_string_append (json, "null");
  /* Evenly spaced bins have their edges halfway, and there may be a million of them. */
  if (has_frequencies && contents->info->axis != GPU_SPECTROGRAM_AXIS_LINEAR) {
    g_string_append (json, ",\n  \"edges\" : ");
    append_edges (json, contents->info);
  }
  return g_string_free (json, FALSE);
}

const char *
spec_contents_get_head (SpecContents *contents)
{
  if (g_once_init_enter (&contents->head))
    g_once_init_leave (&contents->head, spec_contents_describe_file (contents));
  return contents->head;
}
