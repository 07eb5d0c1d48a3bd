#include "engine/plan/choices.h"

#include "engine/plan/plan.h"

#define FIELD(type, settings, index)                                                               \
  G_STRUCT_MEMBER (type, settings, spec_setting_table[index].offset)

static gboolean
is_text (guint index)
{
  return spec_setting_table[index].kind == SPEC_SETTING_TEXT;
}

void
spec_choices_copy (SpecChoices *to, const SpecChoices *from)
{
  SpecChoices copy = *from;
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    if (spec_setting_is_table (i))
      spec_table_ref (FIELD (SpecTable *, &copy.values, i));
  spec_choices_clear (to);
  *to = copy;
}

void
spec_choices_clear (SpecChoices *choices)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    spec_choices_unset (choices, i);
  *choices = (SpecChoices){0};
}

void
spec_choices_unset (SpecChoices *choices, guint index)
{
  if (spec_setting_is_table (index))
    g_clear_pointer (&FIELD (SpecTable *, &choices->values, index), spec_table_unref);
  else if (is_text (index))
    FIELD (const char *, &choices->values, index) = NULL;
  choices->chooser[index] = SPEC_CHOSEN_BY_NOBODY;
}

void
spec_choices_set_number (SpecChoices *choices, guint index, SpecNumber value)
{
  spec_setting_write (&spec_setting_table[index], &choices->values, value);
  choices->chooser[index] = SPEC_CHOSEN_BY_USER;
}

void
spec_choices_set_table (SpecChoices *choices, guint index, SpecTable *table)
{
  g_return_if_fail (spec_setting_is_table (index));
  spec_table_ref (table);
  spec_choices_unset (choices, index);
  FIELD (SpecTable *, &choices->values, index) = table;
  choices->chooser[index] = SPEC_CHOSEN_BY_USER;
}

gboolean
spec_choices_set_text (SpecChoices *choices, guint index, const char *text, GError **error)
{
  g_return_val_if_fail (!spec_setting_is_table (index), FALSE);
  if (is_text (index)) {
    FIELD (const char *, &choices->values, index) = g_intern_string (text);
    choices->chooser[index] = SPEC_CHOSEN_BY_USER;
    return TRUE;
  }
  SpecNumber value;
  if (!spec_setting_parse (&spec_setting_table[index], text, &value, error))
    return FALSE;
  spec_choices_set_number (choices, index, value);
  return TRUE;
}

gboolean
spec_choices_parse (SpecChoices *choices, const char *text, GError **error)
{
  g_auto (GStrv) pairs = g_strsplit_set (text, " \t\n", -1);
  g_auto (SpecChoices) parsed = {0};
  spec_choices_copy (&parsed, choices);
  for (char **pair = pairs; *pair; pair++) {
    if (!**pair)
      continue;
    g_auto (GStrv) parts = g_strsplit (*pair, "=", 2);
    const gint index = spec_setting_find (parts[0]);
    if (!parts[1] || index < 0)
      return spec_refuse_settings (error,
          "\"%s\" sets no analysis property. Write name=value, with a name that "
          "\"gst-inspect-1.0 gpuspectrogram\" lists.",
          *pair);
    if (!spec_choices_set_text (&parsed, index, parts[1], error))
      return FALSE;
  }
  spec_choices_copy (choices, &parsed);
  return TRUE;
}

void
spec_choices_set_default (SpecChoices *choices, const char *name, const char *text)
{
  const gint index = spec_setting_find (name);
  g_return_if_fail (index >= 0);
  if (choices->chooser[index] == SPEC_CHOSEN_BY_USER)
    return;
  g_autoptr (GError) error = NULL;
  if (spec_choices_set_text (choices, index, text, &error))
    choices->chooser[index] = SPEC_CHOSEN_BY_PROGRAM;
  else
    g_critical ("%s", error->message);
}

void
spec_choices_set_default_number (SpecChoices *choices, const char *name, SpecNumber value)
{
  g_autofree char *text =
      spec_setting_format (&spec_setting_table[spec_setting_find (name)], value);
  spec_choices_set_default (choices, name, text);
}

void
spec_choices_follow_iq (SpecChoices *choices, gdouble center_frequency)
{
  spec_choices_set_default (choices, "input", "iq");
  if (choices->values.analysis.input == SPEC_INPUT_IQ)
    spec_choices_set_default_number (choices, "center-frequency", center_frequency);
}

gboolean
spec_choices_is_set (const SpecChoices *choices, const char *name)
{
  const gint index = spec_setting_find (name);
  g_return_val_if_fail (index >= 0, FALSE);
  return choices->chooser[index] == SPEC_CHOSEN_BY_USER;
}

gboolean
spec_choices_is_any_set (const SpecChoices *choices, SpecSettingGroup group)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    if (spec_setting_group (i) == group && choices->chooser[i] == SPEC_CHOSEN_BY_USER)
      return TRUE;
  return FALSE;
}

gboolean
spec_choices_check (const SpecChoices *choices, GError **error)
{
  SpecAllSettings settings;
  spec_choices_resolve_all (choices, &settings);
  SpecSettings of_iq = settings.analysis;
  of_iq.input = SPEC_INPUT_IQ;
  g_autoptr (GError) refusal = NULL;
  if (!spec_plan_check_settings (&settings.analysis, &refusal) &&
      (spec_choices_is_set (choices, "input") || !spec_plan_check_settings (&of_iq, NULL))) {
    g_propagate_error (error, g_steal_pointer (&refusal));
    return FALSE;
  }
  return spec_clip_format_check (&settings.clip, NULL, error);
}
