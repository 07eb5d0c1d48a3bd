/* Work goes page by page, and within that row by row. Rows that are in step then get pages at even
 * steps, so that one listed copy serves many of them. */
#include "engine/run/row-pages.h"

#define PAGE_BYTES ((gsize) 16 << 10)

/* Pages come in blocks: one for each of up to so many rows, or this share of all so far. */
#define MOST_ROWS_OF_A_BLOCK 256
#define GROWTH_DIVISOR 8

typedef struct {
  GPtrArray *pages;
  gint64 items;
} Row;

struct SpecRowPages {
  SpecSplicer *splicer;
  gsize item_bytes;
  gint64 page_items;
  Row *rows;
  GPtrArray *blocks;
  GPtrArray *free_pages;
  gsize page_count;
};

SpecRowPages *
spec_row_pages_new (SpecSplicer *splicer, gsize item_bytes)
{
  const SpecRowPages self = {splicer, item_bytes, (gint64) MAX (PAGE_BYTES / item_bytes, 1),
      g_new (Row, splicer->rows), g_ptr_array_new (), g_ptr_array_new (), 0};
  for (gsize i = 0; i < splicer->rows; i++)
    self.rows[i] = (Row){g_ptr_array_new (), 0};
  return g_memdup2 (&self, sizeof self);
}

void
spec_row_pages_free (SpecRowPages *self)
{
  for (guint i = 0; i < self->blocks->len; i++)
    spec_splicer_free (self->splicer, self->blocks->pdata[i]);
  for (gsize i = 0; i < self->splicer->rows; i++)
    g_ptr_array_unref (self->rows[i].pages);
  g_ptr_array_unref (self->blocks);
  g_ptr_array_unref (self->free_pages);
  g_free (self->rows);
  g_free (self);
}

static gboolean
give_page (SpecRowPages *self, Row *row, GError **error)
{
  GPtrArray *pages = self->free_pages;
  if (pages->len == 0) {
    const gsize bytes = self->page_items * self->item_bytes;
    const gsize count =
        MAX (MIN (self->splicer->rows, MOST_ROWS_OF_A_BLOCK), self->page_count / GROWTH_DIVISOR);
    guint8 *block = spec_splicer_allocate (self->splicer, count * bytes, error);
    if (!block)
      return FALSE;
    g_ptr_array_add (self->blocks, block);
    self->page_count += count;
    for (gsize i = count; i > 0; i--)
      g_ptr_array_add (pages, block + (i - 1) * bytes);
  }
  g_ptr_array_add (row->pages, g_ptr_array_steal_index (pages, pages->len - 1));
  return TRUE;
}

gboolean
spec_row_pages_add (
    SpecRowPages *self, const guint8 *items, gsize stride, const gint64 *counts, GError **error)
{
  const gint64 size = self->page_items;
  gboolean has_more = TRUE;
  for (gint64 turn = 0; has_more; turn++) {
    has_more = FALSE;
    for (gsize i = 0; i < self->splicer->rows; i++) {
      Row *row = &self->rows[i];
      const gint64 page = row->items / size + turn;
      const gint64 first = MAX (page * size, row->items);
      const gint64 end = MIN ((page + 1) * size, row->items + counts[i]);
      if (first >= end)
        continue;
      if (page == row->pages->len && !give_page (self, row, error))
        return FALSE;
      spec_splicer_list_copy (self->splicer,
          (guint8 *) row->pages->pdata[page] + (first - page * size) * self->item_bytes,
          items + i * stride + (first - row->items) * self->item_bytes,
          (end - first) * self->item_bytes);
      has_more |= end < row->items + counts[i];
    }
  }
  for (gsize i = 0; i < self->splicer->rows; i++)
    self->rows[i].items += counts[i];
  return spec_splicer_copy (self->splicer, error);
}

gboolean
spec_row_pages_take (SpecRowPages *self, const guint8 *ends, guint8 *to, GError **error)
{
  const gint64 size = self->page_items;
  g_autoptr (GPtrArray) rows = g_ptr_array_new ();
  guint most_pages = 0;
  for (gsize i = 0; i < self->splicer->rows; i++) {
    if (ends[i]) {
      g_ptr_array_add (rows, &self->rows[i]);
      most_pages = MAX (most_pages, self->rows[i].pages->len);
    }
  }
  for (guint page = 0; page < most_pages; page++) {
    gint64 place = page * size;
    for (guint i = 0; i < rows->len; i++) {
      const Row *row = rows->pdata[i];
      if (page < row->pages->len) {
        spec_splicer_list_copy (self->splicer, to + place * self->item_bytes,
            row->pages->pdata[page], MIN (row->items - page * size, size) * self->item_bytes);
        g_ptr_array_add (self->free_pages, row->pages->pdata[page]);
      }
      place += row->items;
    }
  }
  for (guint i = 0; i < rows->len; i++) {
    Row *row = rows->pdata[i];
    g_ptr_array_set_size (row->pages, 0);
    row->items = 0;
  }
  return spec_splicer_copy (self->splicer, error);
}
