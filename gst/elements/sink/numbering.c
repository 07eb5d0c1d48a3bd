#include "gst/elements/sink/numbering.h"

#include <glob.h>
#include <gst/gst.h>

#define WIDEST_NUMBER 20

struct SpecNumbering {
  char *before; /* the number */
  char *after;
  gint width;
  guint64 next;
};

void
spec_numbering_free (SpecNumbering *self)
{
  g_free (self->before);
  g_free (self->after);
  g_free (self);
}

/* The pattern is the user's text, so printf never sees it. */
static gboolean
read_pattern (SpecNumbering *self, const char *pattern)
{
  g_autoptr (GString) text = g_string_new (NULL);
  for (const char *c = pattern; *c; c++) {
    if (*c != '%' || *++c == '%') {
      g_string_append_c (text, *c);
      continue;
    }
    char *end = (char *) c;
    const guint64 width = *c == '0' ? g_ascii_strtoull (c, &end, 10) : 0;
    c = end;
    if (*c != 'd' || width > WIDEST_NUMBER || self->before)
      return FALSE;
    self->width = (gint) width;
    self->before = g_strdup (text->str);
    g_string_truncate (text, 0);
  }
  self->after = g_strdup (text->str);
  return self->before != NULL;
}

static void
append_escaped (GString *wildcard, const char *text)
{
  for (const char *c = text; *c; c++)
    g_string_append_printf (wildcard, "%s%c", strchr ("*?[\\", *c) ? "\\" : "", *c);
}

/* The number may also stand in a folder's name. */
static void
pass_highest_number (SpecNumbering *self)
{
  g_autoptr (GString) wildcard = g_string_new (NULL);
  append_escaped (wildcard, self->before);
  g_string_append (wildcard, "[0-9]*");
  append_escaped (wildcard, self->after);
  glob_t found = {0};
  glob (wildcard->str, GLOB_NOSORT, NULL, &found);
  const gsize text_bytes = strlen (self->before) + strlen (self->after);
  for (gsize i = 0; i < found.gl_pathc; i++) {
    const char *path = found.gl_pathv[i];
    if (strlen (path) <= text_bytes)
      continue;
    g_autofree char *digits = g_strndup (path + strlen (self->before), strlen (path) - text_bytes);
    guint64 number;
    if (g_ascii_string_to_unsigned (digits, 10, 0, G_MAXINT64, &number, NULL))
      self->next = MAX (self->next, number + 1);
  }
  globfree (&found);
}

SpecNumbering *
spec_numbering_new (const char *pattern, GError **error)
{
  SpecNumbering *self = g_new0 (SpecNumbering, 1);
  if (read_pattern (self, pattern)) {
    pass_highest_number (self);
    return self;
  }
  spec_numbering_free (self);
  g_autofree char *name = g_filename_display_name (pattern);
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
      "With split=true, location=\"%s\" must hold one %%d (or %%05d) for the file's number, and "
      "%%%% for a percent sign.",
      name);
  return NULL;
}

static gboolean
is_taken (const char *path)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  struct stat status;
  return lstat (path, &status) == 0 || lstat (json_path, &status) == 0;
}

SpecResult *
spec_numbering_open_next (SpecNumbering *self, SpecFileFormat format, GError **error)
{
  for (;;) {
    g_autofree char *path = g_strdup_printf (
        "%s%0*" G_GUINT64_FORMAT "%s", self->before, self->width, self->next++, self->after);
    if (is_taken (path))
      continue;

    /* Another writer may take the number at this very moment. */
    g_autoptr (GError) cause = NULL;
    g_autoptr (SpecResult) result = spec_result_open_growing (path, format, &cause);
    if (result && !spec_result_holds_earlier (result))
      return g_steal_pointer (&result);
    if (!result && !g_error_matches (cause, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY)) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    }
  }
}
