/* Containers that hold their audio in one stretch of bytes: WAV and its relatives, AIFF, CAF, AU,
 * SPHERE and IRCAM. libsndfile hides a file that is cut and believes a header that is too short, so
 * the headers are parsed here, and libsndfile is told where the audio really ends. */
#pragma once

#include "io/reader/decoder.h"
#include "io/reader/pcm/chunks.h"

#define SPEC_FOUR_GIB (G_GINT64_CONSTANT (1) << 32) /* where a size of 32 bits wraps round */

typedef enum {
  SPEC_CODING_OTHER, /* compressed; libsndfile may know it */
  SPEC_CODING_LINEAR,
  SPEC_CODING_MU_LAW,
  SPEC_CODING_A_LAW,
  SPEC_CODING_MPEG,
} SpecCoding;

/* Where more samples lie, after bytes that are not samples. */
typedef struct {
  gint64 start;
  gint64 stated_size;
} SpecPcmStretch;

typedef struct {
  const char *container;
  SpecCoding coding;
  SpecFormat format; /* with SPEC_CODING_LINEAR, as are the next two */
  gboolean big_endian;
  gboolean offset_binary; /* unsigned, though the format is signed */
  double rate;
  guint64 channels;
  guint32 speakers;
  gboolean contradicts_itself;

  gint64 start;                 /* of the audio */
  gint64 stated_size;           /* in bytes; -1 if the writer did not know it */
  gint64 size_offset;           /* where a WAV file states it, else 0 */
  const SpecChunkStyle *chunks; /* NULL if no chunks can follow the audio */
  gboolean size_is_certain;     /* nothing after the stated size is audio */
  GArray *later_stretches;      /* of SpecPcmStretch, or NULL */

  gboolean is_alac;
  gboolean is_gsm; /* libsndfile decodes the padding after an odd number of blocks as one more */
} SpecPcmLayout;

/* Returns FALSE if the header is cut or makes no sense. If the container is none of these,
 * `layout->container` is NULL too. */
gboolean spec_pcm_layout_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);

/* Each of these fills in a zeroed layout, and returns FALSE if the header is cut or makes no
 * sense. The caller has seen the format's first bytes. */
gboolean spec_wav_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
gboolean spec_aiff_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
gboolean spec_caf_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
gboolean spec_au_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
gboolean spec_sphere_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
gboolean spec_ircam_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);

gboolean spec_is_ircam (SpecBytes *bytes, gint64 start);

/* Takes "cu8", "cs8", "cs16", "cf32" or a SigMF datatype. `channels` counts complex channels. */
gboolean spec_pcm_layout_set_datatype (
    SpecPcmLayout *layout, const char *datatype, guint64 channels);

/* Sets linear coding with signed integers or floats of `width` bytes, if there is such a format. */
void spec_pcm_layout_set_linear (SpecPcmLayout *layout, guint64 width, gboolean is_float);

SpecReader *spec_pcm_layout_open (SpecBytes *bytes, const SpecPcmLayout *layout, GError **error);

/* Gives values of `width` bytes this machine's byte order, and makes unsigned ones signed. */
void spec_pcm_make_native (
    void *values, gsize count, guint width, gboolean big_endian, gboolean offset_binary);

/* `end` is where the audio ends in a file, and -1 for a pipe. */
SpecReader *spec_pcm_new (SpecBytes *bytes, const SpecPcmLayout *layout, gint64 end);

/* What a file shows on opening, and a pipe when it reaches the stated end. */
void spec_pcm_layout_report_long_audio (SpecReader *reader);

/* Where the audio of a file really ends, or -1 for a pipe. */
gint64 spec_pcm_layout_find_end (SpecBytes *bytes, const SpecPcmLayout *layout);

/* The start of a file that follows the audio's `end` and its closing chunks, or -1. */
gint64 spec_pcm_layout_find_joined_file (SpecBytes *bytes, const SpecPcmLayout *layout, gint64 end);
