/* Checks the containers that are one sequence of units: Matroska, MP4 in fragments, FLV, Ogg,
 * MPEG-TS, AAC and AC-3. A scan never goes back, so it can follow a pipe as that is read. */
#pragma once

#include "gst/elements/source/container.h"

typedef struct SpecScan SpecScan;

/* Returns NULL for another format. The scan does not keep `bytes` alive. */
SpecScan *spec_scan_new (SpecBytes *bytes);
void spec_scan_free (SpecScan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecScan, spec_scan_free)

/* Checks the units that start before `limit`, and returns the first fault so far. With `is_end`,
 * the input ends there. */
SpecContainerState spec_scan_advance (SpecScan *self, gint64 limit, gboolean is_end);

/* A parser of AAC or AC-3 skips a tag between two frames just as it skips damage. Returns TRUE once
 * for each such gap, of which a pipe shows only those that the scan has passed. Call it on the
 * thread that reads the input. */
gboolean spec_scan_take_tag_gap (SpecScan *self);
