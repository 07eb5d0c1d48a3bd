/* Reads the samples of a NumPy .npy file, with one axis or two. */
#include "io/npy.h"

#include "io/reader/pcm/layout.h"

/* Unless the user tells the channels, the samples' axis is at least so many times as long. */
#define LEAST_AXIS_RATIO 16

/* Where the channels lie one after another, a strip of each is read at a time. */
#define STRIP_BYTES (64 * 1024)
#define ALL_STRIPS_BYTES (16 * 1024 * 1024)
#define CACHE_LINE_BYTES 64 /* between two strips, so that they do not share the cache's sets */
#define TILE_SAMPLES 256

typedef struct {
  SpecReader reader;
  SpecNpyHeader header;
  guint channels; /* a complex one counts once */
  gint64 stated;  /* the samples that the header tells of */

  guint8 *strips; /* NULL if the channels are interleaved */
  gint64 strip_room;
  gint64 strip_first;
  gint64 strip_end;
} Npy;

/* The bytes of a real value, or of one part of a complex one. */
static guint
get_value_bytes (const SpecNpyHeader *header)
{
  return header->item_bytes / (header->kind == 'c' ? 2 : 1);
}

static gsize
get_strip_stride (const Npy *self)
{
  return self->strip_room * self->header.item_bytes + CACHE_LINE_BYTES;
}

/* Reading */

static gboolean
load_strips (Npy *self)
{
  const SpecReader *reader = &self->reader;
  const gint64 width = self->header.item_bytes;
  const gint64 count = MIN (self->strip_room, reader->length - reader->position);
  self->strip_first = self->strip_end = reader->position;
  for (guint channel = 0; channel < self->channels; channel++) {
    const gint64 item = channel * self->stated + reader->position;
    if (spec_bytes_read (reader->bytes, (gint64) self->header.data_start + item * width,
            self->strips + channel * get_strip_stride (self),
            count * width) != (gsize) (count * width))
      return FALSE;
  }
  self->strip_end += count;
  return TRUE;
}

/* It is inlined for each width, so that an item is copied by one instruction. */
static inline __attribute__ ((always_inline)) void
interleave (const Npy *self, guint8 *to, const guint8 *from, gsize count, gsize width)
{
  const gsize channels = self->channels, stride = get_strip_stride (self);
  if (channels == 2) {
    for (gsize i = 0; i < count; i++) {
      memcpy (to + 2 * i * width, from + i * width, width);
      memcpy (to + (2 * i + 1) * width, from + stride + i * width, width);
    }
    return;
  }
  for (gsize tile = 0; tile < count; tile += TILE_SAMPLES)
    for (gsize channel = 0; channel < channels; channel++)
#pragma GCC unroll 8
      for (gsize i = tile; i < MIN (tile + TILE_SAMPLES, count); i++)
        memcpy (to + (i * channels + channel) * width, from + channel * stride + i * width, width);
}

static gint64
read_planes (Npy *self, guint8 *samples, gint64 most)
{
  const gint64 position = self->reader.position;
  if ((position < self->strip_first || position >= self->strip_end) && !load_strips (self))
    return 0;
  const gsize width = self->header.item_bytes;
  const guint8 *from = self->strips + (position - self->strip_first) * width;
  const gint64 count = MIN (most, self->strip_end - position);
  if (width == 1)
    interleave (self, samples, from, count, 1);
  else if (width == 2)
    interleave (self, samples, from, count, 2);
  else if (width == 4)
    interleave (self, samples, from, count, 4);
  else if (width == 8)
    interleave (self, samples, from, count, 8);
  else
    interleave (self, samples, from, count, 16);
  return count;
}

/* Gives the stored items, interleaved. */
static gint64
read_items (Npy *self, guint8 *samples, gint64 most)
{
  SpecReader *reader = &self->reader;
  const gint64 unit = (gint64) self->channels * self->header.item_bytes, first = reader->position;
  if (!self->strips) {
    const gint64 got = (gint64) spec_bytes_read_ready (
        reader->bytes, (gint64) self->header.data_start + first * unit, samples, most * unit, unit);
    /* A pipe that has ended inside a sample cannot go back to that sample's start. */
    if (got % unit != 0 && !spec_bytes_has_error (reader->bytes))
      reader->length = first + got / unit;
    return got / unit;
  }
  gint64 done = 0;
  for (gint64 count = 1; count > 0 && done < most; reader->position = first + (done += count))
    count = read_planes (self, samples + done * unit, most - done);
  reader->position = first;
  return done;
}

