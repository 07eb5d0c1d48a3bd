/* The boxes of which an MP4 or QuickTime file is made. */
#pragma once

#include "io/reader/bytes.h"

typedef struct {
  gint64 type;  /* the offset of its four letters */
  gint64 start; /* of its contents */
  gint64 end;
} SpecMp4Box;

#define SPEC_BOX_WHOLE_FILE ((SpecMp4Box){.end = G_MAXINT64})

/* A field of `size` bytes, or 0 if the file ends first. Sums of a few fields cannot overflow. */
gint64 spec_box_get_field (SpecBytes *bytes, gint64 offset, guint size);

/* Returns FALSE if no box starts at `offset`, or if the box says that it ends with the file. */
gboolean spec_box_read (SpecBytes *bytes, gint64 offset, SpecMp4Box *box);

/* Finds the first child of `parent` that has this type. */
gboolean spec_box_find (SpecBytes *bytes, SpecMp4Box parent, const char *type, SpecMp4Box *box);

/* Times take eight bytes in version 1 of a box, and four in version 0. */
guint spec_box_get_time_size (SpecBytes *bytes, const SpecMp4Box *box);
