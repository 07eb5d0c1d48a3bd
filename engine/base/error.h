/* Messages for users, and the error domain of everything below the elements. A message is whole
 * sentences, and it spells settings as the interface that the user works with does. */
#pragma once

#include <glib.h>

/* The engine's notes on what it decides, for whoever is debugging. */
#define SPEC_LOG_DOMAIN "gpuspectrogram"
#define spec_log(...) g_log (SPEC_LOG_DOMAIN, G_LOG_LEVEL_DEBUG, __VA_ARGS__)

#define SPEC_ERROR (spec_error_quark ())
GQuark spec_error_quark (void);

typedef enum {
  SPEC_ERROR_SETTINGS,    /* names the property, its value and what would work */
  SPEC_ERROR_UNSUPPORTED, /* this back end cannot run these settings; another may */
  SPEC_ERROR_NO_GPU,      /* no driver, card, library or kernel to run on */
  SPEC_ERROR_NO_MEMORY,   /* says how much is needed and how much is free */
  SPEC_ERROR_GPU_FAILED,  /* a CUDA or cuFFT call failed */
  SPEC_ERROR_STOPPED = 7, /* by a workload's goes_on (); the C API has the numbers between */
} SpecError;

typedef enum {
  SPEC_SPELLING_C,        /* fft-size  clip-step  sample-rate */
  SPEC_SPELLING_KEYWORD,  /* fft_size  clip_step  sample_rate */
  SPEC_SPELLING_PROPERTY, /* fft-size  step       sample-rate */
  SPEC_SPELLING_COMMAND,  /* fft-size  clip.step  --sample-rate */
} SpecSpelling;

/* The C library, the Python package, the plugin and the command each hold a copy of this code, so
 * each sets its own spelling, once. Until then it is that of C. */
void spec_set_spelling (SpecSpelling spelling);

/* These respell a setting's name, which is given as the command spells it. The text is static. */
const char *spec_spell (const char *name);
const char *spec_spell_as (const char *name, SpecSpelling spelling);

/* As g_strdup_printf (), but a name in braces in `format`, such as {fft-size}, {clip.step} or
 * {--sample-rate}, is respelled. The arguments are not, so a user's own text stays as it is.
 * Numbers get a decimal point in every locale, as settings need. */
char *spec_message (const char *format, ...) G_GNUC_PRINTF (1, 2);
char *spec_message_valist (const char *format, va_list arguments) G_GNUC_PRINTF (1, 0);

/* These set an error with such a message, and return FALSE. */
gboolean spec_fail (GError **error, SpecError code, const char *format, ...) G_GNUC_PRINTF (3, 4);
#define spec_stop(error)                                                                           \
  spec_fail (error, SPEC_ERROR_STOPPED, "The analysis was stopped before the input's end.")
#define spec_refuse_settings(error, ...) spec_fail (error, SPEC_ERROR_SETTINGS, __VA_ARGS__)