/* From the end, since the floats take the halves' place. */
static void
widen_halves (guint8 *values, gsize count)
{
  SpecHalf halves[1024];
  while (count > 0) {
    const gsize some = MIN (count, G_N_ELEMENTS (halves));
    count -= some;
    memcpy (halves, values + count * sizeof *halves, some * sizeof *halves);
    spec_halves_to_floats (halves, some, (float *) values + count);
  }
}

/* Integers of 64 bits are no recorder's format, but what NumPy makes of any whole numbers. So they
 * have no full scale, and keep their values. */
static void
convert_to_doubles (guint8 *values, gsize count, gboolean is_signed)
{
  for (gsize i = 0; i < count; i++, values += sizeof (double)) {
    gint64 bits;
    memcpy (&bits, values, sizeof bits);
    const double value = is_signed || bits >= 0 ? (double) bits : (double) (guint64) bits;
    memcpy (values, &value, sizeof value);
  }
}

static void
convert (const SpecNpyHeader *header, guint8 *values, gsize count)
{
  const guint width = get_value_bytes (header);
  const gboolean is_offset = header->kind == 'u' && (width == 2 || width == 4);
  spec_pcm_make_native (values, count, width, header->big_endian, is_offset);
  if (header->kind == 'f' && width == 2)
    widen_halves (values, count);
  else if ((header->kind == 'i' || header->kind == 'u') && width == 8)
    convert_to_doubles (values, count, header->kind == 'i');
}

static void
check_end (Npy *self)
{
  SpecReader *reader = &self->reader;
  const gint64 end =
      (gint64) self->header.data_start + self->stated * self->channels * self->header.item_bytes;
  if (reader->position < self->stated)
    spec_reader_report_cut (reader, reader->position, self->stated);
  else if (spec_bytes_match (reader->bytes, end, SPEC_NPY_MAGIC))
    spec_reader_report_joined_file (reader);
  else if (spec_bytes_peek (reader->bytes, end, 1))
    spec_reader_fall_short (reader, "holds more than its header says. The rest was not read.");
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Npy *self = (Npy *) reader;
  most = MIN (most, reader->length - reader->position);
  const gint64 count = most > 0 ? read_items (self, samples, most) : 0;
  convert (&self->header, samples, count * reader->info.channels);
  if (count == 0)
    check_end (self);
  return count;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  return MIN (position, reader->length);
}

static void
finalize (SpecReader *reader)
{
  g_free (((Npy *) reader)->strips);
}

/* Opening */

static gboolean
read_header (SpecBytes *bytes, SpecNpyHeader *header)
{
  const guint8 *start = spec_bytes_peek (bytes, 0, SPEC_NPY_PREAMBLE_BYTES);
  const gsize size = start ? spec_npy_measure_header (start) : 0;
  start = spec_bytes_peek (bytes, 0, size);
  return start && spec_npy_parse_header (start, size, header);
}

gboolean
spec_npy_may_be_result (const char *path)
{
  g_autoptr (SpecBytes) bytes = g_file_test (path, G_FILE_TEST_IS_REGULAR)
      ? spec_bytes_open (path, &(SpecReaderOptions){0}, NULL)
      : NULL;
  SpecNpyHeader header;
  return !bytes || !read_header (bytes, &header) || spec_npy_is_like_result (&header);
}

/* Returns the rest of a sentence that starts with the file's name, or NULL if all is well. */
static const char *
find_fault_of_type (const SpecNpyHeader *header)
{
  if (spec_npy_is_real (header) ||
      (header->kind == 'c' && (header->item_bytes == 8 || header->item_bytes == 16)))
    return NULL;
  if (header->kind == 'O')
    return "holds Python objects, not samples. Save one array of numbers with numpy.save.";
  if (header->kind == 'V')
    return "holds records, not samples. Save the field with the samples by itself.";
  return "holds values that are not integers, floats or complex numbers of up to 64 bits a part. "
         "Convert them with astype.";
}

/* Returns which of two axes holds the channels, or -1 with an error. */
static gint
find_channel_axis (
    const char *name, const char *shape, const guint64 sizes[2], guint given, GError **error)
{
  const guint shorter = sizes[0] == 0 || (sizes[1] != 0 && sizes[1] <= sizes[0]);
  if (sizes[0] == sizes[1] && sizes[0] > 1)
    spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has the shape %s, so nothing tells its channels from its samples. Save it with one sample "
        "fewer, and set {--channels}.",
        shape);
  else if (given && (given == sizes[0] || given == sizes[1]))
    return given == sizes[1];
  else if (given)
    spec_reader_refuse (name, error, SPEC_READER_ERROR_OPTIONS,
        "has the shape %s, but {--channels} is %u.", shape, given);
  else if (sizes[shorter] <= 1 || sizes[!shorter] == 0 ||
      sizes[!shorter] / LEAST_AXIS_RATIO >= sizes[shorter])
    return (gint) shorter;
  else
    spec_reader_refuse (name, error, SPEC_READER_ERROR_OPTIONS,
        "has the shape %s, which may be [samples, channels] or [channels, samples]. Set "
        "{--channels} to the number of channels.",
        shape);
  return -1;
}

