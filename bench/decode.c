/* The floor of a batch: decodes every file of a folder with libsndfile, and prints the samples. */
#include <glib.h>
#include <sndfile.h>

#define PIECE_VALUES 65536

int
main (int argc, char **argv)
{
  g_autoptr (GDir) folder = argc == 2 ? g_dir_open (argv[1], 0, NULL) : NULL;
  if (!folder) {
    g_printerr ("Usage: bench-decode FOLDER\n");
    return EXIT_FAILURE;
  }
  static short piece[PIECE_VALUES];
  gint64 samples = 0;
  for (const char *name; (name = g_dir_read_name (folder));) {
    g_autofree char *path = g_build_filename (argv[1], name, NULL);
    SF_INFO info = {0};
    SNDFILE *file = sf_open (path, SFM_READ, &info);
    if (!file) {
      g_printerr ("%s: %s\n", path, sf_strerror (NULL));
      return EXIT_FAILURE;
    }
    for (sf_count_t count;
         (count = sf_readf_short (file, piece, PIECE_VALUES / info.channels)) > 0;)
      samples += count;
    sf_close (file);
  }
  g_print ("%" G_GINT64_FORMAT "\n", samples);
  return EXIT_SUCCESS;
}
