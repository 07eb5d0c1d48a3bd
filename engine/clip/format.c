#include "engine/clip/format.h"

#include "engine/base/error.h"

static const GEnumValue normalize_values[] = {
    {SPEC_NORMALIZE_NONE, "Leave the values as they are; pad with 0", "none"},
    {SPEC_NORMALIZE_WHISPER, "Pad with -10, then (max (x, clip max - 8) + 4) / 4", "whisper"},
    {SPEC_NORMALIZE_AST, "Pad with 0, then scale by AudioSet's mean and deviation", "ast"},
    {SPEC_NORMALIZE_PER_BAND, "Zero mean and unit deviation in each band; pad with 0", "per-band"},
    {SPEC_NORMALIZE_TOP_DB, "max (x, clip max - 80); pad with that floor", "top-db"},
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
spec_layout_name (SpecLayout layout)
{
  return layout_values[layout].value_nick;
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
  return TRUE;
}
