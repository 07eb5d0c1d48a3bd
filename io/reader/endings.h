/* What the ending of a file's name says about it, and so which of a folder's files are read. */
#pragma once

#include "io/reader/reader.h"

/* In lower case, without its dot. */
char *spec_dup_ending (const char *name);

/* The datatype of the bare I/Q samples that files with this ending hold, or NULL. */
const char *spec_ending_get_iq_datatype (const char *ending);

gboolean spec_ending_is_sigmf (const char *ending);
gboolean spec_ending_is_mpeg (const char *ending);

/* How strongly a file in a folder claims to be a recording. Only the files with the folder's
 * strongest claim are read, so that arrays of labels or a recorder's CONFIG.DAT do not pass for
 * audio beside its real recordings. */
typedef enum {
  SPEC_CLAIM_NONE,
  SPEC_CLAIM_ARRAY, /* a .npy file that is not a result of ours */
  SPEC_CLAIM_DATA,  /* with raw-format: .bin and .dat */
  SPEC_CLAIM_AUDIO,
  SPEC_CLAIM_BARE, /* with raw-format: .raw, .pcm and the like */
} SpecClaim;

SpecClaim spec_judge_claim (const char *path, const SpecReadingSettings *settings);
