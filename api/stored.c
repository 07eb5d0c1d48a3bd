/* The C API's face of io/stored. */
#include "io/stored/stored.h"
#include "api/analyzer.h"
#include "io/broadband.h"

struct GpuSpectrogramResult {
  SpecStored *stored;
};

static gboolean
fail (GError *cause, GError **error)
{
  cause->domain = GPU_SPECTROGRAM_ERROR;
  cause->code = cause->code == SPEC_READER_ERROR_NOT_FOUND ? GPU_SPECTROGRAM_ERROR_NOT_FOUND
      : cause->code == SPEC_READER_ERROR_SYSTEM            ? GPU_SPECTROGRAM_ERROR_FILE
                                                           : GPU_SPECTROGRAM_ERROR_NOT_RESULT;
  g_propagate_error (error, cause);
  return FALSE;
}

GpuSpectrogramResult *
gpu_spectrogram_result_open (const char *location, GError **error)
{
  g_return_val_if_fail (location, NULL);
  GError *cause = NULL;
  const GpuSpectrogramResult result = {spec_stored_open (location, &cause)};
  return result.stored || fail (cause, error) ? g_memdup2 (&result, sizeof result) : NULL;
}

void
gpu_spectrogram_result_free (GpuSpectrogramResult *result)
{
  if (result)
    spec_stored_free (result->stored);
  g_free (result);
}

void
gpu_spectrogram_result_get_shape (const GpuSpectrogramResult *result, GpuSpectrogramShape *shape)
{
  g_return_if_fail (result && shape);
  const SpecStoredInfo *info = spec_stored_get_info (result->stored);
  const SpecClipFormat *clip = &info->format.clip;
  const gint64 rows = (gint64) info->rows;
  *shape = clip->frames ? spec_describe_rows (clip, &info->format.frame, rows, clip->frames)
                        : spec_describe_rows (NULL, &info->format.frame, 1, rows);
}

char *
gpu_spectrogram_result_describe (GpuSpectrogramResult *result, GError **error)
{
  g_return_val_if_fail (result, NULL);
  GError *cause = NULL;
  char *text = spec_stored_describe (result->stored, &cause);
  return text || fail (cause, error) ? text : NULL;
}

gboolean
gpu_spectrogram_result_read (
    GpuSpectrogramResult *result, gint64 first, gint64 count, void *values, GError **error)
{
  g_return_val_if_fail (result, FALSE);
  const gint64 rows = (gint64) spec_stored_get_info (result->stored)->rows;
  if (first < 0 || count < 0 || count > rows - first)
    return spec_refuse_settings (error,
        "The result has %" G_GINT64_FORMAT " rows, so not %" G_GINT64_FORMAT
        " from row %" G_GINT64_FORMAT " on.",
        rows, count, first);
  GError *cause = NULL;
  return spec_stored_read (result->stored, first, count, values, &cause) || fail (cause, error);
}

const char *
gpu_spectrogram_measure_broadband (
    const char *description, const void *spectra, gsize count, float *levels)
{
  g_return_val_if_fail (description && (count == 0 || (spectra && levels)), NULL);
  g_autoptr (SpecBroadband) broadband = spec_broadband_new (description);
  if (!broadband)
    return NULL;
  spec_broadband_measure (broadband, spectra, count, levels);
  return spec_broadband_get_unit (broadband);
}
