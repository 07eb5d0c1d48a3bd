/* What each kind of reader implements, and what it may call. A kind's struct starts with a
 * SpecReader. */
#pragma once

#include "io/reader/bytes.h"
#include "io/reader/start.h"

#define SPEC_READER_MOST_CHANNELS 65535
/* A decoder cannot tell whether a pipe has more, so it gives little at a time. */
#define SPEC_PIPE_READS_PER_SECOND 20

typedef struct {
  /* As spec_reader_read(), from self->position, which the caller then advances. */
  gint64 (*read) (SpecReader *self, void *samples, gint64 most, GError **error);
  /* Goes to `position` or to any sample before it, and returns where it is, or -1. The caller
   * reads the rest of the way. */
  gint64 (*seek) (SpecReader *self, gint64 position, GError **error);
  /* Finds the length, for a kind that does not know it on opening. May be NULL. */
  gint64 (*measure) (SpecReader *self);
  /* May be NULL. */
  void (*finalize) (SpecReader *self);
} SpecReaderClass;

/* One of a file's runs. The kinds of reader count only the samples that are stored, and know
 * nothing of the gaps between runs. */
typedef struct {
  gint64 first; /* it holds the stored samples from this one up to `end`, which may be none */
  gint64 end;
  gint64 position; /* of its first sample, with the gaps counted */
  gint64 time;     /* of that sample, in nanoseconds after the recording's start */
  double center_frequency;
} SpecStoredRun;

struct SpecReader {
  const SpecReaderClass *klass;
  /* A kind fills in `metadata`, `stored_rate`, and `info` but for the rate and the start. Those
   * are decided afterwards, since the metadata and the user have a say in them. */
  SpecReaderInfo info;
  SpecMetadata metadata;
  double stored_rate;
  SpecStartClues start_clues;
  char *name;
  SpecBytes *bytes;                        /* NULL for a folder */
  const SpecReaderOptions *folder_options; /* NULL for a file */

  /* SpecStoredRun, in order, or NULL for one run. The first starts at stored sample 0 and position
   * 0, and the last ends at G_MAXINT64. Stored samples between two runs are not audio. */
  GArray *runs;

  gint64 length; /* in stored samples; -1 if it is not known */
  gboolean measured;
  gint64 position; /* in stored samples */
  gboolean starts_run;
  gboolean lost_place; /* a call failed half-way, so the next seek must start afresh */
  guint jumps;         /* how often FFmpeg's packets were counted in place of being decoded */
  /* The run of the last read. A folder sets it, and may move it within a run, where UTC steps. */
  SpecStoredRun run;
  const char *latest_path; /* of the file in a folder that it came from */

  GQueue warnings;
  GSList *warned;   /* the formats of the warnings so far */
  GHashTable *told; /* the warnings that a folder has passed on, since a seek may repeat them */
  char *first_fault;
  guint faults;
  char *shortfall; /* the first fault, and how many more there were */
};

/* Allocates `size` zeroed bytes, and takes a reference to `bytes`, which may be NULL. */
gpointer spec_reader_new (const SpecReaderClass *klass, gsize size, SpecBytes *bytes);

/* What must be known of a file to say where its samples lie. */
typedef struct {
  GArray *runs; /* as in SpecReader; whoever takes the outline frees them */
  gint64 stored_samples;
  gint64 length; /* with the gaps */
} SpecOutline;

gboolean spec_outline_take (SpecOutline *outline, SpecReader *file, GError **error);

/* A reader whose reads give the file's places and counts, and no values. */
SpecReader *spec_outline_open (const SpecOutline *outline, const SpecReaderInfo *info);

/* In the four calls below, `format` is the rest of a sentence that starts with the file's name. */

/* Gives a warning, unless one with the same format was given. */
void spec_reader_warn (SpecReader *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* The same, about the file `name`, which is the reader's own or one in its folder. */
void spec_reader_warn_of (SpecReader *self, const char *name, const char *format, ...)
    G_GNUC_PRINTF (3, 4);

/* As spec_reader_warn(), for a fault by which audio is lost. */
void spec_reader_fall_short (SpecReader *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Sets an error, and returns NULL. */
gpointer spec_reader_refuse (const char *name, GError **error, SpecReaderError code,
    const char *format, ...) G_GNUC_PRINTF (4, 5);

/* Gives a whole sentence as a warning. */
void spec_reader_pass_on (SpecReader *self, const char *sentence, gboolean is_shortfall);

/* The usual shortfalls. `stated` is -1 if the file states no length. */
void spec_reader_report_cut (SpecReader *self, gint64 found, gint64 stated);
void spec_reader_report_damage (SpecReader *self, gint64 position);
void spec_reader_report_change (SpecReader *self, gint64 position, guint rate, guint channels);
void spec_reader_report_joined_file (SpecReader *self);

/* The warning for a jump in the container's timestamps, by which no audio in the file is lost. */
#define SPEC_SHORTEST_HOLE_SECONDS 0.04
void spec_reader_report_hole (SpecReader *self, gint64 position);

/* Sets SPEC_READER_ERROR_INTERRUPTED and returns TRUE if the caller asks for that. */
gboolean spec_reader_is_interrupted (const SpecReader *self, GError **error);

double spec_reader_to_seconds (const SpecReader *self, gint64 samples);

/* How far the reader has come, with the gaps counted. */
gint64 spec_reader_tell (const SpecReader *self);

/* Opens one file or pipe, by its contents or else its name. The warnings that would be the same for
 * all of a folder's files go to `folder`, unless that is NULL. */
SpecReader *spec_file_open (
    const char *location, const SpecReaderOptions *options, SpecReader *folder, GError **error);

/* Whether the name ends as an AudioMoth ends those of its triggered recordings: 120000T.WAV. */
gboolean spec_is_named_triggered (const char *path);

/* Reads a file through that may be such a recording, and sets its runs if it is one. */
gboolean spec_triggered_find_runs (SpecReader *reader, gboolean is_named_so, GError **error);

SpecReader *spec_folder_open (const char *path, const SpecReaderOptions *options, GError **error);

SpecReader *spec_ffmpeg_open (SpecBytes *bytes, GError **error);
SpecReader *spec_sigmf_open (const char *path, const SpecReaderOptions *options, GError **error);
SpecReader *spec_npy_open (SpecBytes *bytes, const SpecReadingSettings *settings, GError **error);

/* Whether the file has a header like a result's, or none that can be read. */
gboolean spec_npy_may_be_result (const char *path);

/* The functions below return NULL and no error where FFmpeg should try. `start` is the offset after
 * any ID3 tags. */
SpecReader *spec_flac_open (SpecBytes *bytes, gint64 start, GError **error);
SpecReader *spec_ogg_open (SpecBytes *bytes, gint64 start, GError **error);
/* `end` is -1 for a pipe. With `search`, the first frame may come a little after `start`. */
SpecReader *spec_mpeg_open (SpecBytes *bytes, gint64 start, gint64 end, gboolean search);

/* libsndfile sees the input through a view that can be cut and corrected. */
typedef struct {
  gint64 start;
  gint64 end; /* -1 for a pipe */

  /* These bytes stand in for the input's at patch_offset. */
  guint8 patch[8];
  gint64 patch_offset;
  guint patch_size;

  /* The expected length, or 0 to ask libsndfile. */
  gint64 stated_length;

  /* For input without a header: one of libsndfile's subformats, in mono. */
  int raw_subformat;
  guint raw_rate;
} SpecSndfileInput;

SpecReader *spec_sndfile_open (SpecBytes *bytes, const SpecSndfileInput *input);
