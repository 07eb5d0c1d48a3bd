#include "io/contents.h"

#include <json-c/printbuf.h>

#include "config.h"

#define FORMAT_VERSION 1

SpecContents *
spec_contents_new (const SpecFrameDescription *frames, json_object *settings,
    const SpecClipFormat *clip, json_object *clip_settings)
{
  SpecContents *contents = g_atomic_rc_box_new0 (SpecContents);
  const guint bins = clip && clip->mfcc ? clip->mfcc : frames->grid.bins;
  const SpecShape shape = {.type = frames->type, .channels = frames->channels, .bins = bins};
  *contents = (SpecContents){
      .frames = *frames,
      .rank = clip ? 3 : 2,
      .sizes = {frames->channels, bins, bins},
      .row_bytes = spec_shape_frame_bytes (&shape) * (clip ? clip->frames : 1),
      .members = json_object_new_object (),
  };
  spec_json_set_text (contents->members, "unit", frames->unit);
  spec_json_set_number (contents->members, "frame_period",
      spec_fraction_to_seconds (
          spec_rate_to_fraction (frames->period.ticks_per_second), (gdouble) frames->period.ticks));
  json_object_object_add (contents->members, "settings", settings);
  if (clip) {
    contents->clip = *clip;
    contents->clip.mean = contents->clip.std = NULL;
    contents->sizes[clip->layout == SPEC_LAYOUT_FRAMES_BINS ? 1 : 2] = clip->frames;
    json_object_object_add (contents->members, "clip", clip_settings);
  }
  contents->members_text = spec_json_to_line (contents->members);
  return contents;
}

static void
add_field (const char *name, const GValue *value, gpointer object)
{
  spec_json_set_value (object, name, value);
}

SpecContents *
spec_contents_new_for_plan (const SpecPlan *plan, const SpecClipFormat *clip)
{
  const SpecFrameDescription frames = spec_plan_describe_frames (plan);
  json_object *settings = json_object_new_object ();
  json_object *clip_settings = clip ? json_object_new_object () : NULL;
  spec_plan_foreach_field (plan, add_field, settings);
  if (clip)
    spec_clip_format_foreach_field (clip, add_field, clip_settings);
  return spec_contents_new (&frames, settings, clip, clip_settings);
}

SpecContents *
spec_contents_ref (SpecContents *contents)
{
  return g_atomic_rc_box_acquire (contents);
}

static void
clear_contents (gpointer data)
{
  SpecContents *contents = data;
  json_object_put (contents->members);
  g_free (contents->head);
}

void
spec_contents_unref (SpecContents *contents)
{
  g_atomic_rc_box_release_full (contents, clear_contents);
}

gboolean
spec_contents_equal (const SpecContents *a, const SpecContents *b)
{
  return a == b || g_str_equal (a->members_text, b->members_text);
}

SpecBroadband *
spec_contents_new_broadband (const SpecContents *contents)
{
  return spec_broadband_new (contents->members_text);
}

const char *const *
spec_contents_get_dimensions (const SpecContents *contents)
{
  static const char *const of_frames[] = {"frames", "channels", "bins", NULL};
  static const char *const of_clips[][5] = {
      [SPEC_LAYOUT_FRAMES_BINS] = {"clips", "channels", "frames", "bins"},
      [SPEC_LAYOUT_BINS_FRAMES] = {"clips", "channels", "bins", "frames"},
  };
  return contents && contents->clip.frames ? of_clips[contents->clip.layout] : of_frames;
}

/* The members are copied, because json-c's counts of references are not safe between threads. */
void
spec_contents_describe_settings (const SpecContents *contents, json_object *object)
{
  json_object_object_foreach (contents->members, name, member)
  {
    json_object *copy = NULL;
    json_object_deep_copy (member, &copy, NULL);
    json_object_object_add (object, name, copy);
  }
}

