/* The analysis settings. Each is described once, in a table; the element's properties, the
 * presets and the caps fields all come from it. */
#pragma once

#include <glib-object.h>

#include "engine/plan/band-scale.h"
#include "engine/plan/samples.h"
#include "engine/tables/table.h"

#define SPEC_MAX_FFT_SIZE 1048576
#define SPEC_MAX_MEL_BANDS 1024
#define SPEC_MAX_FILTERBANK_ROWS 65536
#define SPEC_MAX_CHANNELS 256
#define SPEC_DEFAULT_LOG_FLOOR 1e-10

typedef enum {
  SPEC_PRESET_NONE,
  SPEC_PRESET_LIBROSA,
  SPEC_PRESET_TORCHAUDIO,
  SPEC_PRESET_SCIPY,
  SPEC_PRESET_WELCH,
  SPEC_PRESET_WHISPER,
  SPEC_PRESET_KALDI,
  SPEC_PRESET_AST,
  SPEC_PRESET_NEMO,
  SPEC_PRESET_ICEFALL,
  SPEC_PRESET_VGGISH,
  SPEC_PRESET_PANNS,
  SPEC_PRESET_HIFIGAN,
} SpecPreset;

typedef enum {
  SPEC_RESAMPLER_HQ,
  SPEC_RESAMPLER_FFMPEG,
  SPEC_RESAMPLER_TORCHAUDIO,
  SPEC_RESAMPLER_NONE,
} SpecResampler;

typedef enum {
  SPEC_INPUT_REAL,
  SPEC_INPUT_IQ
} SpecInputKind;

typedef enum {
  SPEC_CHANNELS_SEPARATE,
  SPEC_CHANNELS_MIX
} SpecChannelMode;
typedef enum {
  SPEC_ALIGN_CENTER,
  SPEC_ALIGN_LEFT
} SpecWindowAlign;
typedef enum {
  SPEC_PREEMPHASIS_FRAME,
  SPEC_PREEMPHASIS_STREAM
} SpecPreemphasisMode;

typedef enum {
  SPEC_WINDOW_HANN,
  SPEC_WINDOW_HAMMING,
  SPEC_WINDOW_BLACKMAN,
  SPEC_WINDOW_BLACKMAN_HARRIS,
  SPEC_WINDOW_FLAT_TOP,
  SPEC_WINDOW_KAISER,
  SPEC_WINDOW_TUKEY,
  SPEC_WINDOW_RECTANGULAR,
  SPEC_WINDOW_POVEY,
} SpecWindow;

typedef enum {
  SPEC_OUTPUT_POWER,
  SPEC_OUTPUT_MAGNITUDE,
  SPEC_OUTPUT_COMPLEX
} SpecOutput;

typedef enum {
  SPEC_SCALING_NONE,
  SPEC_SCALING_DENSITY,
  SPEC_SCALING_SPECTRUM,
  SPEC_SCALING_FULL_SCALE,
  SPEC_SCALING_BAND,
} SpecScaling;

typedef enum {
  SPEC_WEIGHTING_NONE,
  SPEC_WEIGHTING_A,
  SPEC_WEIGHTING_C
} SpecWeighting;

typedef enum {
  SPEC_MEL_SLANEY,
  SPEC_MEL_HTK,
  SPEC_MEL_KALDI
} SpecMelScale;
typedef enum {
  SPEC_AVERAGE_MEAN,
  SPEC_AVERAGE_MAX
} SpecAverageMode;
typedef enum {
  SPEC_LOG_NONE,
  SPEC_LOG_DB,
  SPEC_LOG_LOG10,
  SPEC_LOG_LN
} SpecLog;
typedef enum {
  SPEC_FLOOR_CLAMP,
  SPEC_FLOOR_ADD
} SpecLogFloorMode;
typedef enum {
  SPEC_OUTPUT_FLOAT32,
  SPEC_OUTPUT_FLOAT16
} SpecOutputFormat;

/* There is one field for each property, in the order in which the analysis applies them. Settings
 * from spec_choices_resolve () borrow their tables, and those from spec_settings_copy () own them.
 */
