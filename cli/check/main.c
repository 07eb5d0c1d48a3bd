/* gpuspectrogram check: the first thing to run when something is wrong. */
#include <stdio.h>

#include "cli/check/report.h"
#include "cli/options.h"

static gboolean as_json;
static gboolean require_gpu;
static gint device = SPEC_EVERY_DEVICE;

static gboolean
parse_device (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_int (option, text, SPEC_EVERY_DEVICE, G_MAXINT, &device, error);
}

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
    {"require-gpu", 0, 0, G_OPTION_ARG_NONE, &require_gpu, "Fail unless a GPU back end passes",
        NULL},
    {"device", 0, 0, G_OPTION_ARG_CALLBACK, parse_device, "Check only this GPU (default: all)",
        "N"},
    {0},
};

static int
run (char **arguments, GError **error)
{
  if (arguments[0]) {
    spec_refuse_usage (error, "It takes only options; see --help.");
    return SPEC_EXIT_USAGE;
  }
  g_autoptr (json_object) report = spec_report_new (device, require_gpu);
  g_autofree char *text =
      as_json ? g_strdup (spec_json_to_lines (report)) : spec_report_to_text (report);
  puts (g_strchomp (text));
  return json_object_get_boolean (json_object_object_get (report, "ok")) ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
}

const SpecSubcommand spec_check_subcommand = {
    .name = "check",
    .usage = "",
    .summary = "Shows the elements, processors and kernels here, and tests each back end",
    .details = "Exits with 0 if every available back end passes, else with 1.\n\n"
               "Example:\n"
               "  gpuspectrogram check --require-gpu",
    .options = {options},
    .gstreamer = SPEC_INSPECTS_PLUGINS,
    .run = run,
};
