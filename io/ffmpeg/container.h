/* Checks a container's own structure. libavformat passes over most cuts, joins and damage, or tells
 * of them only in its log. A duration cannot show whether a file is whole, since the audio may
 * start late or the video outlast it.
 *
 * These faults cannot be seen: changed samples in a format without checksums; a changed length of
 * an Opus packet; a cut exactly between two packets of a stream that states no length, or zeros in
 * place of its last 2 KiB, which look like padding; damage to the last packet of a WMA file; and in
 * the rarer formats, a loss that the decoder does not notice. */
#pragma once

#include "io/reader/bytes.h"

typedef enum {
  SPEC_CONTAINER_SEEMS_WHOLE,
  SPEC_CONTAINER_CUT,
  SPEC_CONTAINER_DAMAGED,
  SPEC_CONTAINER_JOINED, /* to a second file, which is not to be read */
} SpecContainerState;

/* A scan never goes back, so it can follow a pipe as that is read. */
typedef struct SpecScan SpecScan;

/* The scan does not keep `bytes` alive. A format that it does not know seems whole. */
SpecScan *spec_scan_new (SpecBytes *bytes);
void spec_scan_free (SpecScan *self);

/* Checks what starts before `limit`, and returns the first fault so far. */
SpecContainerState spec_scan_advance (SpecScan *self, gint64 limit);

/* Checks all the rest. */
SpecContainerState spec_scan_finish (SpecScan *self);

/* Whether this format can be read only from a file, and not from a pipe. */
gboolean spec_container_needs_seeking (SpecBytes *bytes);
