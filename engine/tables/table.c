#include "engine/tables/table.h"

#include <string.h>

/* Hashes little-endian numbers, so that every machine gives the same digest. */
static char *
hash_contents (const SpecTable *table)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  const guint32 shape[] = {GUINT32_TO_LE (table->rows), GUINT32_TO_LE (table->columns)};
  g_checksum_update (checksum, (const guchar *) shape, sizeof shape);
  for (gsize i = 0; i < (gsize) table->rows * table->columns; i++) {
    guint64 bits;
    memcpy (&bits, &table->values[i], sizeof bits);
    bits = GUINT64_TO_LE (bits);
    g_checksum_update (checksum, (const guchar *) &bits, sizeof bits);
  }
  return g_strconcat ("sha256:", g_checksum_get_string (checksum), NULL);
}

SpecTable *
spec_table_new (guint rows, guint columns, const gdouble *values, const char *path)
{
  SpecTable *table = g_atomic_rc_box_new0 (SpecTable);
  table->rows = rows;
  table->columns = columns;
  table->values = g_memdup2 (values, (gsize) rows * columns * sizeof (gdouble));
  table->path = g_strdup (path);
  table->hash = hash_contents (table);
  return table;
}

SpecTable *
spec_table_new_unreadable (const char *path, const char *fault)
{
  SpecTable *table = spec_table_new (0, 0, NULL, path);
  table->fault = g_strdup (fault);
  return table;
}

SpecTable *
spec_table_ref (SpecTable *table)
{
  return table ? g_atomic_rc_box_acquire (table) : NULL;
}

static void
free_fields (gpointer data)
{
  SpecTable *table = data;
  g_free ((gpointer) table->values);
  g_free ((gpointer) table->hash);
  g_free ((gpointer) table->path);
  g_free ((gpointer) table->fault);
}

void
spec_table_unref (SpecTable *table)
{
  if (table)
    g_atomic_rc_box_release_full (table, free_fields);
}

gboolean
spec_table_equal (const SpecTable *a, const SpecTable *b)
{
  if (!a || !b)
    return a == b;
  return g_str_equal (a->hash, b->hash) && g_strcmp0 (a->fault, b->fault) == 0;
}
