/* The manifest: a file in the output folder with one line of JSON for each output there. */
#pragma once

#include "cli/batch/output.h"

typedef struct SpecManifest SpecManifest;

SpecManifest *spec_manifest_new (const char *folder);
void spec_manifest_free (SpecManifest *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecManifest, spec_manifest_free)

/* Notes an output. One that failed loses its line, which would pass an earlier output off as this
 * batch's. */
void spec_manifest_add (SpecManifest *self, const SpecBatchOutput *output);

/* Merges those lines into the file, under a lock, since other shares may do the same. Their lines
 * stay as long as their arrays do. */
gboolean spec_manifest_save (SpecManifest *self, GError **error);
