/* gpuspectrogram-check: the first thing to run when something is wrong. */
#include <gst/gst.h>
#include <locale.h>
#include <stdio.h>

#include "gst/elements/json-text.h"
#include "gst/tools/check/report.h"

#define EXIT_USAGE 2

int
main (int argc, char **argv)
{
  gboolean as_json = FALSE;
  gboolean require_gpu = FALSE;
  gint device = SPEC_EVERY_DEVICE;
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
      {"require-gpu", 0, 0, G_OPTION_ARG_NONE, &require_gpu, "Fail unless a GPU back end passes",
          NULL},
      {"device", 0, 0, G_OPTION_ARG_INT, &device, "Check only this GPU (default: all)", "N"},
      {0},
  };
  setlocale (LC_CTYPE, "");
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_option_context_add_main_entries (context, entries, NULL);
  g_option_context_set_summary (context,
      "Shows the versions, elements, processors and kernels that gpuspectrogram has here, and\n"
      "tests each back end. Exits with 0 if every available one passes, else with 1.");

  g_autoptr (GError) error = NULL;
  if (!g_option_context_parse (context, &argc, &argv, &error) || argc > 1 ||
      device < SPEC_EVERY_DEVICE) {
    g_printerr ("gpuspectrogram-check: %s; see --help.\n",
        error          ? error->message
            : argc > 1 ? "It takes only options"
                       : "--device counts from 0");
    return EXIT_USAGE;
  }

  gst_init (NULL, NULL);
  g_autoptr (JsonObject) report = spec_report_new (device, require_gpu);
  g_autofree char *text = as_json ? spec_json_to_text (report, TRUE) : spec_report_to_text (report);
  puts (g_strchomp (text));
  return json_object_get_boolean_member (report, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
}
