/* Guesses which name a user meant. */
#pragma once

#include <glib.h>

/* Returns "Did you mean NAME?" for the string in `names` that is nearest to `word`, or a copy of
 * `otherwise` if none is near. */
char *spec_hint_nearest (const char *word, const GPtrArray *names, const char *otherwise);
