/* NAME=VALUE arguments, which set the properties of the elements that a bin holds under the names
 * "analysis", "clip" and "view". Users' text never passes through a pipeline's description. */
#pragma once

#include <gst/gst.h>

/* Whether any of `settings` starts with "`element`.", as "clip.frames=3000" does for "clip". */
gboolean spec_arguments_mention (char **settings, const char *element);

/* Sets each of `settings`, which end with NULL. A name without a prefix belongs to the first of the
 * elements that has it. A value that the property would clamp or ignore is an error. */
gboolean spec_arguments_apply (GstBin *bin, char **settings, GError **error);

/* Sets a property from text, unless an argument has set it. Any thread may call this. */
void spec_arguments_set_default (GstElement *element, const char *name, const char *text);

gboolean spec_arguments_have_set (GstElement *element, const char *name);

/* Adds the settings of "analysis", "clip" or "view" to `names`, with their prefix. */
void spec_arguments_list_names (const char *element, GPtrArray *names);

/* Adds the words that the setting `name` takes to `words`, if it takes words. */
void spec_arguments_list_words (const char *name, GPtrArray *words);