static void
print_number (struct printbuf *text, const char *before, gdouble number)
{
  g_autofree char *digits = spec_json_format_number (number);
  printbuf_memappend (text, before, (int) strlen (before));
  printbuf_memappend (text, digits, (int) strlen (digits));
}

static int
print_frequencies (json_object *list, struct printbuf *text, int level, int flags)
{
  const SpecFrequencyGrid *grid = json_object_get_userdata (list);
  for (guint bin = 0; bin < grid->bins; bin++)
    print_number (text, bin ? ", " : "[", spec_grid_get_frequency (grid, bin));
  return printbuf_strappend (text, "]");
}

static int
print_edges (json_object *list, struct printbuf *text, int level, int flags)
{
  const SpecFrequencyGrid *grid = json_object_get_userdata (list);
  for (guint bin = 0; bin < grid->bins; bin++) {
    gdouble lower = 0;
    gdouble upper = 0;
    spec_grid_get_edges (grid, bin, &lower, &upper);
    print_number (text, bin ? "], [" : "[[", lower);
    print_number (text, ", ", upper);
  }
  return printbuf_strappend (text, "]]");
}

/* An axis may have a million bins, so their numbers get no object and no line each. */
static json_object *
new_axis_list (gpointer axis, json_object_to_json_string_fn *print)
{
  json_object *list = json_object_new_array ();
  json_object_set_serializer (list, print, axis, NULL);
  return list;
}

/* Each item is the two channels of a pair. */
static int
print_pairs (json_object *list, struct printbuf *text, int level, int flags)
{
  const SpecFrameDescription *frames = json_object_get_userdata (list);
  const gint reference = frames->reference_channel;
  const guint channels = spec_count_paired_channels (frames->output, reference, frames->channels);
  for (guint i = 0; i < frames->channels; i++) {
    const SpecPair pair = spec_find_pair (frames->output, reference, channels, i);
    sprintbuf (text, "%s%u, %u", i ? "], [" : "[[", pair.first, pair.second);
  }
  return printbuf_strappend (text, "]]");
}

static char *
make_head (SpecContents *contents)
{
  g_autoptr (json_object) head = json_object_new_object ();
  json_object *dimensions = json_object_new_array ();
  for (const char *const *name = spec_contents_get_dimensions (contents); *name; name++)
    json_object_array_add (dimensions, spec_json_new_text (*name));
  spec_json_set_text (head, "format", "gpuspectrogram");
  spec_json_set_integer (head, "format_version", FORMAT_VERSION);
  spec_json_set_text (head, "product_version", VERSION);
  json_object_object_add (head, "dimensions", dimensions);
  static const char *const unknown[] = {"unit", "frame_period", "settings"};
  for (guint i = 0; i < G_N_ELEMENTS (unknown); i++)
    json_object_object_add (head, unknown[i], NULL);
  if (contents)
    spec_contents_describe_settings (contents, head);

  if (contents && spec_output_has_pairs (contents->frames.output))
    json_object_object_add (head, "pairs", new_axis_list (&contents->frames, print_pairs));

  SpecFrequencyGrid *grid = contents && !contents->clip.mfcc ? &contents->frames.grid : NULL;
  const gboolean has_frequencies = grid && spec_grid_has_frequencies (grid);
  json_object_object_add (
      head, "frequencies", has_frequencies ? new_axis_list (grid, print_frequencies) : NULL);
  /* Evenly spaced bins have their edges halfway. */
  if (has_frequencies && grid->kind != SPEC_AXIS_LINEAR)
    json_object_object_add (head, "edges", new_axis_list (grid, print_edges));
  return g_strdup (spec_json_to_lines (head));
}

const char *
spec_contents_get_head (SpecContents *contents)
{
  static char *head_of_unknown;
  char **head = contents ? &contents->head : &head_of_unknown;
  if (g_once_init_enter (head))
    g_once_init_leave (head, make_head (contents));
  return *head;
}
