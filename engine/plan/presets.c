/* The presets, and the effective value of each setting. */
#include "engine/plan/choices.h"

typedef struct {
  const char *settings;
  /* One of these three gives the hop: `hop` samples, window / hop_divisor, or
   * window - window / overlap_divisor. */
  gint hop;
  gint hop_divisor;
  gint overlap_divisor;
} Preset;

#define SPEECH "rate=16000 channel-mode=mix "
#define SPEECH_WINDOW SPEECH "fft-size=512 window-size=400 window-symmetric=true "
#define FILTER_BANK                                                                                \
  SPEECH_WINDOW "window-align=left remove-dc=true preemphasis=0.97 min-frequency=20 "              \
                "mel-scale=kaldi mel-normalize=false log=ln log-floor=0x1p-23 "
#define PERIODOGRAM "fft-size=256 window-align=left remove-dc=true scaling=density "

static const Preset presets[] = {
    [SPEC_PRESET_NONE] = {"", .hop_divisor = 4},
    [SPEC_PRESET_LIBROSA] = {"fft-size=2048 padding=zero mel-bands=128", .hop = 512},
    [SPEC_PRESET_TORCHAUDIO] = {"fft-size=400 padding=reflect mel-bands=128 mel-scale=htk "
                                "mel-normalize=false",
        .hop_divisor = 2},
    [SPEC_PRESET_SCIPY] = {PERIODOGRAM "window=tukey", .overlap_divisor = 8},
    [SPEC_PRESET_WELCH] = {PERIODOGRAM "average=0", .overlap_divisor = 2},
    [SPEC_PRESET_WHISPER] = {SPEECH "fft-size=400 padding=reflect drop-last-frame=true "
                                    "mel-bands=80 log=log10",
        .hop = 160},
    [SPEC_PRESET_KALDI] = {FILTER_BANK "input-gain=32768 window=povey mel-bands=23", .hop = 160},
    [SPEC_PRESET_AST] = {FILTER_BANK "mel-bands=128", .hop = 160},
    [SPEC_PRESET_NEMO] = {SPEECH_WINDOW "padding=zero drop-last-frame=true preemphasis=0.97 "
                                        "preemphasis-mode=stream mel-bands=80 log=ln "
                                        "log-floor=0x1p-24 log-floor-mode=add",
        .hop = 160},
    [SPEC_PRESET_ICEFALL] = {FILTER_BANK
        "window=povey padding=kaldi mel-bands=80 max-frequency=7600",
        .hop = 160},
    [SPEC_PRESET_VGGISH] = {SPEECH
        "fft-size=512 window-size=400 window-align=left output=magnitude "
        "mel-bands=64 mel-scale=kaldi mel-normalize=false min-frequency=125 "
        "max-frequency=7500 log=ln log-floor=0.01 log-floor-mode=add",
        .hop = 160},
    [SPEC_PRESET_PANNS] = {"rate=32000 channel-mode=mix padding=reflect mel-bands=64 "
                           "min-frequency=50 max-frequency=14000 log=db",
        .hop = 320},
    [SPEC_PRESET_HIFIGAN] =
        {"rate=22050 channel-mode=mix padding=vocoder output=magnitude "
         "power-floor=1e-9 mel-bands=80 max-frequency=8000 log=ln log-floor=1e-5",
            .hop = 256},
};

static gint
preset_hop (const Preset *preset, gint window_size)
{
  if (preset->hop)
    return preset->hop;
  if (preset->hop_divisor)
    return MAX (window_size / preset->hop_divisor, 1);
  return window_size - window_size / preset->overlap_divisor;
}

static gdouble
usual_window_parameter (SpecWindow window)
{
  if (window == SPEC_WINDOW_KAISER)
    return 8.6;
  return window == SPEC_WINDOW_TUKEY ? 0.25 : 0;
}

static gboolean
holds_pointer (const SpecSetting *setting)
{
  return setting->kind == SPEC_SETTING_TEXT || setting->kind == SPEC_SETTING_TABLE;
}

