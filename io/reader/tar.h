/* Lists the files in a tar archive. */
#pragma once

#include "io/reader/bytes.h"

typedef struct {
  char *path;
  gint64 start;
  gint64 size; /* as stated; an archive that is cut holds less */
} SpecTarMember;

/* Returns a SpecTarMember for each plain file, in the order of their paths. A pipe is first made
 * seekable. */
GArray *spec_tar_list (SpecBytes *archive);

/* The last member with this path, since tar appends a newer version. NULL if there is none. */
const SpecTarMember *spec_tar_find (const GArray *members, const char *path);
