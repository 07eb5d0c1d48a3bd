#include <math.h>
#include <string.h>

#include "engine/base/error.h"
#include "io/tables/tables.h"
#include "tests/support/effort.h"
#include "tests/tables/suites.h"

static void
damage (GByteArray *bytes)
{
  static const char telling[] = "0123456789,.;-+e \t\n\r\"'()#kHz<>|fiu";
  const guint at = g_test_rand_int_range (0, (gint) bytes->len);
  const guint other = g_test_rand_int_range (0, (gint) bytes->len);
  switch (g_test_rand_int_range (0, 8)) {
    case 0:
      g_byte_array_set_size (bytes, at);
      break;
    case 1:
      g_byte_array_remove_index (bytes, at);
      break;
    case 2:
      memmove (bytes->data + at, bytes->data + other, MIN (8, bytes->len - MAX (at, other)));
      break;
    case 3:
      bytes->data[at] = g_test_rand_int_range (0, 256);
      break;
    default:
      bytes->data[at] = telling[g_test_rand_int_range (0, sizeof telling - 1)];
  }
}

void
fuzz_parser (TableParser parse, GBytes *contents, guint rounds)
{
  for (guint round = 0; round < rounds * (spec_test_is_thorough () ? 100 : 1); round++) {
    GByteArray *bytes = g_bytes_unref_to_array (g_bytes_ref (contents));
    for (gint changes = g_test_rand_int_range (1, 5); changes > 0 && bytes->len > 0; changes--)
      damage (bytes);
    /* A copy of the exact size lets AddressSanitizer see a read past the end. */
    g_autoptr (GBytes) damaged = g_bytes_new (bytes->data, bytes->len);
    g_byte_array_unref (bytes);

    g_autoptr (GError) error = NULL;
    g_autoptr (SpecTable) table = parse (damaged, NULL, &error);
    g_assert_true (table ? !error && table->rows > 0 && table->columns > 0
                         : error && g_utf8_validate (error->message, -1, NULL));
    for (guint i = 0; table && i < table->rows * table->columns; i++)
      g_assert_true (isfinite (table->values[i]));
  }
}

void
expect_refusal (TableParser parse, GBytes *contents, const char *words)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecTable) table = parse (contents, NULL, &error);
  if (table || !strstr (error->message, words))
    g_test_fail_printf ("Expected \"%s\", but got: %s", words, table ? "a table" : error->message);
}

static void
test_unreadable_files (void)
{
  static const char *const rows[][2] = {{"/no/such/file", "cannot be opened"},
      {"/", "cannot be read"}, {"/dev/null", "empty"}, {"/dev/zero", "larger than"}};
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_auto (SpecChoices) choices = {0};
    g_autoptr (GError) error = NULL;
    g_assert_true (
        spec_choices_read (&choices, spec_setting_find ("calibration"), rows[i][0], NULL));
    g_assert_false (spec_choices_check (&choices, &error));
    g_assert_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS);
    g_assert_nonnull (strstr (error->message, rows[i][1]));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tables/unreadable-files", test_unreadable_files);
  add_calibration_tests ();
  add_npy_tests ();
  return g_test_run ();
}
