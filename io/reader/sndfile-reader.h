/* Decodes with libsndfile, which sees the input through a view that can be cut and corrected. */
#pragma once

#include "io/reader/decoder.h"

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

SpecReader *spec_sndfile_open (SpecBytes *bytes, const SpecSndfileInput *input, GError **error);
