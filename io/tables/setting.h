#pragma once

#include "engine/plan/choices.h"

/* Sets any setting from a user's text. For a table that is the name of a file, which is read at
 * once, and NULL or an empty name means no table. A clip's mean or std may also be a number.
 * Setting a property cannot fail, so why a file cannot be read is told when the settings are
 * checked. */
gboolean spec_choices_read (SpecChoices *choices, guint index, const char *text, GError **error);
