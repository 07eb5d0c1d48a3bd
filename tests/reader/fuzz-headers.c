/* Feeds changed copies of files to every header parser, as a file and through a pipe.
 *
 *   fuzz-headers ROUNDS SEED FILE...
 *
 * A crash leaves its input in the current folder, as fuzzed.*. */
#include <glib/gstdio.h>
#include <ogg/ogg.h>
#include <stdio.h>
#include <unistd.h>

#include "io/reader/decoder.h"

#define MOST_BYTES (60 * 1024) /* a pipe holds this much */
#define SAMPLE_BYTES (1024 * 1024)
#define MOST_READS 64
#define SECONDS_A_FILE 30

static guint opened;

static void
read_through (SpecReader *reader)
{
  static double samples[SAMPLE_BYTES / sizeof (double)];
  const SpecReaderInfo *info = spec_reader_get_info (reader);
  g_assert_true (spec_rate_is_in_range (info->rate) && info->channels > 0);

  const gint64 length = spec_reader_get_length (reader);
  const gint64 most = SAMPLE_BYTES / spec_reader_get_sample_bytes (reader);
  gint64 total = 0;
  gint64 count = 1;
  for (guint i = 0; i < MOST_READS && count > 0; i++) {
    SpecReaderPlace place;
    count = spec_reader_read (reader, samples, most, &place, NULL);
    g_assert_true (count <= most);
    /* Only a file with several runs has gaps. */
    if (reader->runs && count >= 0 && (count == 0 || place.starts_run))
      total = MAX (total, place.position);
    g_assert_true (count <= 0 || place.position == total);
    total += count;
  }
  /* Fewer samples than were promised never come in silence. FFmpeg only estimates. */
  if (count == 0 && total < length && !g_str_equal (info->encoding, "FFmpeg"))
    g_assert_nonnull (spec_reader_get_shortfall (reader));
  if (!info->is_pipe && spec_reader_seek (reader, MAX (total, 0) / 2, NULL))
    spec_reader_read (reader, samples, 1, NULL, NULL);
}

static void
open_and_read (const char *path)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecReader) reader = spec_reader_open (path, NULL, &error);
  g_assert_true (!reader != !error);
  g_assert_true (reader || g_utf8_validate (error->message, -1, NULL));
  opened += reader != NULL;
  if (reader)
    read_through (reader);
}

static void
try_input (const char *path, const guint8 *data, gsize size)
{
  alarm (SECONDS_A_FILE);
  FILE *file = fopen (path, "wb");
  g_assert_true (file && fwrite (data, 1, size, file) == size && fclose (file) == 0);
  open_and_read (path);

  int ends[2];
  g_assert_true (pipe (ends) == 0 && write (ends[1], data, size) == (gssize) size);
  close (ends[1]);
  g_autofree char *pipe_path = g_strdup_printf ("/dev/fd/%d", ends[0]);
  open_and_read (pipe_path);
  close (ends[0]);
}

/* Headers lie near the ends of a file, and break on values at the ends of their ranges. */
static gsize
change (GRand *random, guint8 *data, gsize size)
{
  static const guint8 extremes[] = {0, 0, 1, 0x7F, 0x80, 0xFF, 0xFF, '9'};
  const gsize scale = (gsize) 16 << g_rand_int_range (random, 0, 12);
  const gsize reach = MIN (size, scale);
  const gsize distance = g_rand_int_range (random, 0, reach);
  const gsize at = g_rand_int_range (random, 0, 4) ? distance : size - 1 - distance;
  const gsize wanted = (gsize) 1 << g_rand_int_range (random, 0, 4);
  const gsize count = MIN (size - at, wanted);
  switch (g_rand_int_range (random, 0, 8)) {
    case 0:
      return at + 1;
    case 1:
      memmove (data + at, data + at + count, size - at - count);
      return MAX (size - count, 1);
    case 2:
      memmove (data + at, data + g_rand_int_range (random, 0, size - count + 1), count);
      return size;
    case 3:
    case 4:
      memset (data + at, extremes[g_rand_int_range (random, 0, sizeof extremes)], count);
      return size;
    default:
      data[at] ^= 1 << g_rand_int_range (random, 0, 8);
      return size;
  }
}

/* Without right checksums, no change would get past libogg. Vorbis's codebooks are left to fail
 * theirs: libvorbis parses them, and divides by zero on some that are forged. */
static void
mend_ogg_checksums (guint8 *data, gsize size)
{
  enum {
    HEADER_BYTES = 27
  };
  for (gsize at = 0; at + HEADER_BYTES <= size && memcmp (data + at, "OggS", 4) == 0;) {
    ogg_page page = {.header = data + at, .header_len = HEADER_BYTES + data[at + HEADER_BYTES - 1]};
    for (long i = HEADER_BYTES; i < page.header_len && at + i < size; i++)
      page.body_len += page.header[i];
    at += page.header_len + page.body_len;
    if (at > size)
      break;
    page.body = page.header + page.header_len;
    if (!memmem (page.body, page.body_len, "\3vorbis", 7) &&
        !memmem (page.body, page.body_len, "\5vorbis", 7))
      ogg_page_checksum_set (&page);
  }
}

int
main (int argc, char **argv)
{
  g_assert_cmpint (argc, >, 3);
  const guint64 rounds = g_ascii_strtoull (argv[1], NULL, 10);
  g_autoptr (GRand) random = g_rand_new_with_seed (g_ascii_strtoull (argv[2], NULL, 10));
  for (int i = 3; i < argc; i++) {
    g_autofree char *original = NULL;
    g_autofree char *path = g_strconcat ("fuzzed", strrchr (argv[i], '.'), NULL);
    gsize original_size = 0;
    g_assert_true (g_file_get_contents (argv[i], &original, &original_size, NULL));
    g_assert_cmpuint (original_size, <=, MOST_BYTES);
    for (guint64 round = 0; round < rounds; round++) {
      g_autofree guint8 *data = g_memdup2 (original, original_size);
      gsize size = original_size;
      for (gint changes = g_rand_int_range (random, 1, 5); changes > 0; changes--)
        size = change (random, data, size);
      mend_ogg_checksums (data, size);
      try_input (path, data, size);
    }
    g_unlink (path);
  }
  printf ("%u\n", opened);
  return 0;
}
