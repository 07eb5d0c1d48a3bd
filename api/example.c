/* Finds the frequency of a tone that lies in memory.
 *
 *   cc example.c $(pkg-config --cflags --libs gpuspectrogram-analyzer) -lm */
#include <gpuspectrogram-analyzer.h>
#include <math.h>

#define RATE 16000
#define TONE 1000

static int
fail (const GError *error)
{
  g_printerr ("%s\n", error->message);
  return 1;
}

int
main (void)
{
  static float samples[RATE];
  for (int i = 0; i < RATE; i++)
    samples[i] = (float) sin (2 * G_PI * TONE * i / RATE);

  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  if (!gpu_spectrogram_settings_set (settings, "preset", "welch", &error))
    return fail (error);
  g_autoptr (GpuSpectrogramAnalyzer) analyzer =
      gpu_spectrogram_analyzer_new (settings, RATE, &error);
  if (!analyzer)
    return fail (error);

  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, 1, RATE, &shape);
  g_autofree float *spectrum = g_malloc (shape.bytes);
  const GpuSpectrogramLayout layout = {.type = GPU_SPECTROGRAM_SAMPLE_FLOAT32, .channels = 1};
  const GpuSpectrogramSignal signal = {.samples = samples, .length = RATE, .output = spectrum};
  if (!gpu_spectrogram_analyzer_run (analyzer, &layout, &signal, 1, &error))
    return fail (error);

  guint peak = 0;
  for (guint bin = 0; bin < shape.bins; bin++)
    peak = spectrum[bin] > spectrum[peak] ? bin : peak;
  const double frequency = gpu_spectrogram_analyzer_get_frequency (analyzer, peak);
  g_print ("gpuspectrogram %s finds %g Hz\n", gpu_spectrogram_get_version (), frequency);
  return frequency == TONE ? 0 : 1;
}
