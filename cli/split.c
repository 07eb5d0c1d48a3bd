#include "cli/split.h"

#include <errno.h>

#include "cli/options.h"
#include "io/series.h"

#define LONGEST_SPLIT ((guint64) 100 * 366 * 86400 * SPEC_SECOND)

static guint64 split_time;

/* A name tells its time to the second. */
gboolean
spec_split_parse (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_time (option, text, &split_time, error) &&
      ((split_time > 0 && split_time <= LONGEST_SPLIT && split_time % SPEC_SECOND == 0) ||
          spec_refuse_usage (
              error, "%s takes whole seconds, from 1 to a century, such as 1:00:00", option));
}

guint64
spec_split_get_time (void)
{
  return split_time;
}

static gboolean
tells_format (const char *name)
{
  return g_str_has_suffix (name, ".npy") ||
      spec_file_format_for_name (name) == SPEC_FILE_FORMAT_CSV;
}

static gboolean
is_pattern (const char *name)
{
  return spec_pattern_has_utc (name) ||
      g_regex_match_simple ("(?<!%)(%%)*%\\d*d", name, G_REGEX_RAW, 0);
}

gboolean
spec_split_check_output (const char *output, GError **error)
{
  const gboolean may_be_folder = g_file_test (output, G_FILE_TEST_IS_DIR) ||
      (*output && !is_pattern (output) &&
          !g_regex_match_simple ("[.=][^/]*\\z", output, G_REGEX_RAW, 0));
  if (tells_format (output) || (split_time && may_be_folder))
    return TRUE;
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
      "The output's name must end in .npy or .csv%s: %s",
      split_time ? ", or in / for a folder" : "", output);
  return FALSE;
}

static char *
make_pattern (const char *output, gboolean has_utc)
{
  const char *varying = has_utc ? SPEC_PATTERN_UTC : "%05d";
  g_autofree char *text = spec_pattern_quote (output);
  if (!tells_format (output))
    return g_strconcat (text, g_str_has_suffix (text, "/") ? "" : "/", varying, ".npy", NULL);
  if (is_pattern (output))
    return g_strdup (output);
  const char *ending = strrchr (text, '.');
  return g_strdup_printf ("%.*s-%s%s", (int) (ending - text), text, varying, ending);
}

char *
spec_split_prepare_pattern (const char *output, gboolean has_utc, GError **error)
{
  g_autofree char *pattern = make_pattern (output, has_utc);
  g_autofree char *example = spec_pattern_check (pattern, error)
      ? spec_pattern_fill (pattern, 0, has_utc ? 0 : SPEC_UNKNOWN_TIME, error)
      : NULL;
  if (!example)
    return NULL;
  g_autofree char *folder = g_path_get_dirname (example);
  if (spec_pattern_folder_varies (pattern) || g_mkdir_with_parents (folder, 0777) == 0)
    return g_steal_pointer (&pattern);
  const int cause = errno;
  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause),
      "Could not make the folder \"%s\": %s.", folder, g_strerror (cause));
  return NULL;
}