static SpecFormat
choose_format (const SpecNpyHeader *header)
{
  const guint width = get_value_bytes (header);
  const gboolean is_float = header->kind == 'f' || header->kind == 'c' || width == 8;
  SpecPcmLayout layout = {0};
  spec_pcm_layout_set_linear (&layout, is_float ? MAX (width, 4) : width, is_float);
  return header->kind == 'u' && width == 1 ? SPEC_FORMAT_U8 : layout.format;
}

/* A file that is cut gives the samples that all its channels have. */
static gboolean
find_length (Npy *self, gboolean is_planar, GError **error)
{
  SpecReader *reader = &self->reader;
  const gint64 size = spec_bytes_get_size (reader->bytes);
  const gint64 items = (size - (gint64) self->header.data_start) / self->header.item_bytes;
  const gint64 found = size < 0 ? self->stated
      : is_planar               ? items - (self->channels - 1) * self->stated
                                : items / self->channels;
  reader->length = MIN (found, self->stated);
  if (found <= 0 && is_planar)
    spec_reader_refuse (reader->name, error, SPEC_READER_ERROR_BAD_FILE,
        "is cut short. Its %u channels lie one after another, and the last is missing altogether.",
        self->channels);
  return found > 0 || !is_planar;
}

static SpecReader *
new_reader (SpecBytes *bytes, const SpecNpyHeader *header, guint channels, gint64 samples,
    gboolean is_planar, GError **error)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = finalize};
  if (is_planar)
    spec_bytes_make_seekable (bytes);
  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Npy), bytes);
  Npy *self = (Npy *) reader;
  self->header = *header;
  self->channels = channels;
  self->stated = samples;
  reader->info.format = choose_format (header);
  reader->info.is_iq = header->kind == 'c';
  reader->info.channels = channels * (reader->info.is_iq ? 2 : 1);
  reader->info.encoding = "NumPy";
  if (!find_length (self, is_planar, error))
    return NULL;
  if (is_planar) {
    self->strip_room = MIN (STRIP_BYTES, ALL_STRIPS_BYTES / channels) / header->item_bytes;
    self->strips = g_malloc_n (channels, get_strip_stride (self));
  }
  return g_steal_pointer (&reader);
}

SpecReader *
spec_npy_open (SpecBytes *bytes, const SpecReadingSettings *settings, GError **error)
{
  const char *name = spec_bytes_get_name (bytes);
  SpecNpyHeader header;
  if (!read_header (bytes, &header))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has a header that is cut or damaged, so it cannot be read as .npy.");
  if (find_fault_of_type (&header))
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_BAD_FILE, "%s", find_fault_of_type (&header));
  g_autofree char *shape = spec_npy_dup_shape (&header);
  if (header.rank < 1 || header.rank > 2)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has the shape %s, %s. Samples have one axis, or two with the channels.", shape,
        spec_npy_is_like_result (&header) ? "like a result of gpuspectrogram, which holds spectra"
                                          : "which is not a recording's");

  const guint64 sizes[2] = {header.sizes[0], header.rank == 2 ? header.sizes[1] : 1};
  const gint axis = find_channel_axis (name, shape, sizes, settings->channels, error);
  if (axis < 0)
    return NULL;
  const guint64 channels = sizes[axis], samples = sizes[!axis];
  if (channels < 1 || channels > SPEC_READER_MOST_CHANNELS / (header.kind == 'c' ? 2 : 1) ||
      samples > G_MAXINT64 / 4 / channels / header.item_bytes)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has the shape %s, which has no channel, or too many channels or samples.", shape);
  if (settings->sample_rate == 0)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_OPTIONS,
        "is a NumPy array, which does not tell its rate, so set {--sample-rate}.");

  const gboolean is_planar = channels > 1 && samples > 1 && (axis == 0) != header.column_major;
  SpecReader *reader = new_reader (bytes, &header, channels, (gint64) samples, is_planar, error);
  if (reader)
    reader->stored_rate = settings->sample_rate;
  return reader;
}
