#include "gst/lib/internal.h"
#include "gst/view/private.h"

#define DEFAULT_DURATION (10 * GST_SECOND)
#define MIN_DURATION (10 * GST_MSECOND)
#define MAX_DURATION (GST_SECOND * 86400 * 366)
/* In dB. Every float lies within this many dB of 1. */
#define MAX_LEVEL 1000.0
#define DEFAULT_PERCENTILES "5,50,95"
#define MAX_FONT_SIZE 500

enum {
  PROP_MODE = 1,
  PROP_COLORMAP,
  PROP_THEME,
  PROP_FREQUENCY_SCALE,
  PROP_MIN_LEVEL,
  PROP_MAX_LEVEL,
  PROP_DURATION,
  PROP_TITLE,
  PROP_AXES,
  PROP_POOLING,
  PROP_PERCENTILES,
  PROP_UNIT,
  PROP_FONT_SIZE,
  PROP_DATES,
  PROP_GEOMETRY,
};

static const GEnumValue modes[] = {
    {SPEC_VIEW_WATERFALL, "Scrolling video", "waterfall"},
    {SPEC_VIEW_OVERVIEW, "One picture of the whole stream, at its end", "overview"},
    {SPEC_VIEW_SPECTRUM, "Level against frequency: mean, maximum and percentiles", "spectrum"},
    {0},
};

static const GEnumValue poolings[] = {
    {SPEC_POOLING_MAX, "The loudest, so that short sounds stay visible", "max"},
    {SPEC_POOLING_MEAN, "The mean power, so that noise reads the same at any zoom", "mean"},
    {0},
};

static const GEnumValue colormaps[] = {
    {SPEC_COLORMAP_MAGMA, "Black, purple, pink, cream", "magma"},
    {SPEC_COLORMAP_INFERNO, "Black, purple, orange, yellow", "inferno"},
    {SPEC_COLORMAP_VIRIDIS, "Purple, teal, green, yellow", "viridis"},
    {SPEC_COLORMAP_PLASMA, "Blue, pink, yellow", "plasma"},
    {SPEC_COLORMAP_GRAY, "Black to white", "gray"},
    {SPEC_COLORMAP_GRAY_INVERTED, "White to black, for print", "gray-inverted"},
    {SPEC_COLORMAP_GRAY, "The same as gray", "grey"},
    {SPEC_COLORMAP_GRAY_INVERTED, "The same as gray-inverted", "grey-inverted"},
    {0},
};

static const GEnumValue themes[] = {
    {SPEC_THEME_DARK, "Light text on a dark background", "dark"},
    {SPEC_THEME_LIGHT, "Dark text on white", "light"},
    {0},
};

static const GEnumValue scales[] = {
    {SPEC_SCALE_AUTO, "Mel for mel bands, log for other bands, else linear", "auto"},
    {SPEC_SCALE_LINEAR, "Equal steps in Hz", "linear"},
    {SPEC_SCALE_LOG, "Equal steps in octaves", "log"},
    {SPEC_SCALE_MEL, "Equal steps on the input's mel scale", "mel"},
    {0},
};

/* Where the element keeps each property. */
#define FIELD(name) G_STRUCT_OFFSET (GstSpectrogramView, name)
static const glong offsets[] = {
    [PROP_MODE] = FIELD (mode),
    [PROP_COLORMAP] = FIELD (style.colormap),
    [PROP_THEME] = FIELD (style.theme),
    [PROP_FREQUENCY_SCALE] = FIELD (style.scale),
    [PROP_MIN_LEVEL] = FIELD (style.min_level),
    [PROP_MAX_LEVEL] = FIELD (style.max_level),
    [PROP_DURATION] = FIELD (style.duration),
    [PROP_TITLE] = FIELD (style.title),
    [PROP_AXES] = FIELD (style.axes),
    [PROP_POOLING] = FIELD (style.pooling),
    [PROP_PERCENTILES] = FIELD (style.percentiles),
    [PROP_UNIT] = FIELD (style.unit),
    [PROP_FONT_SIZE] = FIELD (style.font_size),
    [PROP_DATES] = FIELD (style.dates),
    [PROP_GEOMETRY] = FIELD (geometry),
};

