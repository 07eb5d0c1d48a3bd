#include "cli/array.h"

#include <glib/gstdio.h>

#include "cli/arguments.h"
#include "cli/terminal.h"
#include "io/result.h"

gboolean
spec_array_check_name (const char *path, GError **error)
{
  if (g_str_has_suffix (path, ".npy"))
    return TRUE;
  g_set_error (
      error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "The output's name must end in .npy: %s", path);
  return FALSE;
}

const char *
spec_array_describe_sink (char **settings)
{
  return spec_arguments_mention (settings, "clip")
      ? "spectrogramclip name=clip ! spectrogramsink name=sink"
      : "spectrogramsink name=sink";
}

static void
report (const SpecPipeline *pipeline, const char *path, const char *json_path)
{
  const GstStructure *written = pipeline->written;
  if (pipeline->frames == 0)
    spec_say ("WARNING: " SPEC_EMPTY_ARRAY_WARNING);
  if (spec_is_quiet () || !written)
    return;
  if (pipeline->backend)
    spec_say ("back end: %s", pipeline->backend);
  spec_print_result ("wrote %s: shape %s, %s", path, gst_structure_get_string (written, "shape"),
      gst_structure_get_string (written, "dimensions"));
  spec_print_result ("wrote %s: the settings, units, bin frequencies and times", json_path);
}

gboolean
spec_array_write (SpecPipeline *pipeline, const char *path, GError **error)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  GStatBuf status;
  const gboolean array_is_new = g_lstat (path, &status) != 0;
  const gboolean json_is_new = g_lstat (json_path, &status) != 0;
  g_object_set (spec_pipeline_get (pipeline, "sink"), "location", path, NULL);
  if (spec_pipeline_play (pipeline, error)) {
    report (pipeline, path, json_path);
    return TRUE;
  }
  if (pipeline->frames == 0 && array_is_new)
    g_unlink (path);
  if (pipeline->frames == 0 && json_is_new)
    g_unlink (json_path);
  return FALSE;
}
