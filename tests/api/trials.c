#include "tests/api/trials.h"

#include "engine/plan/half.h"

const char *
pick (GRand *random, const char *const *choices, guint count)
{
  return choices[g_rand_int_range (random, 0, (gint) count)];
}

gboolean
one_in (GRand *random, gint count)
{
  return g_rand_int_range (random, 0, count) == 0;
}

/* No log is drawn without bands, so that one tolerance serves all. */
char *
draw_settings (GRand *random)
{
  const char *parts[] = {
      PICK (random, "fft-size=64 hop-size=16", "fft-size=128 hop-size=37 window-size=90",
          "fft-size=90 hop-size=30", "fft-size=67 hop-size=21", "fft-size=74 hop-size=20",
          "fft-size=64 hop-size=100", "fft-size=256 hop-size=8",
          "fft-size=144 hop-size=50 window-size=100 window-align=left", "fft-size=32 hop-size=20",
          "fft-size=42 hop-size=25"),
      PICK (random, "padding=none", "padding=reflect", "padding=zero", "padding=kaldi",
          "padding=causal", "padding=reflect drop-last-frame=true",
          "padding=zero pad-to-multiple=700"),
      PICK (random, "", "", "", "remove-dc=true", "remove-trend=true", "preemphasis=0.9",
          "rate=11025", "rate=8000", "channel-mode=mix"),
      PICK (random, "", "", "", "average=3", "average=17", "average=0",
          "average=0 average-mode=max", "average=70 average-mode=max", "average-time=15000000",
          "average-time=90000000", "average-time=60000000 average-align=inside",
          "average-time=15010000 average-align=share hop-size=13",
          "average-time=90100000 average-align=share hop-size=20",
          "average-time=30000000 average-mode=max"),
      PICK (random, "", "output=magnitude", "mel-bands=5 log=ln", "mel-bands=5 log=ln mfcc=3",
          "mel-bands=5 log=ln output-format=float16"),
      PICK (random, "batch-frames=0", "batch-frames=0", "batch-frames=150", "batch-frames=11"),
  };
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < G_N_ELEMENTS (parts); i++)
    g_string_append_printf (text, "%s%s", *parts[i] ? " " : "", parts[i]);
  return g_string_free (text, FALSE);
}

char *
draw_pairs (GRand *random, const char *analysis)
{
  return g_strconcat (analysis,
      " output=cross channel-mode=separate average-mode=mean log=none mfcc=0 output-format=float32",
      PICK (random, "", "", " reference-channel=0"), PICK (random, "", "", " clip-frames=3"), NULL);
}

/* Normalising would magnify the rounding in bands that hardly vary, so per-band is left out. */
char *
draw_clips (GRand *random, const char *analysis)
{
  const gboolean has_log_bands = strstr (analysis, "log=ln") && !strstr (analysis, "mfcc");
  return g_strconcat (analysis,
      PICK (random, "", "", " clip-frames=7", " clip-frames=9 clip-step=2",
          " clip-frames=2 clip-step=5", " clip-frames=100"),
      PICK (random, " clip-normalize=none", " clip-normalize=whisper", " clip-normalize=ast",
          " clip-normalize=mean-std clip-mean=1"),
      PICK (random, "", " clip-layout=bins-frames"),
      has_log_bands && one_in (random, 2) ? " clip-mfcc=3" : "", NULL);
}

GpuSpectrogramAnalyzer *
make_analyzer (const char *text, const char *backend)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  g_autofree char *all = g_strdup_printf ("backend=%s%s", backend, text);
  g_auto (GStrv) words = g_strsplit_set (all, " =", -1);
  for (char **word = words; *word; word += 2)
    g_assert_true (gpu_spectrogram_settings_set (settings, word[0], word[1], NULL));
  GpuSpectrogramAnalyzer *analyzer = gpu_spectrogram_analyzer_new (settings, 16000, &error);
  g_assert_no_error (error);
  return analyzer;
}

float
read_value (const GpuSpectrogramShape *shape, const void *values, gsize i)
{
  return shape->type == GPU_SPECTROGRAM_VALUE_FLOAT16
      ? spec_half_to_float (((const SpecHalf *) values)[i])
      : ((const float *) values)[i];
}

void *
upload (const void *bytes, gsize size)
{
  void *memory = bytes && size ? spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, size, NULL) : NULL;
  g_assert_true (!memory || spec_gpu_copy (0, memory, bytes, size, NULL));
  return memory;
}

void
download (void *bytes, void *memory, gsize size)
{
  g_assert_true (!memory || spec_gpu_copy (0, bytes, memory, size, NULL));
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, memory);
}
