#include "cli/options.h"

#include <string.h>

#include "engine/base/nearest.h"
#include "engine/plan/setting-table.h"

gboolean
spec_refuse_usage (GError **error, const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_propagate_error (
      error, g_error_new_valist (G_OPTION_ERROR, G_OPTION_ERROR_FAILED, format, values));
  va_end (values);
  return FALSE;
}

static GPtrArray *
list_entries (const SpecSubcommand *subcommand)
{
  GPtrArray *entries = g_ptr_array_new ();
  for (guint i = 0; i < G_N_ELEMENTS (subcommand->options); i++)
    for (const GOptionEntry *entry = subcommand->options[i]; entry && entry->long_name; entry++)
      g_ptr_array_add (entries, (gpointer) entry);
  return entries;
}

GPtrArray *
spec_options_list (const SpecSubcommand *subcommand)
{
  g_autoptr (GPtrArray) entries = list_entries (subcommand);
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < entries->len; i++) {
    const GOptionEntry *entry = entries->pdata[i];
    g_ptr_array_add (names, g_strconcat ("--", entry->long_name, NULL));
  }
  g_ptr_array_add (names, g_strdup ("--help"));
  return names;
}

static gboolean
takes_value (const GPtrArray *entries, char letter)
{
  for (guint i = 0; i < entries->len; i++) {
    const GOptionEntry *entry = entries->pdata[i];
    if (entry->short_name == letter)
      return entry->arg != G_OPTION_ARG_NONE;
  }
  return FALSE;
}

/* GLib does not know "-j2" or "-qj2", so the value becomes a word of its own. */
static char **
separate_values (const SpecSubcommand *subcommand, char **words)
{
  g_autoptr (GPtrArray) entries = list_entries (subcommand);
  GPtrArray *separated = g_ptr_array_new ();
  g_ptr_array_add (separated, g_strdup (subcommand->name));
  gboolean in_options = TRUE;
  for (char **word = words; *word; word++) {
    in_options = in_options && !g_str_equal (*word, "--");
    const gboolean has_letters = in_options && (*word)[0] == '-' && (*word)[1] != '-';
    gsize length = strlen (*word);
    for (gsize i = 1; has_letters && i < length; i++)
      if (takes_value (entries, (*word)[i]))
        length = i + 1;
    g_ptr_array_add (separated, g_strndup (*word, length));
    if ((*word)[length])
      g_ptr_array_add (separated, g_strdup (*word + length));
  }
  g_ptr_array_add (separated, NULL);
  return (char **) g_ptr_array_free (separated, FALSE);
}

/* GLib's message for an unknown option ends with that option. */
static void
explain (const SpecSubcommand *subcommand, const GError *cause, GError **error)
{
  g_autofree char *help = g_strdup_printf ("See gpuspectrogram %s --help.", subcommand->name);
  const char *option = strstr (cause->message, " --");
  g_autofree char *hint = NULL;
  if (cause->code == G_OPTION_ERROR_UNKNOWN_OPTION && option) {
    g_autoptr (GPtrArray) names = spec_options_list (subcommand);
    g_autofree char *name = g_strndup (option + 1, strcspn (option + 1, "="));
    hint = spec_hint_nearest (name, names, help);
  }
  spec_refuse_usage (error, "%s%s %s", cause->message,
      g_str_has_suffix (cause->message, ".") ? "" : ".", hint ? hint : help);
}

char **
spec_options_parse (const SpecSubcommand *subcommand, char **words, GError **error)
{
  g_auto (GStrv) arguments = NULL;
  const GOptionEntry rest[] = {
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, NULL, NULL}, {0}};
  g_autofree char *program = g_strconcat ("gpuspectrogram ", subcommand->name, NULL);
  g_set_prgname (program);
  g_autoptr (GOptionContext) context = g_option_context_new (subcommand->usage);
  g_option_context_set_summary (context, subcommand->summary);
  g_option_context_set_description (context, subcommand->details);
  g_option_context_add_main_entries (context, rest, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (subcommand->options) && subcommand->options[i]; i++)
    g_option_context_add_main_entries (context, subcommand->options[i], NULL);

  g_auto (GStrv) separated = separate_values (subcommand, words);
  g_autoptr (GError) cause = NULL;
  if (!g_option_context_parse_strv (context, &separated, &cause)) {
    explain (subcommand, cause, error);
    return NULL;
  }
  if (!arguments)
    arguments = g_new0 (char *, 1);
  if (g_strv_length (arguments) < subcommand->fewest_arguments) {
    spec_refuse_usage (error, "Usage: %s %s; see --help.", program, subcommand->usage);
    return NULL;
  }
  return g_steal_pointer (&arguments);
}

gboolean
spec_options_parse_int (
    const char *option, const char *text, gint least, gint most, gint *value, GError **error)
{
  const SpecSetting setting = {option, .kind = SPEC_SETTING_INT, .minimum = least, .maximum = most};
  SpecNumber number;
  if (!spec_setting_parse (&setting, text, &number, error))
    return FALSE;
  *value = (gint) number;
  return TRUE;
}

gboolean
spec_options_parse_time (const char *option, const char *text, guint64 *time, GError **error)
{
  const gboolean well_formed = g_regex_match_simple (
      "^(\\d{1,9}:(\\d?\\d:)?[0-5]?\\d(\\.\\d*)?|\\d{1,9}(\\.\\d*)?|\\.\\d+)\\z", text, G_REGEX_RAW,
      0);
  g_auto (GStrv) parts = g_strsplit (text, ":", -1);
  gdouble seconds = 0;
  for (char **part = parts; *part; part++)
    seconds = 60 * seconds + g_ascii_strtod (*part, NULL);
  if (!well_formed || seconds * 1e9 >= (gdouble) G_MAXINT64)
    return spec_refuse_usage (
        error, "%s takes a time such as 90, 1:30.5 or 2:00:00, not \"%s\"", option, text);
  *time = (guint64) (seconds * 1e9 + 0.5);
  return TRUE;
}

static guint share; /* from 0 */
static guint shares = 1;

gboolean
spec_options_parse_share (const char *option, const char *text, gpointer data, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, "/", -1);
  guint64 number = 0;
  guint64 count = 0;
  if (g_strv_length (parts) != 2 ||
      !g_ascii_string_to_unsigned (parts[1], 10, 1, G_MAXINT, &count, NULL) ||
      !g_ascii_string_to_unsigned (parts[0], 10, 1, count, &number, NULL))
    return spec_refuse_usage (error, "--share takes K/N, with K from 1 to N, such as 2/8");
  share = number - 1;
  shares = count;
  return TRUE;
}

gboolean
spec_options_has_shares (void)
{
  return shares > 1;
}

gboolean
spec_options_is_in_share (guint index)
{
  return index % shares == share;
}
