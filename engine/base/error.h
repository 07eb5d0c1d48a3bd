/* The error domain of everything below the elements. Messages are whole sentences for users. */
#pragma once

#include <glib.h>

#define SPEC_ERROR (spec_error_quark ())
GQuark spec_error_quark (void);

typedef enum {
  SPEC_ERROR_SETTINGS,    /* names the property, its value and what would work */
  SPEC_ERROR_UNSUPPORTED, /* this back end cannot run these settings; another may */
  SPEC_ERROR_NO_GPU,      /* no driver, card, library or kernel to run on */
  SPEC_ERROR_NO_MEMORY,   /* says how much is needed and how much is free */
  SPEC_ERROR_GPU_FAILED,  /* a CUDA or cuFFT call failed */
} SpecError;

/* Sets a SPEC_ERROR_SETTINGS and returns FALSE. Numbers get a decimal point in every locale, as
 * properties need. */
gboolean spec_refuse_settings (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);
