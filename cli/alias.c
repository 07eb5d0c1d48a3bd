/* gpuspectrogram-batch and gpuspectrogram-check: runs SUBCOMMAND of the command beside it. */
#include <errno.h>
#include <glib.h>
#include <unistd.h>

int
main (int argc, char **argv)
{
  g_autofree char *self = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *folder = self ? g_path_get_dirname (self) : NULL;
  g_autofree char *command = g_build_filename (folder ? folder : "", "gpuspectrogram", NULL);
  g_autofree char **words = g_new0 (char *, argc + 3);
  words[0] = command;
  words[1] = SUBCOMMAND;
  for (int i = 1; i < argc; i++)
    words[i + 1] = argv[i];
  execvp (command, words);
  g_printerr ("Could not run %s: %s.\n", command, g_strerror (errno));
  return 2;
}
