/* Memory as the card and the C library report it, and a neighbour that fills the card. */
#pragma once

#include <glib.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SPEC_SANITIZED TRUE
#else
#define SPEC_SANITIZED FALSE
#endif

/* The driver takes the card's memory in pages of this size. */
#define SPEC_CARD_PAGE ((gint64) 2 << 20)

/* 0 on the CPU back end. */
gint64 spec_card_free_bytes (void);
gint64 spec_card_total_bytes (void);

/* The heap and pinned memory in use. A sanitizer hides the heap. */
gint64 spec_host_bytes (void);

/* Holds plain device allocations, as another user of the card would. */
typedef GPtrArray SpecNeighbour;

/* Takes all but about `free_bytes`; with 0, all that it can get. */
SpecNeighbour *spec_neighbour_new (gint64 free_bytes);

/* Leaves about `free_bytes`, in pieces of `piece_bytes`. */
SpecNeighbour *spec_neighbour_new_scattered (gint64 free_bytes, gint64 piece_bytes);

void spec_neighbour_free (SpecNeighbour *neighbour);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecNeighbour, spec_neighbour_free)
