#include "engine/run/clipping.h"

#include <math.h>

#define BLOCK_VALUES 3840 /* under 256 vectors, so that a byte can count what one lane finds */
#define VECTOR_BYTES 16
#define PERIOD_BYTES 96 /* whole vectors, and whole values of any width */

/* The largest positive value of so many bits, where full scale is 1. */
#define LARGEST(bits) (1 - 1.0 / (1 << ((bits) -1)))

/* A mark is 0, 1 for a clipped value, or has this bit for a float beyond full scale. */
#define BEYOND 2

typedef guint8 Bytes __attribute__ ((vector_size (VECTOR_BYTES)));

/* A stretch of interleaved samples, or of one plane, with a mark for each clipped value. */
typedef struct {
  gint64 first;
  guint count;
  guint taken;
  guint first_channel;
  guint channels;
  guint8 all_marks; /* their bits together */
  guint8 marks[];
} Block;

/* Near full scale or beyond it, a float's top 16 bits are large too, without the sign. */
static gboolean
may_have_large_floats (const guint8 *values, gsize size, SpecFormat format)
{
  gint16 highest[PERIOD_BYTES / 2] = {0};
  for (gsize at = 0; at < size; at += PERIOD_BYTES)
    for (guint i = 0; i < G_N_ELEMENTS (highest); i++) {
      gint16 word;
      memcpy (&word, values + at + i * sizeof word, sizeof word);
      highest[i] = MAX (highest[i], (gint16) (word & G_MAXINT16));
    }
  const guint words = spec_format_bytes (format) / sizeof *highest;
  gint16 top = 0;
  for (guint i = G_BYTE_ORDER == G_BIG_ENDIAN ? 0 : words - 1; i < G_N_ELEMENTS (highest);
       i += words)
    top = MAX (top, highest[i]);
  return top >= (format == SPEC_FORMAT_F32 ? 0x3F7F : 0x3FEF);
}

/* Near full scale, an integer's top byte is 0x7F or 0x80, or 0xFF or 0 if it is unsigned. */
static gboolean
may_have_large_integers (const guint8 *values, gsize size, const SpecInput *input)
{
  const guint8 shift = spec_format_is_unsigned (input->format) ? 0xFF : 0x7F;
  guint8 highest[PERIOD_BYTES] = {0};
  for (gsize at = 0; at < size; at += PERIOD_BYTES)
    for (guint i = 0; i < PERIOD_BYTES; i++)
      highest[i] = MAX (highest[i], (guint8) (values[at + i] + shift));
  const guint width = spec_format_bytes (input->format);
  const guint unused = input->format == SPEC_FORMAT_S24_32;
  guint8 top = 0;
  for (guint i = input->big_endian ? unused : width - 1 - unused; i < PERIOD_BYTES; i += width)
    top = MAX (top, highest[i]);
  return top >= 0xFE;
}

static gboolean
is_native (const SpecInput *input)
{
  return input->big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN);
}

/* Most audio comes nowhere near full scale, which a quick look at each value's top bits shows.
 * `count` is a multiple of PERIOD_BYTES. */
static gboolean
may_be_clipped (const guint8 *values, gsize count, const SpecInput *input)
{
  const gsize size = count * spec_format_bytes (input->format);
  if (!spec_format_is_float (input->format))
    return may_have_large_integers (values, size, input);
  return !is_native (input) || input->format == SPEC_FORMAT_F16 ||
      may_have_large_floats (values, size, input->format);
}

/* For a value or a magnitude whose full scale is `full`, and which `Type` holds exactly. */
#define IS_AT_TOP(Type, x, full)                                                                   \
  (((x) >= (Type) (LARGEST (24) * (full))) | ((x) == (Type) (LARGEST (20) * (full))) |             \
      ((x) == (Type) (LARGEST (16) * (full))))

static inline guint8
mark_float (float x)
{
  return IS_AT_TOP (float, fabsf (x), 1) | BEYOND * (fabsf (x) > 1);
}

static inline gboolean
is_clipped_int32 (gint32 x)
{
  return IS_AT_TOP (guint32, x < 0 ? -(guint32) x : (guint32) x, 0x1p31);
}

/* A loop for each usual type, which the compiler can vectorize. */
#define MARK_EACH(Type, condition)                                                                 \
  for (gsize i = 0; i < count; i++) {                                                              \
    Type x;                                                                                        \
    memcpy (&x, values + i * sizeof x, sizeof x);                                                  \
    any |= marks[i] = (condition);                                                                 \
  }

static guint8
mark_any_format (const guint8 *values, gsize count, const SpecInput *input, guint8 *marks)
{
  const SpecFormat format = input->format;
  const guint width = spec_format_bytes (format);
  const guint bits = format == SPEC_FORMAT_S24_32 ? 24 : 8 * width;
  guint8 any = 0;
  for (gsize i = 0; i < count; i++) {
    const double x = spec_sample_decode (values + i * width, format, input->big_endian);
    any |= marks[i] = spec_format_is_float (format)
        ? mark_float ((float) x)
        : is_clipped_int32 ((gint32) (x * (1U << (32 - bits))));
  }
  return any;
}

