/* The one place that decides when a recording starts. The first of these that tells a time counts:
 *
 * 1. the name, as the user's time-format reads it;
 * 2. metadata that names its zone;
 * 3. a usual name with a zone;
 * 4. other metadata;
 * 5. a usual name without a zone. */
#pragma once

#include "io/reader/metadata.h"
#include "io/reader/name-time.h"

/* All that one file says of its start. */
typedef struct {
  SpecTime in_metadata;
  SpecNameTime in_name;

  /* These are only known in a folder. */
  double seconds;    /* of audio */
  gboolean is_piece; /* it was cut from a longer recording, and inherited that one's metadata */
  gboolean is_take;  /* what looks like a time in its name counts up by one from file to file */
} SpecStartClues;

SpecStartClues spec_start_gather (
    const char *path, const SpecMetadata *metadata, const SpecReadingSettings *settings);

/* The files of one folder settle what each one leaves in doubt. `files` points to their clues in
 * name order, and is reordered. Returns one whose name cannot be settled if most are like that, or
 * else NULL. */
const SpecStartClues *spec_start_compare (GPtrArray *files);

/* Returns UTC, or SPEC_NO_UTC. */
gint64 spec_start_decide (const SpecStartClues *clues, const SpecReadingSettings *settings);

/* Warns `reader`, which is the file's or its folder's, if the start of the file `name` is in doubt.
 */
void spec_start_warn (SpecReader *reader, const char *name, const SpecStartClues *clues,
    const SpecReadingSettings *settings);

/* Whether a clock that was never set, or that has lost its power, would show this time. */
gboolean spec_is_from_unset_clock (gint64 utc);

/* For messages about such a clock. A zone that moves it into the old year is overlooked. */
int spec_get_year (gint64 utc);
