#include "tests/robustness/memory.h"

#include <malloc.h>

#include "cuda/device.h"
#include "tests/cuda/double.h"
#include "tests/robustness/cases.h"
#include "tests/robustness/injector.h"

#define SMALLEST_BLOCK 256

static SpecGpuInfo
measure_card (void)
{
  g_auto (SpecDeviceScope) scope = {0};
  SpecGpuInfo card = {0};
  if (spec_test_on_gpu ())
    spec_expect (spec_device_enter (&scope, 0, NULL) &&
            spec_cuda->memory_info (&card.free_bytes, &card.total_bytes) == SPEC_STATUS_OK,
        "the card does not say how much is free");
  return card;
}

gint64
spec_card_free_bytes (void)
{
  return measure_card ().free_bytes;
}

gint64
spec_card_total_bytes (void)
{
  return measure_card ().total_bytes;
}

gint64
spec_host_bytes (void)
{
  const SpecLedger ledger = spec_injector_read_ledger ();
  if (SPEC_SANITIZED)
    return ledger.pinned_bytes;
  /* The double takes both kinds of memory from the heap. */
  const struct mallinfo2 heap = mallinfo2 ();
  return heap.uordblks + heap.hblkhd +
      (spec_test_on_double () ? -ledger.device_bytes : ledger.pinned_bytes);
}

static gboolean
take_block (SpecNeighbour *neighbour, gint64 size)
{
  g_auto (SpecDeviceScope) scope = {0};
  void *block = NULL;
  /* Meson has malloc () fill all that it hands out. On the double that would be the whole card,
   * which nothing ever reads. */
  const char *filling = g_getenv ("MALLOC_PERTURB_");
  mallopt (M_PERTURB, 0);
  const gboolean is_taken = spec_device_enter (&scope, 0, NULL) &&
      spec_injector_get_inner ()->alloc (SPEC_MEMORY_DEVICE, size, &block) == SPEC_STATUS_OK;
  mallopt (M_PERTURB, filling ? (int) g_ascii_strtoll (filling, NULL, 10) : 0);
  if (is_taken)
    g_ptr_array_add (neighbour, block);
  return is_taken;
}

static void
release_block (gpointer block)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (spec_device_enter_to_free (&scope, 0))
    spec_injector_get_inner ()->release (SPEC_MEMORY_DEVICE, block);
}

SpecNeighbour *
spec_neighbour_new (gint64 free_bytes)
{
  SpecNeighbour *neighbour = g_ptr_array_new_with_free_func (release_block);
  for (gint64 size = (gint64) 1 << 40; size >= SPEC_CARD_PAGE; size /= 2)
    while (spec_card_free_bytes () - size > free_bytes - SPEC_CARD_PAGE / 2 &&
        take_block (neighbour, size)) {
    }

  /* Pages that are partly used count as taken, but small blocks still fit into them. */
  for (gint64 size = SPEC_CARD_PAGE / 2; free_bytes == 0 && size >= SMALLEST_BLOCK; size /= 2)
    while (take_block (neighbour, size)) {
    }
  return neighbour;
}

SpecNeighbour *
spec_neighbour_new_scattered (gint64 free_bytes, gint64 piece_bytes)
{
  SpecNeighbour *neighbour = spec_neighbour_new (2 * free_bytes);
  const gint first_piece = neighbour->len;
  while (take_block (neighbour, piece_bytes)) {
  }
  for (gint i = (gint) neighbour->len - 2; i >= first_piece; i -= 2)
    g_ptr_array_remove_index (neighbour, i);
  spec_double_machine.largest_block = piece_bytes;
  return neighbour;
}

void
spec_neighbour_free (SpecNeighbour *neighbour)
{
  g_ptr_array_unref (neighbour);
  spec_double_machine.largest_block = G_MAXSIZE;
}