/* Returns the bits of all the marks. */
static guint8
mark (const guint8 *restrict values, gsize count, const SpecInput *input, guint8 *restrict marks)
{
  const SpecFormat format = input->format;
  guint8 any = 0;
  if (format == SPEC_FORMAT_U8) {
    MARK_EACH (guint8, (x == G_MAXUINT8) | (x <= 1))
  } else if (format == SPEC_FORMAT_S8) {
    MARK_EACH (gint8, (x == G_MAXINT8) | (x <= -G_MAXINT8))
  } else if (format == SPEC_FORMAT_S24 && !input->big_endian) {
    for (gsize i = 0; i < count; i++, values += 3) {
      const gint32 x = (gint32) ((guint32) values[2] << 24 | values[1] << 16 | values[0] << 8);
      any |= marks[i] = (guint8) (values[2] - 0x7F) <= 1 && is_clipped_int32 (x);
    }
  } else if (format == SPEC_FORMAT_S16 && is_native (input)) {
    MARK_EACH (gint16, (x == G_MAXINT16) | (x <= -G_MAXINT16))
  } else if (format == SPEC_FORMAT_S24_32 && is_native (input)) {
    MARK_EACH (guint32, is_clipped_int32 ((gint32) (x << 8)))
  } else if (format == SPEC_FORMAT_S32 && is_native (input)) {
    MARK_EACH (gint32, is_clipped_int32 (x))
  } else if (format == SPEC_FORMAT_F32 && is_native (input)) {
    MARK_EACH (float, mark_float (x))
  } else if (format == SPEC_FORMAT_F64 && is_native (input)) {
    MARK_EACH (double, mark_float ((float) x))
  } else {
    return mark_any_format (values, count, input, marks);
  }
  return any;
}

static void
add_block (SpecClipping *self, const SpecInput *input, const guint8 *values, const Block *place)
{
  const gsize count = (gsize) place->count * place->channels, quick = count - count % PERIOD_BYTES;
  guint8 last_marks[PERIOD_BYTES];
  if (!may_be_clipped (values, quick, input) &&
      !mark (values + quick * spec_format_bytes (input->format), count - quick, input, last_marks))
    return;
  g_autofree Block *block = g_malloc (sizeof *block + count);
  *block = *place;
  block->all_marks = mark (values, count, input, block->marks);
  if (!block->all_marks)
    return;
  g_mutex_lock (&self->lock);
  g_queue_push_tail (&self->blocks, g_steal_pointer (&block));
  g_mutex_unlock (&self->lock);
}

static void
add_chunk (SpecClipping *self, const SpecInput *input, const SpecChunk *chunk, gint64 first)
{
  const guint planes = input->planar ? input->channels : 1, channels = input->channels / planes;
  const gint64 step = MAX (BLOCK_VALUES / channels, 1);
  for (gint64 done = 0; chunk->data && done < chunk->count; done += step)
    for (guint plane = 0; plane < planes; plane++)
      add_block (self, input,
          chunk->data + spec_chunk_find_plane (chunk, plane) +
              done * spec_input_sample_stride (input),
          &(Block){first + done, MIN (step, chunk->count - done), 0, plane, channels, 0});
}

/* The same code again, with vectors that are twice as wide. */
#ifdef __x86_64__
__attribute__ ((target ("avx2"), flatten)) static void
add_chunk_with_avx2 (
    SpecClipping *self, const SpecInput *input, const SpecChunk *chunk, gint64 first)
{
  add_chunk (self, input, chunk, first);
}
#endif

void
spec_clipping_add (SpecClipping *self, const SpecInput *input, const SpecChunk *chunk, gint64 first)
{
#ifdef __x86_64__
  (__builtin_cpu_supports ("avx2") ? add_chunk_with_avx2 : add_chunk) (self, input, chunk, first);
#else
  add_chunk (self, input, chunk, first);
#endif
}

gboolean
spec_clipping_may_have (SpecClipping *self, gint64 end)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Block *block = g_queue_peek_head (&self->blocks);
  return block && block->first + block->taken < end;
}

/* Clipping may be everywhere, so few channels are summed in vectors. */
static void
add_marks (const guint8 *marks, guint samples, guint channels, guint64 *restrict counts)
{
  const guint groups = channels <= VECTOR_BYTES ? samples / VECTOR_BYTES : 0;
  for (guint vector = 0, channel = 0; groups > 0 && vector < channels; vector++) {
    Bytes sums = {0}, some;
    for (gsize group = 0; group < groups; group++) {
      memcpy (&some, marks + (group * channels + vector) * VECTOR_BYTES, sizeof some);
      sums += some;
    }
    for (guint lane = 0; lane < VECTOR_BYTES; lane++) {
      counts[channel] += sums[lane];
      channel = channel + 1 < channels ? channel + 1 : 0;
    }
  }
  for (gsize sample = (gsize) groups * VECTOR_BYTES; sample < samples; sample++)
    for (guint channel = 0; channel < channels; channel++)
      counts[channel] += marks[sample * channels + channel];
}

static void
count_marks (const Block *block, guint end, guint64 *counts)
{
  const guint8 *marks = block->marks + (gsize) block->taken * block->channels;
  const guint samples = end - block->taken;
  for (guint i = 0; block->all_marks & BEYOND && i < samples * block->channels; i++)
    if (marks[i] & BEYOND) {
      counts[0] = SPEC_UNKNOWN_COUNT;
      break;
    }
  if (counts[0] != SPEC_UNKNOWN_COUNT)
    add_marks (marks, samples, block->channels, counts + block->first_channel);
}

void
spec_clipping_take (SpecClipping *self, gint64 end, guint64 *counts)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  for (GList *link = self->blocks.head, *next; link; link = next) {
    Block *block = link->data;
    if (block->first + block->taken >= end)
      break;
    const guint taken = MIN (end - block->first, block->count);
    if (counts)
      count_marks (block, taken, counts);
    block->taken = taken;
    next = link->next;
    if (taken == block->count) {
      g_free (block);
      g_queue_delete_link (&self->blocks, link);
    }
  }
}

void
spec_clipping_clear (SpecClipping *self)
{
  g_queue_clear_full (&self->blocks, g_free);
  g_mutex_clear (&self->lock);
}
