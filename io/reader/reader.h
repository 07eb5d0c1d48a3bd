/* Reads recordings: a file, a pipe, or a folder of one recorder's files. The usual formats are read
 * here, and the others by the module in io/ffmpeg.
 *
 * A sample is one value of every channel. Any number of readers may run at once, and each belongs
 * to one thread at a time. Nothing is printed. Messages are whole sentences that name the file. */
#pragma once

#include "engine/plan/rate.h"
#include "engine/plan/setting-table.h"

#define SPEC_READER_ERROR (spec_reader_error_quark ())
GQuark spec_reader_error_quark (void);

typedef enum {
  SPEC_READER_ERROR_NOT_FOUND,
  SPEC_READER_ERROR_SYSTEM,         /* the system could not open or read it */
  SPEC_READER_ERROR_UNKNOWN_FORMAT, /* it is not audio, or there is no decoder for it */
  SPEC_READER_ERROR_BAD_FILE,       /* the format is known, but no audio can be had from it */
  SPEC_READER_ERROR_OPTIONS,        /* an option is missing or wrong */
  SPEC_READER_ERROR_INTERRUPTED,
} SpecReaderError;

/* UTC is in nanoseconds since 1970, or this value where it is not known. */
#define SPEC_NO_UTC G_MININT64

typedef struct SpecReader SpecReader;

/* All zeros are the defaults, and `settings` lie within the ranges of their table. The reader
 * copies what it needs. */
typedef struct {
  SpecReadingSettings settings;

  /* The two callbacks get `data`, which must outlive the reader. They are called only from within
   * the reader's functions, on the thread that called those. */
  gpointer data;
  /* Gives the bytes, in place of a file. Returns how many it read, which may be fewer than `size`,
   * 0 at the end, or -1 if it failed. */
  gssize (*read) (gpointer data, gint64 offset, void *buffer, gsize size);
  /* How many bytes `read` has. With -1 they are read once and in order, like a pipe. */
  gint64 size;
  /* Is asked often, and at least every 100 ms while a call waits or works. Once it says TRUE, it
   * must do so until the call has failed with SPEC_READER_ERROR_INTERRUPTED. A file can be read
   * again after a seek; a pipe cannot. */
  gboolean (*is_interrupted) (gpointer data);
} SpecReaderOptions;

typedef struct {
  SpecFormat format; /* the narrowest that is exact; interleaved, in this machine's byte order */
  double rate;
  guint channels;
  guint32 speakers;        /* a channel mask as in WAV files, or 0 if the file gives none */
  gboolean is_pipe;        /* it cannot seek backwards */
  gboolean is_iq;          /* channels 2k and 2k + 1 are I and Q */
  double center_frequency; /* of I/Q at its start, in Hz; 0 if it is not known */
  gint64 start_utc;        /* of position 0 */
  const char *encoding;    /* a static text for logs, such as "FLAC" */
} SpecReaderInfo;

/* Where the first sample of a read lies. */
typedef struct {
  gint64 position; /* in samples from the start; gaps count too, so the first may be above 0 */
  gint64 utc;
  double center_frequency; /* of this run, as in SpecReaderInfo */
  gboolean starts_run;     /* it is the first, or follows a seek, a gap or a retune */
} SpecReaderPlace;

/* Samples of one file and one run. */
typedef struct {
  SpecReaderPlace place;
  gint64 count;
  const char *path; /* of that file in a folder, or NULL; the reader owns it */
} SpecStretch;

/* Refuses what would fail for any recording. */
gboolean spec_reader_check_settings (const SpecReadingSettings *settings, GError **error);

/* `location` is a path, or "-" for standard input. With `options->read` it is only a name: for
 * messages, for its ending and for a time in it. `options` may be NULL. On a pipe this waits for
 * the header. */
SpecReader *spec_reader_open (
    const char *location, const SpecReaderOptions *options, GError **error);
void spec_reader_free (SpecReader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecReader, spec_reader_free)

const SpecReaderInfo *spec_reader_get_info (const SpecReader *self);

/* The bytes of one sample, which holds every channel. */
gsize spec_reader_get_sample_bytes (const SpecReader *self);

/* The expected position of the end, or -1 if it is not known. Read until the end all the same: a
 * damaged file holds fewer, and some formats that FFmpeg reads give only an estimate. For MP3, Ogg
 * and some others, the first call goes through the file, without decoding it. */
gint64 spec_reader_get_length (SpecReader *self);

/* Reads up to `most` > 0 samples into memory that is aligned for the format. Returns their number,
 * 0 at the end, or -1 with an error. They lie within one run, and a file may hold several. Fewer
 * than `most` come only at the end of a run or of a file, joined or not, or from a pipe. `place`
 * may be NULL. */
gint64 spec_reader_read (
    SpecReader *self, void *samples, gint64 most, SpecReaderPlace *place, GError **error);

/* Makes `position` the next sample, or the first one after it if it lies in a gap. A position past
 * the end is no error. */
gboolean spec_reader_seek (SpecReader *self, gint64 position, GError **error);

/* Returns the SpecStretch that reading from the start to the end is expected to give, without
 * decoding. It must be no pipe. Seek before the next read. */
GArray *spec_reader_list_stretches (SpecReader *self, GError **error);

/* Forgets the warnings and the shortfall, so that later reads tell of their own. */
void spec_reader_forget_faults (SpecReader *self);

/* Returns the next warning for the user, to be freed, or NULL. Call it in a loop after reads. */
char *spec_reader_take_warning (SpecReader *self);

/* Says why the input was not read whole (it is cut or damaged), or is NULL. The text is valid
 * until the next read or seek, and final once a read has returned 0. Each fault also gives a
 * warning. */
const char *spec_reader_get_shortfall (const SpecReader *self);

/* Loads FFmpeg now, as the first file that needs it would. Returns NULL, or else a text to be freed
 * that says what to install. */
char *spec_reader_load_ffmpeg (void);
