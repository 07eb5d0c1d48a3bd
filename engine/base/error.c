#include "engine/base/error.h"

#include <locale.h>

G_DEFINE_QUARK (gpuspectrogram_error, spec_error)

#define CLIP_PREFIX "clip."
#define OPTION_PREFIX "--"

static _Atomic SpecSpelling own_spelling;

void
spec_set_spelling (SpecSpelling spelling)
{
  own_spelling = spelling;
}

const char *
spec_spell_as (const char *name, SpecSpelling spelling)
{
  if (spelling == SPEC_SPELLING_COMMAND)
    return g_intern_string (name);
  if (g_str_has_prefix (name, OPTION_PREFIX))
    name += strlen (OPTION_PREFIX);
  if (spelling == SPEC_SPELLING_PROPERTY && g_str_has_prefix (name, CLIP_PREFIX))
    name += strlen (CLIP_PREFIX);
  g_autofree char *spelled =
      g_strdelimit (g_strdup (name), ".-", spelling == SPEC_SPELLING_KEYWORD ? '_' : '-');
  return g_intern_string (spelled);
}

const char *
spec_spell (const char *name)
{
  return spec_spell_as (name, own_spelling);
}

static char *
respell_format (const char *format)
{
  GString *respelled = g_string_new (NULL);
  for (const char *open, *close; (open = strchr (format, '{')) && (close = strchr (open, '}'));) {
    g_autofree char *name = g_strndup (open + 1, close - open - 1);
    g_string_append_len (respelled, format, open - format);
    g_string_append (respelled, spec_spell (name));
    format = close + 1;
  }
  return g_string_free (g_string_append (respelled, format), FALSE);
}

char *
spec_message_valist (const char *format, va_list arguments)
{
  g_autofree char *respelled = respell_format (format);
  /* For "C", this allocates nothing and cannot fail. */
  locale_t plain = newlocale (LC_ALL_MASK, "C", (locale_t) 0);
  locale_t before = uselocale (plain);
  char *message = g_strdup_vprintf (respelled, arguments);
  uselocale (before);
  freelocale (plain);
  return message;
}

char *
spec_message (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  char *message = spec_message_valist (format, arguments);
  va_end (arguments);
  return message;
}

gboolean
spec_fail (GError **error, SpecError code, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *message = spec_message_valist (format, arguments);
  va_end (arguments);
  g_set_error_literal (error, SPEC_ERROR, (gint) code, message);
  return FALSE;
}
