/* Decodes with libsndfile. */
#include <sndfile.h>

#include "io/reader/decoder.h"

#define PIPE_SIZE (G_MAXINT64 / 4)
/* libsndfile waits until a read is full, and tells of damage only for a whole read. */
#define STEP_SAMPLES 4096
/* libsndfile fills up a block that is cut from the one before it, so a seek reads that too. */
#define LEAD_IN_SAMPLES 16384

typedef struct {
  SpecReader reader;
  SpecSndfileInput input;
  gint64 offset; /* from input.start */
  SNDFILE *file;
  SF_INFO header;
  gboolean ended;
} Sndfile;

static sf_count_t
view_get_size (void *data)
{
  const Sndfile *self = data;
  return self->input.end < 0 ? PIPE_SIZE : self->input.end - self->input.start;
}

static sf_count_t
view_seek (sf_count_t offset, int whence, void *data)
{
  Sndfile *self = data;
  const gint64 base = whence == SEEK_SET ? 0
      : whence == SEEK_CUR               ? self->offset
                                         : view_get_size (self);
  if (offset < -base || offset > PIPE_SIZE - base)
    return -1;
  return self->offset = base + offset;
}

static sf_count_t
view_read (void *out, sf_count_t count, void *data)
{
  Sndfile *self = data;
  const SpecSndfileInput *input = &self->input;
  const gint64 first = input->start + self->offset;
  count = MIN (count, view_get_size (self) - self->offset);
  count = count > 0 ? spec_bytes_read (self->reader.bytes, first, out, count) : 0;
  for (gint64 i = 0, at = input->patch_offset - first; i < input->patch_size; i++, at++)
    if (at >= 0 && at < count)
      ((guint8 *) out)[at] = input->patch[i];
  self->offset += count;
  return count;
}

static sf_count_t
view_tell (void *data)
{
  return ((const Sndfile *) data)->offset;
}

static void
close_file (SpecReader *reader)
{
  g_clear_pointer (&((Sndfile *) reader)->file, sf_close);
}

static gboolean
open_file (Sndfile *self)
{
  SF_VIRTUAL_IO view = {
      .get_filelen = view_get_size, .seek = view_seek, .read = view_read, .tell = view_tell};
  close_file (&self->reader);
  self->offset = 0;
  self->ended = FALSE;
  self->header = !self->input.raw_subformat
      ? (SF_INFO){0}
      : (SF_INFO){.samplerate = self->input.raw_rate,
            .channels = 1,
            .format = SF_FORMAT_RAW | self->input.raw_subformat};
  self->file = sf_open_virtual (&view, SFM_READ, &self->header, self);
  return self->file != NULL;
}

static gint64
decode (Sndfile *self, void *samples, gint64 count)
{
  switch (self->reader.info.format) {
    case SPEC_FORMAT_S16:
      return sf_readf_short (self->file, samples, count);
    case SPEC_FORMAT_S32:
      return sf_readf_int (self->file, samples, count);
    case SPEC_FORMAT_F64:
      return sf_readf_double (self->file, samples, count);
    default:
      return sf_readf_float (self->file, samples, count);
  }
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Sndfile *self = (Sndfile *) reader;
  const gsize sample_bytes = spec_reader_get_sample_bytes (reader);
  const gint64 stated = self->input.stated_length;
  gint64 done = 0;
  while (done < most && !self->ended && !(done > 0 && reader->info.is_pipe)) {
    const gint64 position = reader->position + done;
    gint64 wanted = MIN (most - done, STEP_SAMPLES);
    if (position < stated)
      wanted = MIN (wanted, stated - position);
    const gint64 count = stated > 0 && position == stated
        ? 0
        : decode (self, (guint8 *) samples + done * sample_bytes, wanted);
    self->ended = count <= 0;
    done += MAX (count, 0);

    if (count == wanted && sf_error (self->file) != SF_ERR_NO_ERROR)
      spec_reader_report_damage (reader, position);
    else if (count < wanted && sf_error (self->file) != SF_ERR_NO_ERROR && stated == 0)
      spec_reader_report_cut (reader, position + count, -1);
  }
  if (done == 0 && reader->position < stated)
    spec_reader_report_cut (reader, reader->position, stated);
  return done;
}

/* Each block of these codings stands alone, so libsndfile's seeks in them are exact. */
static gboolean
can_seek (const Sndfile *self)
{
  const int container = self->header.format & SF_FORMAT_TYPEMASK;
  const int coding = self->header.format & SF_FORMAT_SUBMASK;
  return container == SF_FORMAT_WAV &&
      (coding == SF_FORMAT_MS_ADPCM || coding == SF_FORMAT_IMA_ADPCM);
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Sndfile *self = (Sndfile *) reader;
  const gint64 target = MIN (position, self->input.stated_length) - LEAD_IN_SAMPLES;
  const gboolean can_go_on = self->file && !reader->lost_place && position >= reader->position;
  if (self->file && !reader->lost_place && can_seek (self) &&
      target > (can_go_on ? reader->position : 0)) {
    self->ended = FALSE;
    if (sf_seek (self->file, target, SEEK_SET) == target)
      return target;
  } else if (can_go_on) {
    return reader->position;
  }
  if (open_file (self))
    return 0;
  self->ended = TRUE;
  spec_reader_refuse (
      reader->name, error, SPEC_READER_ERROR_BAD_FILE, "changed while it was read.");
  return -1;
}

static SpecFormat
choose_format (int subformat)
{
  switch (subformat) {
    case SF_FORMAT_FLOAT:
      return SPEC_FORMAT_F32;
    case SF_FORMAT_DOUBLE:
      return SPEC_FORMAT_F64;
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_DWVW_24:
    case SF_FORMAT_DWVW_N:
      return SPEC_FORMAT_S32;
    default:
      return SPEC_FORMAT_S16;
  }
}

SpecReader *
spec_sndfile_open (SpecBytes *bytes, const SpecSndfileInput *input)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = close_file};
  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Sndfile), bytes);
  Sndfile *self = (Sndfile *) reader;
  self->input = *input;
  if (!open_file (self) || self->header.samplerate < 1 || self->header.channels < 1)
    return NULL;

  if (input->stated_length == 0 && self->header.frames < PIPE_SIZE)
    self->input.stated_length = self->header.frames;
  reader->info.format = choose_format (self->header.format & SF_FORMAT_SUBMASK);
  reader->stored_rate = self->header.samplerate;
  reader->info.channels = self->header.channels;
  reader->info.encoding = "libsndfile";
  reader->length = self->input.stated_length;
  return g_steal_pointer (&reader);
}
