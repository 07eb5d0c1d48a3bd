/* An application of the C API, for the test that holds the interfaces to each other:
 *
 *   extract INPUT OUTPUT START_NS END_NS [NAME=VALUE...]
 *
 * It writes OUTPUT, and also prints the rows that it is lent. Warnings go to standard error. */
#include <gpuspectrogram-analyzer.h>
#include <stdio.h>

static gboolean
print_rows (void *data, const GpuSpectrogramShape *shape, const void *values)
{
  return fwrite (values, 1, shape->bytes, stdout) == shape->bytes;
}

static void
print_warning (void *data, GpuSpectrogramWarning kind, const char *text)
{
  fprintf (stderr, "WARNING: %s\n", text);
}

static gboolean
extract (char **arguments, GError **error)
{
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  for (char **setting = arguments + 4; *setting; setting++) {
    g_auto (GStrv) parts = g_strsplit (*setting, "=", 2);
    if (!gpu_spectrogram_settings_set (settings, parts[0], parts[1], error))
      return FALSE;
  }
  const GpuSpectrogramRequest request = {.location = arguments[0],
      .output = arguments[1],
      .start = g_ascii_strtoll (arguments[2], NULL, 10),
      .end = g_ascii_strtoll (arguments[3], NULL, 10),
      .take_rows = print_rows,
      .warn = print_warning};
  g_autoptr (GpuSpectrogramExtractor) extractor = gpu_spectrogram_extractor_new (settings, error);
  return extractor && gpu_spectrogram_extractor_run (extractor, &request, error);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  if (argc > 4 && extract (argv + 1, &error))
    return 0;
  fprintf (stderr, "%s\n", error ? error->message : "Arguments are missing.");
  return 1;
}
