#include "io/tables/setting.h"

#include "io/tables/calibration.h"
#include "io/tables/npy.h"

static SpecTable *
read_table (guint index, const char *text)
{
  char *end = NULL;
  const gdouble number = g_ascii_strtod (text, &end);
  if (spec_setting_group (index) == SPEC_GROUP_CLIP && *end == '\0')
    return spec_table_new (1, 1, &number, NULL);

  g_autoptr (GError) error = NULL;
  SpecTable *table = g_str_equal (spec_setting_name (index), "calibration")
      ? spec_calibration_read_table (text, &error)
      : spec_npy_read_table (text, &error);
  return table ? table : spec_table_new_unreadable (text, error->message);
}

gboolean
spec_choices_read (SpecChoices *choices, guint index, const char *text, GError **error)
{
  if (!spec_setting_is_table (index))
    return spec_choices_set_text (choices, index, text, error);
  g_autoptr (SpecTable) table = text && *text ? read_table (index, text) : NULL;
  spec_choices_set_table (choices, index, table);
  return TRUE;
}
