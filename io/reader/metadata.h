/* What recorders and radios write beside their samples. Converters carry some of it into other
 * formats, so every kind of reader looks for it. */
#pragma once

#include "io/reader/pcm/chunks.h"
#include "io/reader/times.h"

/* The sources of a start time, best first. */
typedef enum {
  SPEC_SOURCE_SIGMF,
  SPEC_SOURCE_GUANO,
  SPEC_SOURCE_WAMD,
  SPEC_SOURCE_AUDIOMOTH,
  SPEC_SOURCE_BROADCAST_WAVE,
  SPEC_SOURCE_RADIO,
  SPEC_N_SOURCES
} SpecTimeSource;

/* A number is 0 and a text is empty where the file does not tell it. */
typedef struct {
  SpecTime starts[SPEC_N_SOURCES];
  char serial[32];       /* the recorder's serial number */
  double time_expansion; /* the audio was slowed down by this factor */
  double exact_rate;     /* the header's, where a decoder has dropped its fraction; else 0 */
  double recorded_rate;  /* the recorder's rate, before any expansion */
  gboolean is_triggered; /* by an AudioMoth, which stores no samples for the silences */
  gboolean is_iq;
  double center_frequency;
} SpecMetadata;

SpecMetadata spec_metadata_empty (void);

/* Takes any chunk of a WAV file whose header states `rate`. */
void spec_metadata_read_chunk (
    SpecMetadata *self, SpecBytes *bytes, const SpecChunkHeader *chunk, double rate);

/* These look for a recorder's comment in tags of any format. */
void spec_metadata_find_comment (SpecMetadata *self, const void *tags, gsize size);
void spec_metadata_read_tags (SpecMetadata *self, SpecBytes *bytes, gint64 start, gint64 size);
