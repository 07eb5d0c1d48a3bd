#include "engine/clip/format.h"

#include <math.h>

#include "engine/base/error.h"
#include "engine/plan/settings.h"

void
spec_clip_format_clear (SpecClipFormat *format)
{
  spec_table_unref (format->mean);
  spec_table_unref (format->std);
  *format = (SpecClipFormat){0};
}

char *
spec_clip_format_dup_warning (const SpecClipFormat *format, SpecLog log)
{
  static const struct {
    SpecNormalize normalize;
    SpecLog log;
    const char *name;
  } needs[] = {
      {SPEC_NORMALIZE_WHISPER, SPEC_LOG_LOG10, "log10"},
      {SPEC_NORMALIZE_AST, SPEC_LOG_LN, "ln"},
      {SPEC_NORMALIZE_TOP_DB, SPEC_LOG_DB, "db"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (needs); i++)
    if (needs[i].normalize == format->normalize && needs[i].log != log)
      return spec_message ("{clip.normalize}=%s is meant for spectra made with log=%s.",
          spec_normalize_name (format->normalize), needs[i].name);
  return NULL;
}

void
spec_clip_format_copy (SpecClipFormat *to, const SpecClipFormat *from)
{
  const SpecClipFormat copy = *from;
  spec_table_ref (copy.mean);
  spec_table_ref (copy.std);
  spec_clip_format_clear (to);
  *to = copy;
}

SpecShape
spec_clip_output_shape (const SpecClipFormat *format, const SpecShape *frame)
{
  SpecShape output = *frame;
  if (format->mfcc) {
    output.bins = format->mfcc;
    output.axis = (SpecAxis){.kind = SPEC_AXIS_CEPSTRAL};
  }
  return output;
}

/* Every value must lie above `bound`. */
static gboolean
check_table (const SpecClipFormat *format, const char *name, const SpecTable *table, gdouble bound,
    const SpecShape *frame, GError **error)
{
  if (!table)
    return TRUE;
  if (format->normalize != SPEC_NORMALIZE_MEAN_STD)
    return spec_refuse_settings (error,
        "%s is set, but {clip.normalize}=%s. Set {clip.normalize}=mean-std.", name,
        spec_normalize_name (format->normalize));
  if (table->fault) {
    g_autofree char *path = g_filename_display_name (table->path);
    return spec_refuse_settings (
        error, "%s=%s is neither a number nor a usable .npy file. %s", name, path, table->fault);
  }

  const guint count = table->rows * table->columns;
  if (MIN (table->rows, table->columns) != 1)
    return spec_refuse_settings (error,
        "%s is a matrix of %u by %u. Give one number, or one for each band.", name, table->rows,
        table->columns);
  if (frame && count != 1 && count != frame->bins)
    return spec_refuse_settings (error,
        "%s has %u numbers, but the spectra have %u bands. Give one number, or one for each band.",
        name, count, frame->bins);
  for (guint i = 0; i < count; i++)
    if (!isfinite (table->values[i]) || table->values[i] <= bound)
      return spec_refuse_settings (error, "%s holds %g. Its numbers must be finite%s.", name,
          table->values[i], bound == 0 ? " and above 0" : "");
  return TRUE;
}

static gboolean
check_mfcc (guint mfcc, const SpecShape *frame, GError **error)
{
  if (frame->unit != SPEC_UNIT_LOGARITHM)
    return spec_refuse_settings (error,
        "The clip's mfcc=%u needs log bands, but log=none. Set log to db, log10 or ln.", mfcc);
  if (frame->axis.kind == SPEC_AXIS_CEPSTRAL)
    return spec_refuse_settings (error,
        "The clip's mfcc=%u follows an analysis that has mfcc set too. Set only one of them.",
        mfcc);
  if (frame->bins < mfcc || frame->bins > SPEC_MAX_MEL_BANDS)
    return spec_refuse_settings (error,
        "The clip's mfcc=%u needs from %u to %d bands, but the spectra have %u. Set {mel-bands}.",
        mfcc, mfcc, SPEC_MAX_MEL_BANDS, frame->bins);
  return TRUE;
}

gboolean
spec_clip_format_check (const SpecClipFormat *format, const SpecShape *frame, GError **error)
{
  if (format->frames == 0 && format->step != 0)
    return spec_refuse_settings (error,
        "{clip.step}=%u needs clips of a fixed length: set {clip.frames}, or {clip.step}=0.",
        format->step);
  if (frame && frame->type == SPEC_TYPE_COMPLEX64 && format->normalize != SPEC_NORMALIZE_NONE)
    return spec_refuse_settings (error,
        "{clip.normalize}=%s cannot work on output=complex or cross: use {clip.normalize}=none, or "
        "output=power.",
        spec_normalize_name (format->normalize));
  if (format->normalize == SPEC_NORMALIZE_MEAN_STD && !format->mean && !format->std)
    return spec_refuse_settings (error,
        "{clip.normalize}=mean-std needs {clip.mean} or {clip.std}. To take them from each clip, "
        "use {clip.normalize}=per-band.");
  return check_table (format, spec_spell ("clip.mean"), format->mean, -INFINITY, frame, error) &&
      check_table (format, spec_spell ("clip.std"), format->std, 0, frame, error) &&
      (!frame || format->mfcc == 0 || check_mfcc (format->mfcc, frame, error));
}
