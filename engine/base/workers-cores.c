#include "engine/base/workers.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The number in the given space-separated field of a file, or 0. */
static gint64
read_field (const char *folder, const char *name, guint field)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, NULL))
    return 0;
  g_auto (GStrv) fields = g_strsplit (text, " ", -1);
  return field < g_strv_length (fields) ? g_ascii_strtoll (fields[field], NULL, 10) : 0;
}

static guint
apply_quota (guint cores, gint64 quota, gint64 period)
{
  return quota > 0 && period > 0 ? MIN (cores, (quota + period - 1) / period) : cores;
}

/* A group's quota binds everything below it, so this climbs to the root. */
static guint
apply_group (guint cores, const char *mount, char *group)
{
  for (;;) {
    g_autofree char *folder = g_build_filename (CGROUP_ROOT, mount, group, NULL);
    cores =
        apply_quota (cores, read_field (folder, "cpu.max", 0), read_field (folder, "cpu.max", 1));
    cores = apply_quota (cores, read_field (folder, "cpu.cfs_quota_us", 0),
        read_field (folder, "cpu.cfs_period_us", 0));
    char *last_slash = strrchr (group, '/');
    if (!last_slash)
      return cores;
    *last_slash = '\0';
  }
}

/* Each line is "id:controllers:group"; version 2 lists no controllers. */
static guint
apply_cgroups (guint cores)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents ("/proc/self/cgroup", &text, NULL, NULL))
    return cores;

  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
    if (g_strv_length (fields) == 3 && (!*fields[1] || strstr (fields[1], "cpu")))
      cores = apply_group (cores, fields[1], fields[2]);
  }
  return cores;
}

static guint
count_allowed_cores (void)
{
  cpu_set_t allowed;
  if (sched_getaffinity (getpid (), sizeof allowed, &allowed) != 0)
    return g_get_num_processors ();
  return CPU_COUNT (&allowed);
}

guint
spec_usable_cores (void)
{
  static gint known;
  guint cores = g_atomic_int_get (&known);
  if (cores == 0) {
    cores = apply_cgroups (count_allowed_cores ());
    g_atomic_int_set (&known, cores);
  }
  return cores;
}
