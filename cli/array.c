#include "cli/array.h"

#include "cli/arguments.h"
#include "cli/terminal.h"

gboolean
spec_array_check_name (const char *path, GError **error)
{
  if (g_str_has_suffix (path, ".npy"))
    return TRUE;
  g_set_error (
      error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "The output's name must end in .npy: %s", path);
  return FALSE;
}

void
spec_array_report (const char *path, const char *backend, const char *shape, const char *dimensions)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  if (spec_is_quiet ())
    return;
  if (backend)
    spec_say ("back end: %s", backend);
  spec_print_result ("wrote %s: shape %s, %s", path, shape, dimensions);
  spec_print_result ("wrote %s: the settings, units, bin frequencies and times", json_path);
}

static void
report (const char *path, const GpuSpectrogramSummary *summary)
{
  const GpuSpectrogramShape *s = &summary->shape;
  const struct {
    const char *dimensions;
    gint64 sizes[4]; /* the unused one is -1 */
  } orders[] = {
      {"[frames][channels][bins]", {s->frames, s->channels, s->bins, -1}},
      {"[clips][channels][frames][bins]", {s->clips, s->channels, s->frames, s->bins}},
      {"[clips][channels][bins][frames]", {s->clips, s->channels, s->bins, s->frames}},
  };
  g_autoptr (GString) shape = g_string_new (NULL);
  for (guint i = 0; i < 4 && orders[s->order].sizes[i] >= 0; i++)
    g_string_append_printf (
        shape, "%s%" G_GINT64_FORMAT, i ? ", " : "(", orders[s->order].sizes[i]);
  g_string_append_c (shape, ')');
  spec_array_report (path, summary->backend, shape->str, orders[s->order].dimensions);
}

static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  spec_say ("WARNING: %s", text);
}

static gboolean
goes_on (void *data, double seconds, double all_seconds)
{
  spec_show_position (seconds, all_seconds);
  return spec_get_caught_signal () == 0;
}

gboolean
spec_array_make_request (GpuSpectrogramRequest *request, const char *input, GError **error)
{
  *request = (GpuSpectrogramRequest){.location = input, .warn = warn, .goes_on = goes_on};
  return spec_arguments_get_part (&request->start, &request->end, error);
}

const GpuSpectrogramSummary *
spec_array_extract (
    GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, GError **error)
{
  spec_catch_signals ();
  g_autoptr (GError) cause = NULL;
  const GpuSpectrogramSummary *summary = gpu_spectrogram_extractor_run (extractor, request, &cause);
  if (g_error_matches (cause, SPEC_ERROR, SPEC_ERROR_STOPPED))
    g_set_error_literal (error, SPEC_SIGNAL_ERROR, spec_get_caught_signal (), cause->message);
  else if (!summary)
    g_propagate_error (error, g_steal_pointer (&cause));
  return summary;
}

gboolean
spec_array_write (const char *input, const char *output, const SpecChoices *choices,
    SpecDefaultsFunc set_defaults, GError **error)
{
  GpuSpectrogramRequest request;
  if (!spec_array_make_request (&request, input, error) ||
      (!set_defaults && !spec_choices_check (choices, error)))
    return FALSE;
  request.output = output;
  g_autoptr (GpuSpectrogramExtractor) extractor = spec_extractor_new (choices, set_defaults);
  const GpuSpectrogramSummary *summary = spec_array_extract (extractor, &request, error);
  if (summary)
    report (output, summary);
  return summary != NULL;
}