/* Takes any bytes, such as a file name, and cuts them between two characters. What an SVG file may
 * not hold, and what would break the line, becomes a space. */
static void
set_text (char text[SPEC_TEXT_BYTES], const GValue *value)
{
  const char *given = g_value_get_string (value);
  g_autofree char *valid = g_utf8_make_valid (given ? given : "", -1);
  gsize used = 0;
  for (const char *next = valid; *next; next = g_utf8_next_char (next)) {
    gunichar character = g_utf8_get_char (next);
    if (g_unichar_iscntrl (character) || character == 0xfffe || character == 0xffff)
      character = ' ';
    if (used + g_unichar_to_utf8 (character, NULL) >= SPEC_TEXT_BYTES)
      break;
    used += g_unichar_to_utf8 (character, text + used);
  }
  text[used] = '\0';
}

/* An infinite value of either sign means that the level is chosen from the data. */
static gdouble
read_level (const GValue *value, gdouble automatic)
{
  const gdouble level = g_value_get_double (value);
  return isfinite (level) ? CLAMP (level, -MAX_LEVEL, MAX_LEVEL) : automatic;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (object);
  gpointer field = G_STRUCT_MEMBER_P (self, offsets[id]);
  GST_OBJECT_LOCK (self);
  if (G_VALUE_HOLDS_STRING (value))
    set_text (field, value);
  else if (G_VALUE_HOLDS_DOUBLE (value))
    *(gdouble *) field = read_level (value, id == PROP_MIN_LEVEL ? -INFINITY : INFINITY);
  else
    spec_field_from_value (field, value);
  self->style_changed = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static GstStructure *
describe_geometry (const SpecGeometry *geometry)
{
  const SpecSceneLayout *layout = &geometry->layout;
  if (layout->width == 0)
    return NULL;
  /* clang-format off */
  GstStructure *fields = gst_structure_new ("geometry",
      "x", G_TYPE_INT, layout->plot_x,
      "y", G_TYPE_INT, layout->plot_y,
      "width", G_TYPE_INT, layout->plot_width,
      "panel-height", G_TYPE_INT, layout->panel_height,
      "panel-pitch", G_TYPE_INT, layout->panel_pitch,
      "start-time", G_TYPE_DOUBLE, geometry->span.from,
      "end-time", G_TYPE_DOUBLE, geometry->span.to,
      "frequency-scale", G_TYPE_STRING, scales[geometry->axis.scale].value_nick,
      "min-frequency", G_TYPE_DOUBLE, geometry->axis.low,
      "max-frequency", G_TYPE_DOUBLE, geometry->axis.high,
      "min-level", G_TYPE_DOUBLE, geometry->range.low,
      "max-level", G_TYPE_DOUBLE, geometry->range.high,
      "unit", G_TYPE_STRING, geometry->unit,
      NULL);
  /* clang-format on */
  const gdouble start = geometry->span.from * GST_SECOND;
  if (geometry->utc_origin != SPEC_VIEW_NO_UTC && fabs (start) < (gdouble) SPEC_VIEW_MAX_TIME) {
    const guint64 utc = (guint64) geometry->utc_origin + llround (start);
    gst_structure_set (fields, "start-utc", G_TYPE_UINT64, utc, NULL);
  }
  return fields;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (object);
  gconstpointer field = G_STRUCT_MEMBER_P (self, offsets[id]);
  GST_OBJECT_LOCK (self);
  if (id == PROP_GEOMETRY)
    g_value_take_boxed (value, describe_geometry (field));
  else if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, field);
  else
    spec_field_to_value (field, value);
  GST_OBJECT_UNLOCK (self);
}

void
spec_view_publish_geometry (GstSpectrogramView *self, SpecSpan span, SpecRange range)
{
  const SpecScene *scene = &self->scene;
  GST_OBJECT_LOCK (self);
  self->geometry = (SpecGeometry){scene->layout, scene->axis, span, self->utc_origin, range, ""};
  g_strlcpy (self->geometry.unit, scene->style.unit, sizeof self->geometry.unit);
  GST_OBJECT_UNLOCK (self);
}

