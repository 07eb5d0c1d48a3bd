/* The settings on a command line: NAME=VALUE arguments, and the options for reading. Users' text
 * never passes through a pipeline's description. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/choices.h"

/* For the --help of the subcommands that read one recording. */
#define SPEC_INPUT_HELP                                                                            \
  "INPUT is an audio, video or I/Q file, a folder of one recorder's files, or - for a pipe.\n"

extern const GOptionEntry spec_reading_options[];
extern const GOptionEntry spec_part_options[]; /* --start and --end */
#define SPEC_INPUT_OPTIONS spec_part_options, spec_reading_options

/* Those two options, in nanoseconds. Without --end, `end` is 0. */
gboolean spec_arguments_get_part (gint64 *start, gint64 *end, GError **error);

/* Fills `choices`, which start from all zeros, from the options for reading and from `settings`,
 * which end with NULL. It makes no element, so a setting of the view is an error. */
gboolean spec_arguments_parse (char **settings, SpecChoices *choices, GError **error);

/* The same, but it also sets each of `settings` on the element that `bin` holds under the name
 * "analysis", "clip" or "view". Of a table, `choices` then know only that it was chosen. */
gboolean spec_arguments_apply (GstBin *bin, char **settings, SpecChoices *choices, GError **error);

/* Gives an element the chosen settings of a group. It has its tables already. */
void spec_arguments_set_properties (
    GstElement *element, const SpecChoices *choices, SpecSettingGroup group);

/* Whether any of `settings` starts with this text, such as "clip." or "view.title=". */
gboolean spec_arguments_mention (char **settings, const char *start);

/* Adds the settings of "analysis", "clip" or "view" to `names`, with their prefix. */
void spec_arguments_list_names (const char *element, GPtrArray *names);

/* Returns the words that the setting `name` takes, of which there may be none. */
GPtrArray *spec_arguments_list_words (const char *name);

/* What the options for reading have said. */
const SpecReadingSettings *spec_arguments_get_reading (void);
