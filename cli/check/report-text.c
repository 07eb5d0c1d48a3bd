#include "cli/check/report.h"

typedef void (*EntryFunc) (GString *text, json_object *entry);

static const char *
get_text (json_object *object, const char *name)
{
  return json_object_get_string (json_object_object_get (object, name));
}

static long long
get_number (json_object *object, const char *name)
{
  return json_object_get_int64 (json_object_object_get (object, name));
}

static void
add_entries (GString *text, json_object *parent, const char *name, EntryFunc add)
{
  json_object *array = json_object_object_get (parent, name);
  for (guint i = 0; i < json_object_array_length (array); i++)
    add (text, json_object_array_get_idx (array, i));
}

static void
add_remedy (GString *text, json_object *entry)
{
  if (get_text (entry, "remedy"))
    g_string_append_printf (text, "  %-17s %s\n", "", get_text (entry, "remedy"));
}

static void
add_versions (GString *text, json_object *versions)
{
  static const char *const rows[][2] = {{"gpuspectrogram", "gpuspectrogram"},
      {"gstreamer", "GStreamer"}, {"cuda_driver", "CUDA driver"}, {"cuda_runtime", "CUDA runtime"},
      {"cufft", "cuFFT"}};
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const char *version = get_text (versions, rows[i][0]);
    g_string_append_printf (text, "  %-17s %s\n", rows[i][1], version ? version : "none");
  }
}

static void
add_element (GString *text, json_object *entry)
{
  g_string_append_printf (text, "  %-17s ", get_text (entry, "name"));
  if (json_object_get_boolean (json_object_object_get (entry, "found")))
    g_string_append_printf (text, "%s, in %s\n", get_text (entry, "version"),
        get_text (entry, "file") ? get_text (entry, "file") : "this program");
  else
    g_string_append (text, "NOT FOUND by GStreamer\n");
  add_remedy (text, entry);
}

static void
add_kernel (GString *text, json_object *entry)
{
  g_string_append_printf (text, "  %-32s ", get_text (entry, "name"));
  if (get_text (entry, "cause"))
    g_string_append_printf (text, "%s\n", get_text (entry, "cause"));
  else
    g_string_append_printf (text, "%9lld %7lld %8lld %7lld %8.0f%%%s\n",
        get_number (entry, "registers"), get_number (entry, "threads"),
        get_number (entry, "shared_bytes"), get_number (entry, "local_bytes"),
        100 * json_object_get_double (json_object_object_get (entry, "occupancy")),
        get_number (entry, "resident_blocks") ? "" : "  (too large for this card: passed over)");
}

static void
add_gpu (GString *text, json_object *entry)
{
  g_string_append_printf (text,
      "\nGPU %lld: %s, compute capability %s, %lld multiprocessors, %lld of %lld MiB free\n",
      get_number (entry, "device"), get_text (entry, "name"), get_text (entry, "capability"),
      get_number (entry, "multiprocessors"), get_number (entry, "free_bytes") >> 20,
      get_number (entry, "total_bytes") >> 20);
  g_string_append_printf (text, "  %-32s registers threads shared B local B occupancy\n", "kernel");
  add_entries (text, entry, "kernels", add_kernel);
}

static void
add_backend (GString *text, json_object *entry)
{
  g_autofree char *label = json_object_object_get (entry, "device")
      ? g_strdup_printf ("%s on GPU %lld", get_text (entry, "name"), get_number (entry, "device"))
      : g_strdup (get_text (entry, "name"));
  const char *status = get_text (entry, "status");
  if (g_str_equal (status, "ok"))
    g_string_append_printf (text, "  %-17s OK (relative error %.1e)\n", label,
        json_object_get_double (json_object_object_get (entry, "relative_error")));
  else
    g_string_append_printf (text, "  %-17s %s: %s\n", label,
        g_str_equal (status, "failed") ? "FAILED" : "not available", get_text (entry, "cause"));
  add_remedy (text, entry);
}

char *
spec_report_to_text (json_object *report)
{
  GString *text = g_string_new ("Versions\n");
  add_versions (text, json_object_object_get (report, "versions"));
  g_string_append (text, "\nElements\n");
  add_entries (text, report, "elements", add_element);
  const char *problem = get_text (report, "ffmpeg_problem");
  g_string_append_printf (text, "\nDecoders\n  %-17s %s\n", "FFmpeg", problem ? problem : "OK");

  json_object *cpu = json_object_object_get (report, "cpu");
  g_string_append_printf (text, "\nCPU: %lld usable cores, instruction set %s\n",
      get_number (cpu, "usable_cores"), get_text (cpu, "instruction_set"));
  add_entries (text, report, "gpus", add_gpu);

  g_string_append (text, "\nSelf-test\n");
  add_entries (text, report, "backends", add_backend);
  if (get_text (report, "problem"))
    g_string_append_printf (text, "\nFAILED: %s.\n", get_text (report, "problem"));
  else
    g_string_append (text, "\nOK: every available back end passes.\n");
  return g_string_free (text, FALSE);
}
