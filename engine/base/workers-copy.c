#include "engine/base/workers.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LINE_BYTES ((gsize) 64)
#define PAGE_BYTES ((gsize) 4096)

/* About 10 us of work, so that threads finish together. */
#define PIECE_BYTES ((gsize) 64 * 1024)

/* A smaller copy is over before a helper has woken. */
#define MIN_SHARED_BYTES ((gsize) 512 * 1024)

/* Memory is saturated by then. */
#define MAX_CHOSEN_THREADS 12

typedef struct {
  guint8 *to; /* aligned to a cache line */
  const guint8 *from;
} Copy;

#ifdef __SSE2__
static inline void
stream_line (guint8 *to, const guint8 *from)
{
  for (gsize i = 0; i < LINE_BYTES; i += sizeof (__m128i))
    _mm_stream_si128 ((__m128i *) (to + i), _mm_loadu_si128 ((const __m128i *) (from + i)));
}
#endif

/* Non-temporal stores save reading the destination first. The hardware prefetches page by page,
 * so walking several pages together keeps more reads in flight. */
static void
copy_piece (gpointer data, guint piece, guint worker)
{
  const Copy *copy = data;
  guint8 *to = copy->to + piece * PIECE_BYTES;
  const guint8 *from = copy->from + piece * PIECE_BYTES;
#ifdef __SSE2__
  const gsize group_bytes = 4 * PAGE_BYTES;
  for (gsize group = 0; group < PIECE_BYTES; group += group_bytes) {
    for (gsize line = group; line < group + PAGE_BYTES; line += LINE_BYTES) {
      for (gsize at = line; at < line + group_bytes; at += PAGE_BYTES)
        stream_line (to + at, from + at);
    }
  }
  _mm_sfence ();
#else
  memcpy (to, from, PIECE_BYTES);
#endif
}

/* Leaves a quarter of the cores to the rest of the pipeline. */
static guint
choose_threads (void)
{
  const guint cores = spec_usable_cores ();
  return MIN (cores - cores / 4, MAX_CHOSEN_THREADS);
}

void
spec_workers_copy (void *to, const void *from, gsize size, guint threads)
{
  if (size < MIN_SHARED_BYTES) {
    if (size > 0)
      memcpy (to, from, size);
    return;
  }

  const gsize head = -(guintptr) to % LINE_BYTES;
  const gsize pieces = (size - head) / PIECE_BYTES;
  const gsize body = pieces * PIECE_BYTES;
  Copy copy = {(guint8 *) to + head, (const guint8 *) from + head};

  memcpy (to, from, head);
  spec_workers_run (copy_piece, &copy, pieces, threads ? threads : choose_threads ());
  memcpy (copy.to + body, copy.from + body, size - head - body);
}
