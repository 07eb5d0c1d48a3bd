#include "engine/clip/format.h"

#include <math.h>

#include "engine/base/error.h"
#include "engine/plan/settings.h"
#include "engine/tables/npy.h"

static const GEnumValue normalize_values[] = {
    {SPEC_NORMALIZE_NONE, "Leave the values as they are; pad with 0", "none"},
    {SPEC_NORMALIZE_WHISPER, "Pad with -10, then (max (x, clip max - 8) + 4) / 4", "whisper"},
    {SPEC_NORMALIZE_AST, "Pad with 0, then scale by AudioSet's mean and deviation", "ast"},
    {SPEC_NORMALIZE_PER_BAND, "Zero mean and unit deviation in each band; pad with 0", "per-band"},
    {SPEC_NORMALIZE_TOP_DB, "max (x, clip max - 80); pad with that floor", "top-db"},
    {SPEC_NORMALIZE_MEAN_STD, "(x - mean) / std, by those properties; pad with 0", "mean-std"},
    {0},
};

static const GEnumValue layout_values[] = {
    {SPEC_LAYOUT_FRAMES_BINS, "[channels][frames][bins]", "frames-bins"},
    {SPEC_LAYOUT_BINS_FRAMES, "[channels][bins][frames]", "bins-frames"},
    {0},
};

static GType
register_once (gsize *type, const char *name, const GEnumValue *values)
{
  if (g_once_init_enter (type))
    g_once_init_leave (type, g_enum_register_static (name, values));
  return *type;
}

GType
spec_normalize_get_type (void)
{
  static gsize type;
  return register_once (&type, "GstSpectrogramClipNormalize", normalize_values);
}

GType
spec_layout_get_type (void)
{
  static gsize type;
  return register_once (&type, "GstSpectrogramClipLayout", layout_values);
}

const char *
spec_normalize_name (SpecNormalize normalize)
{
  return normalize_values[normalize].value_nick;
}

const char *
spec_layout_name (SpecClipLayout layout)
{
  return layout_values[layout].value_nick;
}

void
spec_clip_format_clear (SpecClipFormat *format)
{
  spec_table_unref (format->mean);
  spec_table_unref (format->std);
  *format = (SpecClipFormat){0};
}

const char *
spec_normalize_find_other_log (SpecNormalize normalize, SpecLog log)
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
    if (needs[i].normalize == normalize && needs[i].log != log)
      return needs[i].name;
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

SpecTable *
spec_clip_table_from_text (const char *text)
{
  if (!text || !*text)
    return NULL;
  char *end = NULL;
  const gdouble number = g_ascii_strtod (text, &end);
  if (*end == '\0')
    return spec_table_new (1, 1, &number, NULL);

  g_autoptr (GError) error = NULL;
  SpecTable *table = spec_npy_read_table (text, &error);
  return table ? table : spec_table_new_unreadable (text, error->message);
}

char *
spec_clip_table_to_text (const SpecTable *table)
{
  if (!table || table->path || table->rows * table->columns != 1)
    return g_strdup (table ? table->path : NULL);

  /* Fifteen digits give back any number that a person has typed. */
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd (text, sizeof text, "%.15g", table->values[0]);
  if (g_ascii_strtod (text, NULL) != table->values[0])
    g_ascii_dtostr (text, sizeof text, table->values[0]);
  return g_strdup (text);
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
    return spec_refuse_settings (error, "%s is set, but normalize=%s. Set normalize=mean-std.",
        name, spec_normalize_name (format->normalize));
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
        "The clip's mfcc=%u needs from %u to %d bands, but the spectra have %u. Set mel-bands.",
        mfcc, mfcc, SPEC_MAX_MEL_BANDS, frame->bins);
  return TRUE;
}

gboolean
spec_clip_format_check (const SpecClipFormat *format, const SpecShape *frame, GError **error)
{
  if (format->frames == 0 && format->step != 0)
    return spec_refuse_settings (
        error, "step=%u needs clips of a fixed length: set frames, or step=0.", format->step);
  if (frame && frame->type == SPEC_TYPE_COMPLEX64 && format->normalize != SPEC_NORMALIZE_NONE)
    return spec_refuse_settings (error,
        "normalize=%s cannot work on output=complex: use normalize=none, or output=power.",
        spec_normalize_name (format->normalize));
  if (format->normalize == SPEC_NORMALIZE_MEAN_STD && !format->mean && !format->std)
    return spec_refuse_settings (error,
        "normalize=mean-std needs mean or std. To take them from each clip, use "
        "normalize=per-band.");
  return check_table (format, "mean", format->mean, -INFINITY, frame, error) &&
      check_table (format, "std", format->std, 0, frame, error) &&
      (!frame || format->mfcc == 0 || check_mfcc (format->mfcc, frame, error));
}
