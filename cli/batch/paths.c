#include "cli/batch/paths.h"

#include <string.h>

#define LONGEST_STEM (NAME_MAX - sizeof ".json" + 1)

/* The input's ending is kept, so x.wav and x.flac get x.wav.npy and x.flac.npy. */
SpecPaths
spec_paths_choose (const char *folder, const char *source_name)
{
  const char *slash = strrchr (source_name, '/');
  g_autofree char *subfolder = g_strndup (source_name, slash ? slash + 1 - source_name : 0);
  g_autofree char *stem = g_strdup (source_name + strlen (subfolder));
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA1, stem, -1);
  if (strlen (stem) > LONGEST_STEM) {
    const char *cut = g_utf8_find_prev_char (stem, stem + LONGEST_STEM - strlen (hash));
    strcpy (stem + (cut ? cut - stem : 0), hash);
  }
  return (SpecPaths){
      .name = g_strconcat (subfolder, stem, ".npy", NULL),
      .array = g_strconcat (folder, "/", subfolder, stem, ".npy", NULL),
      .json = g_strconcat (folder, "/", subfolder, stem, ".json", NULL),
      .draft_array = g_strconcat (folder, "/", subfolder, ".", hash, ".part.npy", NULL),
      .draft_json = g_strconcat (folder, "/", subfolder, ".", hash, ".part.json", NULL),
  };
}

void
spec_paths_clear (SpecPaths *paths)
{
  g_free (paths->name);
  g_free (paths->array);
  g_free (paths->json);
  g_free (paths->draft_array);
  g_free (paths->draft_json);
}
