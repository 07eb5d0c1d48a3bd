#include "engine/base/nearest.h"

#include <string.h>

#define LONGEST_NAME 63

/* The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static guint
count_edits (const char *a, const char *b)
{
  const gsize rows = strlen (a);
  const gsize columns = strlen (b);
  if (rows > LONGEST_NAME || columns > LONGEST_NAME)
    return G_MAXUINT;

  guint edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
  for (gsize i = 0; i <= rows; i++) {
    for (gsize j = 0; j <= columns; j++) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      guint best = MIN (edits[i - 1][j], edits[i][j - 1]) + 1;
      best = MIN (best, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = MIN (best, edits[i - 2][j - 2] + 1);
      edits[i][j] = best;
    }
  }
  return edits[rows][columns];
}

/* Lower is nearer, and G_MAXUINT is not near. A part of a name, such as "hop" or "frames", ranks
 * behind a slip of the finger. */
static guint
rank (const char *word, const char *name)
{
  const guint edits = count_edits (word, name);
  if (edits <= MAX (strlen (word) / 3, 1))
    return edits;
  if (strlen (word) >= 3 && strstr (name, word))
    return LONGEST_NAME + strlen (name);
  return G_MAXUINT;
}

char *
spec_hint_nearest (const char *word, const GPtrArray *names, const char *otherwise)
{
  g_autofree char *plain = g_strdelimit (g_ascii_strdown (word, -1), "_", '-');
  const char *nearest = NULL;
  guint best = G_MAXUINT;
  for (guint i = 0; i < names->len; i++) {
    const guint distance = rank (plain, names->pdata[i]);
    if (distance < best) {
      best = distance;
      nearest = names->pdata[i];
    }
  }
  return nearest ? g_strdup_printf ("Did you mean %s?", nearest) : g_strdup (otherwise);
}
