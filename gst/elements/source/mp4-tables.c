#include "gst/elements/source/mp4-tables.h"

gint64
spec_table_read_field (SpecMp4Table *table, guint size)
{
  table->at += size;
  return spec_box_get_field (table->bytes, table->at - size, size);
}

gboolean
spec_table_open (SpecMp4Table *table, SpecBytes *bytes, SpecMp4Box tables, const char *type,
    guint count_offset, guint row_bytes, GPtrArray *windows)
{
  SpecMp4Box box;
  if (!spec_box_find (bytes, tables, type, &box))
    return FALSE;
  *table = (SpecMp4Table){.bytes = spec_bytes_duplicate (bytes), .at = box.start + count_offset};
  g_ptr_array_add (windows, table->bytes);
  table->rows = spec_table_read_field (table, 4);
  return table->at + table->rows * row_bytes <= MIN (box.end, spec_bytes_get_size (bytes));
}

gboolean
spec_mp4_chunks_open (SpecMp4Chunks *self, SpecBytes *bytes, SpecMp4Box tables, GPtrArray *windows)
{
  SpecMp4Box box;
  const gboolean is_wide = spec_box_find (bytes, tables, "co64", &box);
  *self = (SpecMp4Chunks){.offset_bytes = is_wide ? 8 : 4};
  return spec_table_open (&self->offsets, bytes, tables, is_wide ? "co64" : "stco", 4,
             self->offset_bytes, windows) &&
      spec_table_open (&self->sizes, bytes, tables, "stsc", 4, 12, windows);
}

/* A row of sizes holds for every chunk from the one that it names up to the next row's. */
gboolean
spec_mp4_chunks_next (SpecMp4Chunks *self)
{
  SpecMp4Table *sizes = &self->sizes;
  self->number++;
  if (sizes->rows > 0 && spec_box_get_field (sizes->bytes, sizes->at, 4) <= self->number) {
    sizes->rows--;
    const gint64 first_chunk = spec_table_read_field (sizes, 4);
    self->packets = spec_table_read_field (sizes, 4);
    const gint64 description = spec_table_read_field (sizes, 4);
    if (first_chunk != self->number || description != 1)
      return FALSE;
  }
  self->offset = spec_table_read_field (&self->offsets, self->offset_bytes);
  return self->offsets.rows-- > 0 && self->packets > 0;
}