static GType
register_enum (const char *name, const GEnumValue *values)
{
  const GType type = g_enum_register_static (name, values);
  gst_type_mark_as_plugin_api (type, 0);
  return type;
}

void
spec_view_install_properties (GObjectClass *object_class)
{
  const GParamFlags writable = G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS;
  const GParamFlags live = writable | GST_PARAM_MUTABLE_PLAYING;
  GParamSpec *properties[] = {
      [PROP_MODE] = g_param_spec_enum ("mode", "Mode", "What to draw",
          register_enum ("GstSpectrogramViewMode", modes), SPEC_VIEW_WATERFALL,
          writable | GST_PARAM_MUTABLE_READY),
      [PROP_COLORMAP] =
          g_param_spec_enum ("colormap", "Colour map", "The colours from quiet to loud",
              register_enum ("GstSpectrogramViewColormap", colormaps), SPEC_COLORMAP_MAGMA, live),
      [PROP_THEME] = g_param_spec_enum ("theme", "Theme", "The colours around the plot",
          register_enum ("GstSpectrogramViewTheme", themes), SPEC_THEME_DARK, live),
      [PROP_FREQUENCY_SCALE] = g_param_spec_enum ("frequency-scale", "Frequency scale",
          "How the frequency axis is spaced",
          register_enum ("GstSpectrogramViewFrequencyScale", scales), SPEC_SCALE_AUTO, live),
      [PROP_MIN_LEVEL] = g_param_spec_double ("min-level", "Minimum level",
          "The bottom of the colour bar, in dB or in coherence (-inf = the noise floor, or 0)",
          -INFINITY, INFINITY, -INFINITY, live),
      [PROP_MAX_LEVEL] = g_param_spec_double ("max-level", "Maximum level",
          "The top of the colour bar, in dB or in coherence (inf = the loudest level, or 1)",
          -INFINITY, INFINITY, INFINITY, live),
      [PROP_DURATION] = g_param_spec_uint64 ("duration", "Duration",
          "The time that the waterfall shows, in ns (an overview shows it all)", MIN_DURATION,
          MAX_DURATION, DEFAULT_DURATION, live),
      [PROP_TITLE] =
          g_param_spec_string ("title", "Title", "One line of plain text above the plot", "", live),
      [PROP_AXES] = g_param_spec_boolean ("axes", "Axes",
          "Draw the axes, the channels' names and the colour bar, where there is room", TRUE, live),
      [PROP_POOLING] = g_param_spec_enum ("pooling", "Pooling",
          "What a pixel shows where several frames or bins share it; of coherence, always the mean",
          register_enum ("GstSpectrogramViewPooling", poolings), SPEC_POOLING_MAX, live),
      [PROP_PERCENTILES] = g_param_spec_string ("percentiles", "Percentiles",
          "The percentiles that mode=spectrum draws: numbers from 0 to 100 with commas between "
          "them",
          DEFAULT_PERCENTILES, live),
      [PROP_UNIT] = g_param_spec_string ("unit", "Unit",
          "The levels' unit in the picture, such as \"dB re 1 uPa\" (empty = the input's own)", "",
          live),
      [PROP_FONT_SIZE] = g_param_spec_uint ("font-size", "Font size",
          "The size of the text, in pixels (0 = to suit the picture's size)", 0, MAX_FONT_SIZE, 0,
          live),
      [PROP_DATES] = g_param_spec_boolean (
          "dates", "Dates", "Label the time axis in UTC where the stream tells it", TRUE, live),
      [PROP_GEOMETRY] = g_param_spec_boxed ("geometry", "Geometry",
          "Where the latest picture's plot lies, in pixels, and the times (s), frequencies (Hz) "
          "and levels (dB or coherence) at its edges",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
  };
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_properties (object_class, G_N_ELEMENTS (properties), properties);
}
