/* The settings of the analysis. setting-table.h describes them, and choices.h fills them in. */
#pragma once

#include <glib-object.h>

#include "engine/plan/band-scale.h"
#include "engine/plan/pairs.h"
#include "engine/plan/samples.h"
#include "engine/tables/table.h"

#define SPEC_MAX_FFT_SIZE 1048576
#define SPEC_MAX_MEL_BANDS 1024
#define SPEC_MAX_FILTERBANK_ROWS 65536
#define SPEC_MAX_CHANNELS 256
#define SPEC_MAX_PAIRS (SPEC_MAX_CHANNELS * (SPEC_MAX_CHANNELS + 1) / 2)

/* A sensitivity beyond this would take float32 spectra out of their range. */
#define SPEC_MAX_SENSITIVITY_DB 300

/* The field of the caps and the JSON that holds window-values, as little-endian doubles. */
#define SPEC_WINDOW_VALUES_FIELD "window-values-base64"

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
  SPEC_WINDOW_CUSTOM,
} SpecWindow;

typedef enum {
  SPEC_OUTPUT_POWER,
  SPEC_OUTPUT_MAGNITUDE,
  SPEC_OUTPUT_COMPLEX,
  SPEC_OUTPUT_CROSS,
  SPEC_OUTPUT_COHERENCE,
} SpecOutput;

typedef enum {
  SPEC_SCALING_NONE,
  SPEC_SCALING_DENSITY,
  SPEC_SCALING_SPECTRUM,
  SPEC_SCALING_FULL_SCALE,
  SPEC_SCALING_BAND,
} SpecScaling;

typedef enum {
  SPEC_POWER_FLOOR_ADD,
  SPEC_POWER_FLOOR_CLAMP
} SpecPowerFloorMode;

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
  SPEC_AVERAGE_BY_CENTER,
  SPEC_AVERAGE_INSIDE,
  SPEC_AVERAGE_BY_SHARE
} SpecAverageAlign;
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
  gdouble rate;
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
  gboolean remove_trend;
  gdouble preemphasis;
  SpecPreemphasisMode preemphasis_mode;
  SpecWindow window;
  gdouble window_parameter;
  gboolean window_symmetric;
  SpecTable *window_values; /* one row or one column; set if and only if the window is custom */
  SpecOutput output;
  gint reference_channel; /* -1 for all pairs */
  SpecScaling scaling;
  gdouble power_floor;
  SpecPowerFloorMode power_floor_mode;
  SpecWeighting weighting;
  SpecTable *calibration;     /* rows of Hz and dB, in rising order of frequency */
  const char *unit_reference; /* interned, as every setting's text is; NULL or empty for none */
  gdouble min_frequency;
  gdouble max_frequency;
  gint mel_bands;
  SpecMelScale mel_scale;
  gboolean mel_normalize;
  SpecBands bands;
  SpecTable *filterbank; /* [bands][bins] */
  gint average;
  guint64 average_time;
  SpecAverageAlign average_align;
  SpecAverageMode average_mode;
  SpecLog log;
  gdouble log_floor;
  SpecLogFloorMode log_floor_mode;
  gint mfcc;
  SpecOutputFormat output_format;
} SpecSettings;

#define SPEC_N_ANALYSIS_SETTINGS 46

/* An index is a place in the table of all settings, where these come first. */
const char *spec_setting_name (guint index);
gboolean spec_setting_is_table (guint index);

/* Returns the index of the setting with this name, or -1 if there is none. */
gint spec_setting_find (const char *name);

/* Releases what `to` held, and makes it a copy that owns its tables. Start `to` from all zeros. */
void spec_settings_copy (SpecSettings *to, const SpecSettings *from);

/* Releases the tables of a copy and leaves all zeros. */
void spec_settings_clear (SpecSettings *settings);

/* Returns a borrowed table, or NULL if this setting holds none. */
SpecTable *spec_settings_get_table (const SpecSettings *settings, guint index);

gboolean spec_settings_equal (const SpecSettings *a, const SpecSettings *b);

/* The bins of the whole spectrum, before the frequency range crops it. */
static inline guint
spec_settings_count_bins (const SpecSettings *settings)
{
  return settings->input == SPEC_INPUT_IQ ? settings->fft_size : settings->fft_size / 2 + 1;
}

/* Whether pairs of channels take the place of channels. */
static inline gboolean
spec_output_has_pairs (SpecOutput output)
{
  return output == SPEC_OUTPUT_CROSS || output == SPEC_OUTPUT_COHERENCE;
}

static inline gboolean
spec_output_is_complex (SpecOutput output)
{
  return output == SPEC_OUTPUT_COMPLEX || output == SPEC_OUTPUT_CROSS;
}

/* For such an output. `reference` is the setting reference-channel. */
static inline guint
spec_count_pairs (SpecOutput output, gint reference, guint channels)
{
  if (reference >= 0)
    return channels;
  return channels * (output == SPEC_OUTPUT_COHERENCE ? channels - 1 : channels + 1) / 2;
}

/* The pairs go row by row through the upper half of their matrix. Coherence has no diagonal. */
static inline SpecPair
spec_find_pair (SpecOutput output, gint reference, guint channels, guint index)
{
  if (reference >= 0)
    return (SpecPair){reference, index};
  guint first = 0;
  for (guint length = channels - (output == SPEC_OUTPUT_COHERENCE); index >= length; length--) {
    index -= length;
    first++;
  }
  return (SpecPair){first, first + index + (output == SPEC_OUTPUT_COHERENCE)};
}

/* The channels that give so many pairs, or 0 if none do. */
static inline guint
spec_count_paired_channels (SpecOutput output, gint reference, guint pairs)
{
  for (guint channels = MAX (reference, 0) + 1; channels <= SPEC_MAX_CHANNELS; channels++)
    if (spec_count_pairs (output, reference, channels) == pairs)
      return channels;
  return 0;
}

/* The rows of an output frame, for so many input channels. I and Q count as one. */
static inline guint
spec_settings_count_rows (const SpecSettings *settings, guint channels)
{
  if (spec_output_has_pairs (settings->output))
    return spec_count_pairs (settings->output, settings->reference_channel, channels);
  return settings->channel_mode == SPEC_CHANNELS_MIX ? 1 : channels;
}

/* The fewest input channels that these settings can work with. I and Q count as two. */
static inline guint
spec_settings_count_least_channels (const SpecSettings *settings)
{
  const gint signals =
      MAX (settings->reference_channel + 1, settings->output == SPEC_OUTPUT_COHERENCE ? 2 : 1);
  return signals * (settings->input == SPEC_INPUT_IQ ? 2 : 1);
}

/* Whether average-align=share can work. A frame's window must reach past the hop that it stands
 * for, so that a stream knows that its audio goes on beyond a boundary within that hop. */
static inline gboolean
spec_settings_can_share_frames (const SpecSettings *settings)
{
  return settings->average_mode == SPEC_AVERAGE_MEAN &&
      settings->hop_size <= settings->window_size - 2;
}

/* The window's equivalent noise bandwidth, as a fraction of the rate. */
gdouble spec_window_measure_bandwidth (const SpecSettings *settings);

/* Refuses settings that cannot work with any input. spec_plan_new () checks the rest. */
gboolean spec_settings_check (const SpecSettings *settings, GError **error);

/* Refuses to combine `subject` with any of the settings `others`, which end with NULL, and are off
 * when they have their defaults. One message names them all, because a preset brings several. */
gboolean spec_settings_check_none_of (const SpecSettings *settings, const char *subject,
    const char *const *others, const char *other_remedy, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecSettings, spec_settings_clear)
