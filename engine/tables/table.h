/* A table of numbers that a setting holds, such as a filterbank or a calibration curve. A table
 * never changes once it is made, so threads may share it. */
#pragma once

#include <glib.h>

typedef struct {
  guint rows;
  guint columns;
  const gdouble *values; /* row after row */
  const char *hash;      /* "sha256:" and a digest of the shape and the values */
  const char *path;      /* the file that it came from, or NULL for an array */
  const char *fault;     /* why the file could not be read; the table then has no values */
} SpecTable;

/* Copies `values`. `path` may be NULL. */
SpecTable *spec_table_new (guint rows, guint columns, const gdouble *values, const char *path);

/* Stands for a file that could not be read. Setting a property cannot fail, so the reason waits
 * here until spec_settings_check () reports it. */
SpecTable *spec_table_new_unreadable (const char *path, const char *fault);

/* These three accept NULL. Tables are equal if their contents are, wherever they came from. */
SpecTable *spec_table_ref (SpecTable *table);
void spec_table_unref (SpecTable *table);
gboolean spec_table_equal (const SpecTable *a, const SpecTable *b);

static inline gsize
spec_table_count_values (const SpecTable *table)
{
  return (gsize) table->rows * table->columns;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecTable, spec_table_unref)