typedef struct {
  SpecPreset preset;
  gint rate;
  SpecResampler resampler;
  SpecInputKind input;
  gdouble center_frequency;
  gdouble input_gain;
  SpecChannelMode channel_mode;
  gint fft_size;
  gint window_size;
  gint hop_size;
  SpecWindowAlign window_align;
  SpecPadding padding;
  gint pad_to_multiple;
  gboolean drop_last_frame;
  gboolean remove_dc;
  gdouble preemphasis;
  SpecPreemphasisMode preemphasis_mode;
  SpecWindow window;
  gdouble window_parameter;
  gboolean window_symmetric;
  SpecOutput output;
  SpecScaling scaling;
  SpecWeighting weighting;
  SpecTable *calibration; /* rows of Hz and dB, in rising order of frequency */
  gdouble min_frequency;
  gdouble max_frequency;
  gint mel_bands;
  SpecMelScale mel_scale;
  gboolean mel_normalize;
  SpecBands bands;
  SpecTable *filterbank; /* [bands][bins] */
  gint average;
  guint64 average_time;
  SpecAverageMode average_mode;
  SpecLog log;
  gdouble log_floor;
  SpecLogFloorMode log_floor_mode;
  gint mfcc;
  SpecOutputFormat output_format;
} SpecSettings;

#define SPEC_SETTING_COUNT 39

/* What a user asked for. A field of `values` counts only if its setting's bit in `is_set` is 1.
 * Start from all zeros, which means that nothing is set. Choices own their tables, so use
 * spec_choices_copy () instead of an assignment. */
typedef struct {
  SpecSettings values;
  guint64 is_set;
} SpecChoices;

G_STATIC_ASSERT (SPEC_SETTING_COUNT <= 64); /* one bit of `is_set` for each */

const char *spec_setting_name (guint index);

/* Returns the index of the setting with this property name, or -1 if there is none. */
gint spec_setting_find (const char *name);

gboolean spec_setting_is_table (guint index);

/* Returns a floating param spec for a property that may change while playing. The property of a
 * table is a string, which names a file. */
GParamSpec *spec_setting_new_param_spec (guint index);

/* `value` has the type of the setting's param spec. The file of a table is read at once, and if
 * that fails, spec_settings_check () says why. NULL or an empty name means no table. */
void spec_choices_set (SpecChoices *choices, guint index, const GValue *value);

/* Gives a table setting an array. Takes a reference of its own to `table`, which may be NULL. */
void spec_choices_set_table (SpecChoices *choices, guint index, SpecTable *table);

/* Sets one setting from text, as gst-launch-1.0 spells it. A file's name may hold any character. */
gboolean spec_choices_set_text (
    SpecChoices *choices, const char *name, const char *text, GError **error);

/* Sets each setting in "name=value name=value". After an error, `choices` is unchanged. */
gboolean spec_choices_parse (SpecChoices *choices, const char *text, GError **error);

/* Forgets the user's value, so that the preset's or the default applies again. */
void spec_choices_unset (SpecChoices *choices, guint index);

/* Releases what `to` held, and makes it a copy of `from`. */
void spec_choices_copy (SpecChoices *to, const SpecChoices *from);

/* Releases the tables and leaves all zeros. */
void spec_choices_clear (SpecChoices *choices);

/* Gives each setting the user's value, else the preset's, else the default, and works out the
 * window size, the hop and the window's parameter. `settings` borrows the tables of `choices`: do
 * not clear it, and copy it if it must outlive them. */
void spec_choices_resolve (const SpecChoices *choices, SpecSettings *settings);

/* Releases what `to` held, and makes it a copy that owns its tables. Start `to` from all zeros. */
void spec_settings_copy (SpecSettings *to, const SpecSettings *from);

/* Releases the tables of a copy and leaves all zeros. */
void spec_settings_clear (SpecSettings *settings);

/* Initialises `value` too, if it is G_VALUE_INIT. For a table, the value is its file's name, or
 * NULL if it has none. */
void spec_settings_get (const SpecSettings *settings, guint index, GValue *value);

/* Returns a borrowed table, or NULL if this setting holds none. */
SpecTable *spec_settings_get_table (const SpecSettings *settings, guint index);

gboolean spec_settings_equal (const SpecSettings *a, const SpecSettings *b);

/* The bins of the whole spectrum, before the frequency range crops it. */
static inline guint
spec_settings_count_bins (const SpecSettings *settings)
{
  return settings->input == SPEC_INPUT_IQ ? settings->fft_size : settings->fft_size / 2 + 1;
}

/* Refuses settings that cannot work with any input. spec_plan_new () checks the rest. */
gboolean spec_settings_check (const SpecSettings *settings, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecChoices, spec_choices_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecSettings, spec_settings_clear)