static void
apply_choices (const SpecChoices *choices, SpecAllSettings *settings)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    if (choices->chooser[i] == SPEC_CHOSEN_BY_NOBODY)
      continue;
    if (holds_pointer (setting))
      memcpy (G_STRUCT_MEMBER_P (settings, setting->offset),
          G_STRUCT_MEMBER_P (&choices->values, setting->offset), sizeof (gpointer));
    else
      spec_setting_write (setting, settings, spec_setting_read (setting, &choices->values));
  }
}

/* The user's bands or filterbank take the place of a preset's mel bands, and of their edges. */
static void
forget_mel_bands (SpecChoices *preset)
{
  static const char *const names[] = {"mel-bands", "min-frequency", "max-frequency"};
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    spec_choices_unset (preset, spec_setting_find (names[i]));
}

/* The user's own window takes the place of one that a preset or a program chose. What the user has
 * set stays, so that spec_settings_check () refuses a contradiction. */
static void
follow_window_values (const SpecChoices *choices, SpecSettings *settings)
{
  if (!spec_choices_is_set (choices, "window"))
    settings->window = SPEC_WINDOW_CUSTOM;
  if (!spec_choices_is_set (choices, "window-symmetric"))
    settings->window_symmetric = FALSE;
  if (!spec_choices_is_set (choices, "window-size") || settings->window_size == 0)
    settings->window_size =
        (gint) MIN (spec_table_count_values (settings->window_values), SPEC_MAX_FFT_SIZE);
}

void
spec_choices_resolve_all (const SpecChoices *choices, SpecAllSettings *all)
{
  SpecSettings *settings = &all->analysis;
  *all = (SpecAllSettings){0};
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    if (!holds_pointer (&spec_setting_table[i]))
      spec_setting_write (&spec_setting_table[i], all, spec_setting_table[i].fallback);

  /* The user's choices are applied twice: first to learn the preset, and then to override it. */
  apply_choices (choices, all);
  const Preset *preset = &presets[settings->preset];
  SpecChoices supplied = {0};
  if (!spec_choices_parse (&supplied, preset->settings, NULL))
    g_assert_not_reached ();
  if (settings->bands != SPEC_BANDS_NONE || settings->filterbank)
    forget_mel_bands (&supplied);
  if (settings->average_time != 0)
    spec_choices_unset (&supplied, spec_setting_find ("average"));
  apply_choices (&supplied, all);
  apply_choices (choices, all);

  /* A preset's power floor belongs to its magnitudes. */
  if (settings->output != SPEC_OUTPUT_MAGNITUDE &&
      choices->chooser[spec_setting_find ("power-floor")] == SPEC_CHOSEN_BY_NOBODY)
    settings->power_floor = 0;
  /* Levels in a unit easily lie below the floor that suits a model's features. */
  const gint floor = spec_setting_find ("log-floor");
  if (settings->scaling != SPEC_SCALING_NONE && choices->chooser[floor] == SPEC_CHOSEN_BY_NOBODY &&
      supplied.chooser[floor] == SPEC_CHOSEN_BY_NOBODY)
    settings->log_floor = 1e-30;
  /* "min" is no lower limit. So is 0, except for I/Q with an upper limit. */
  if (settings->min_frequency == -SPEC_MAX_RATE &&
      (settings->input == SPEC_INPUT_REAL || settings->max_frequency == 0))
    settings->min_frequency = 0;
  if (settings->window_values)
    follow_window_values (choices, settings);
  if (settings->window_size == 0)
    settings->window_size = settings->fft_size;
  if (settings->hop_size == 0)
    settings->hop_size = preset_hop (preset, settings->window_size);
  if (settings->window_parameter < 0)
    settings->window_parameter = usual_window_parameter (settings->window);
}

void
spec_choices_resolve (const SpecChoices *choices, SpecSettings *settings)
{
  SpecAllSettings all;
  spec_choices_resolve_all (choices, &all);
  *settings = all.analysis;
}
