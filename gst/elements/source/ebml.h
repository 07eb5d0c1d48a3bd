/* Matroska and WebM files are a tree of EBML elements, each with an id and a size. */
#pragma once

#include "io/reader/bytes.h"

#define SPEC_MATROSKA_MAGIC "\x1A\x45\xDF\xA3"
#define SPEC_MATROSKA_SEGMENT 0x18538067
#define SPEC_MATROSKA_CLUSTER 0x1F43B675
#define SPEC_EBML_LONGEST_HEADER 12

typedef struct {
  guint32 id;
  gint64 start; /* of its contents */
  gint64 end;   /* the same as `start` if its size is not stated, as in a live stream */
} SpecElement;

/* Reads a number whose first byte tells its length. Returns that length, or 0. */
guint spec_ebml_read_number (SpecBytes *bytes, gint64 offset, gint64 *value);

/* Returns FALSE if no element starts at `offset`. */
gboolean spec_ebml_read_element (SpecBytes *bytes, gint64 offset, SpecElement *element);

/* Whether an element with this id may stand at the top, in a segment or in a cluster. */
gboolean spec_matroska_is_outer_id (guint32 id);
