/* Keeps all the items of many rows, in pages that the rows share. So its memory follows the sum of
 * the rows' lengths, and growing moves nothing. */
#pragma once

#include "engine/run/splicer.h"

typedef struct SpecRowPages SpecRowPages;

/* Borrows the splicer. */
SpecRowPages *spec_row_pages_new (SpecSplicer *splicer, gsize item_bytes);
void spec_row_pages_free (SpecRowPages *self);

/* Adds `counts` items to each row. They lie `stride` bytes apart from row to row. */
gboolean spec_row_pages_add (
    SpecRowPages *self, const guint8 *items, gsize stride, const gint64 *counts, GError **error);

/* Empties the rows whose `ends` is not 0. Their items go to `to`, one row right after another. */
gboolean spec_row_pages_take (SpecRowPages *self, const guint8 *ends, guint8 *to, GError **error);
