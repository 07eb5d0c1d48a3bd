/* The analysis settings. Each is described once, in a table; the element's properties, the
 * presets and the caps fields all come from it. */
#pragma once

#include <glib-object.h>

#include "engine/plan/samples.h"

#define SPEC_MAX_FFT_SIZE 1048576
#define SPEC_MAX_MEL_BANDS 1024
#define SPEC_MAX_CHANNELS 256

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
} SpecPreset;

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
} SpecScaling;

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

/* One field a property, in the order applied. */
typedef struct {
  SpecPreset preset;
  gint rate;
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
  gdouble min_frequency;
  gdouble max_frequency;
  gint mel_bands;
  SpecMelScale mel_scale;
  gboolean mel_normalize;
  gint average;
  SpecAverageMode average_mode;
  SpecLog log;
  gdouble log_floor;
  SpecLogFloorMode log_floor_mode;
  gint mfcc;
} SpecSettings;

#define SPEC_SETTING_COUNT 30

/* What a user asked for: `values` counts only where that setting's bit of `is_set` is 1.
 * All zeros is a user who set nothing. */
typedef struct {
  SpecSettings values;
  guint64 is_set;
} SpecChoices;

const char *spec_setting_name (guint index);

/* A floating int, double, boolean or enum property that may change while playing. */
GParamSpec *spec_setting_new_param_spec (guint index);

/* `value` has the type of the setting's param spec, here and in spec_settings_get (). */
void spec_choices_set (SpecChoices *choices, guint index, const GValue *value);

/* Reads "name=value name=value", as gst-launch-1.0 spells properties, on top of `choices`. */
gboolean spec_choices_parse (SpecChoices *choices, const char *text, GError **error);

/* The shortest text that spec_choices_parse () and spec_choices_resolve () turn into `settings`. */
char *spec_settings_to_string (const SpecSettings *settings);

/* The effective values: the user's, else the preset's, else the default, with the window size,
 * the hop and the window's parameter worked out. */
void spec_choices_resolve (const SpecChoices *choices, SpecSettings *settings);

/* Initialises `value` too, if it is G_VALUE_INIT. */
void spec_settings_get (const SpecSettings *settings, guint index, GValue *value);

gboolean spec_settings_equal (const SpecSettings *a, const SpecSettings *b);

/* Refuses settings that work with no input at all. spec_plan_new () checks the rest. */
gboolean spec_settings_check (const SpecSettings *settings, GError **error);
