#include "io/tables/tables.h"

#include "tests/tables/suites.h"

#define DATA(bytes) bytes, sizeof (bytes) - 1

typedef struct {
  const char *type;
  const char *column_major;
  const char *shape;
  const char *data;
  gsize size;
} Array;

static GBytes *
save (const Array *array, guint8 version)
{
  g_autofree char *header =
      g_strdup_printf ("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }  \n", array->type,
          array->column_major, array->shape);
  const char version_and_length[] = {(char) version, 0, (char) strlen (header), 0, 0, 0};
  GString *file = g_string_new ("\x93NUMPY");
  g_string_append_len (file, version_and_length, version == 1 ? 4 : 6);
  g_string_append (file, header);
  g_string_append_len (file, array->data, (gssize) array->size);
  return g_string_free_to_bytes (file);
}

/* The bytes are those that numpy.save writes. */
static const struct {
  Array array;
  guint rows, columns;
  gdouble values[6];
} good[] = {
    {{"'<f8'", "False", "", DATA ("\0\0\0\0\0\0\xf8\xbf")}, 1, 1, {-1.5}},
    {{"'>f4'", "False", "2,", DATA ("\x3f\x80\0\0\xc0\x20\0\0")}, 1, 2, {1, -2.5}},
    {{"'<f2'", "False", "3, 1", DATA ("\0\xbc\1\0\xff\x7b")}, 3, 1, {-1, 0x1p-24, 65504}},
    {{"'|i1'", "True", "2, 3", DATA ("\1\4\2\5\3\xfa")}, 2, 3, {1, 2, 3, 4, 5, -6}},
    {{"'>u2'", "False", "1, 2, 1", DATA ("\xff\0\0\1")}, 1, 2, {65280, 1}},
    {{"'<i8'", "False", "1L, 1L", DATA ("\xfe\xff\xff\xff\xff\xff\xff\xff")}, 1, 1, {-2}},
    {{"'|b1'", "False", "2, 2", DATA ("\1\0\0\1")}, 2, 2, {1, 0, 0, 1}},
};

static void
test_types_and_layouts (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (good); i++) {
    g_autoptr (GBytes) contents = save (&good[i].array, 1 + i % 3);
    g_autoptr (GError) error = NULL;
    g_autoptr (SpecTable) table = spec_npy_parse_table (contents, NULL, &error);
    g_autoptr (SpecTable) expected =
        spec_table_new (good[i].rows, good[i].columns, good[i].values, NULL);
    g_assert_no_error (error);
    g_assert_true (spec_table_equal (table, expected));
    fuzz_parser (spec_npy_parse_table, contents, 300);
  }
}

static void
test_refusals (void)
{
  static const struct {
    Array array;
    const char *words;
  } bad[] = {
      {{"'<c8'", "False", "1,", DATA ("12345678")}, "not plain real numbers"},
      {{"'|O'", "False", "1,", DATA ("12345678")}, "not plain real numbers"},
      {{"[('a', '<f4')]", "False", "1,", DATA ("1234")}, "not plain real numbers"},
      {{"'|u1'", "False", "2, 2, 2", DATA ("12345678")}, "(2, 2, 2), which is not a matrix"},
      {{"'|u1'", "False", "0, 5", DATA ("")}, "no values"},
      {{"'|u1'", "False", "4294967296, 4294967296", DATA ("")}, "more than"},
      {{"'|u1'", "False", "-1,", DATA ("1")}, "damaged"},
      {{"'<f4'", "False", "2, 2", DATA ("123456789")}, "holds 2 of its 4"},
      {{"'<f2'", "False", "2, 1", DATA ("\0\0\0\x7c")}, "[1, 0] is not finite"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (bad); i++) {
    g_autoptr (GBytes) contents = save (&bad[i].array, 1);
    expect_refusal (spec_npy_parse_table, contents, bad[i].words);
  }
  g_autoptr (GBytes) archive = g_bytes_new_static (DATA ("PK\3\4"));
  g_autoptr (GBytes) text = g_bytes_new_static (DATA ("1 2 3\n4 5 6\n7 8 9\n"));
  expect_refusal (spec_npy_parse_table, archive, ".npz");
  expect_refusal (spec_npy_parse_table, text, "not a .npy file");
}

void
add_npy_tests (void)
{
  g_test_add_func ("/npy/types-and-layouts", test_types_and_layouts);
  g_test_add_func ("/npy/refusals", test_refusals);
}
