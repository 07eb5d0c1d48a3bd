/* Checks the back ends against the float64 reference, and on request times them. Prints TAP: a
 * line for each group of cases, and the parameters of each case that fails. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/backend/gpu.h"
#include "engine/cpu/cpu.h"
#include "tests/backends/cases.h"
#include "tests/support/environment.h"

#define EXIT_USAGE 2

/* Quick intervals share no factor with their group's inner loops, so each value comes up. */
static const CaseGroup groups[] = {
    {"basics", cases_list_basics, 2},
    {"formats", cases_list_formats, 11},
    {"channels", cases_list_channels, 9},
    {"pairs", cases_list_pairs, 3},
    {"features", cases_list_features, 11},
    {"floors", cases_list_power_floors, 3},
    {"presets", cases_list_presets, 2},
    {"paddings", cases_list_paddings, 7},
    {"averages", cases_list_averages, 5},
    {"levels", cases_list_levels, 9},
    {"iq", cases_list_iq, 7},
    {"resampling", cases_list_resampling, 7},
    {"amplitudes", cases_list_amplitudes, 13},
    {"offsets", cases_list_offsets, 7},
    {"trends", cases_list_trends, 3},
    {"clicks", cases_list_clicks, 1},
    {"gains", cases_list_gains, 3},
    {"isolation", cases_list_isolation, 7},
    {"memory", cases_list_memory, 5},
    {"far", cases_list_far_positions, 3},
    {"random", cases_list_random, 10},
    {"long", cases_list_long_jobs, 0},
    {"sizes", cases_list_sizes, 9},
    {"shapes", cases_list_shapes, 11},
    {"transforms", cases_list_transforms, 4},
    {"sweep", cases_list_sweep, 13},
    {"timed", cases_list_timed, 0},
};

static struct {
  char *backend;
  char *match;
  gboolean quick, time, verbose, digests;
  gint seed, shown;
} options = {.seed = 1, .shown = 6};

static const GOptionEntry entries[] = {
    {"backend", 'b', 0, G_OPTION_ARG_STRING, &options.backend,
        "cpu, fused, cufft, or gpu for both (default: $GPUSPECTROGRAM_TEST_BACKEND)", "NAME"},
    {"match", 'm', 0, G_OPTION_ARG_STRING, &options.match,
        "Only cases whose description matches, such as '^features/12 ' or 'fft-size=400\\b'",
        "REGEX"},
    {"quick", 'q', 0, G_OPTION_ARG_NONE, &options.quick,
        "A small sample of the cases, for compute-sanitizer and the test double", NULL},
    {"seed", 's', 0, G_OPTION_ARG_INT, &options.seed, "For signals, cuts and random cases", "N"},
    {"time", 't', 0, G_OPTION_ARG_NONE, &options.time, "Also check and then time some workloads",
        NULL},
    {"show", 0, 0, G_OPTION_ARG_INT, &options.shown, "Failures to print a group (default: 6)", "N"},
    {"digests", 0, 0, G_OPTION_ARG_NONE, &options.digests,
        "Print a hash of each case's output, to compare two builds bit for bit", NULL},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &options.verbose, "Name each case before it runs", NULL},
    {0},
};

static char running_case[1024];
static struct sigaction earlier_actions[NSIG];

/* The fault then happens again, under the handler from before. */
static void
name_crashed_case (int number)
{
  sigaction (number, &earlier_actions[number], NULL);
  if (write (STDOUT_FILENO, running_case, strlen (running_case)) < 0)
    _exit (EXIT_FAILURE);
}

static void
watch_for_crashes (void)
{
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
  const struct sigaction action = {.sa_handler = name_crashed_case};
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    sigaction (numbers[i], &action, &earlier_actions[numbers[i]]);
}

typedef struct {
  guint lines;
  guint cases[CASE_UNSUPPORTED + 1];
} Tally;

static void
run_case (const Case *c, const SpecBackendClass *klass, const GRegex *filter, Tally *tally)
{
  g_autofree char *description = case_describe (c);
  if (!g_regex_match (filter, description, 0, NULL))
    return;
  if (options.verbose)
    g_print ("# %s\n", description);
  g_snprintf (running_case, sizeof running_case, "Bail out! Crashed in %s\n", description);

  g_autoptr (GError) error = NULL;
  g_autoptr (GChecksum) digest = g_checksum_new (G_CHECKSUM_MD5);
  const CaseResult result = case_run (c, klass, options.digests ? digest : NULL, &error);
  if (options.digests && result == CASE_PASSED)
    g_print ("# digest %s %s %s\n", klass->name, c->name, g_checksum_get_string (digest));
  running_case[0] = '\0';
  if (++tally->cases[result] <= (guint) options.shown && result == CASE_FAILED)
    g_print ("# FAILED on %s: %s\n#   %s\n", klass->name, description, error->message);
}

static void
run_group (const CaseGroup *group, const SpecBackendClass *klass, const GRegex *filter, Tally *all)
{
  g_autoptr (GPtrArray) cases = g_ptr_array_new_with_free_func ((GDestroyNotify) case_free);
  const gboolean quick = options.quick && group->list != cases_list_timed;
  CaseList list = {klass, quick, spec_test_is_thorough (), options.seed, group, 0, cases};
  group->list (&list);

  const gint64 start = g_get_monotonic_time ();
  Tally tally = {0};
  for (guint i = 0; i < cases->len; i++)
    run_case (cases->pdata[i], klass, filter, &tally);
  const guint passed = tally.cases[CASE_PASSED], failed = tally.cases[CASE_FAILED];
  if (passed + failed == 0)
    return;

  all->cases[CASE_FAILED] += failed;
  g_print ("%s %u %s %s: %u right, %u wrong, %u of other sizes, %.1f s\n", failed ? "not ok" : "ok",
      ++all->lines, klass->name, group->name, passed, failed, tally.cases[CASE_UNSUPPORTED],
      (g_get_monotonic_time () - start) / 1e6);
}

static GRegex *
parse_options (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new ("- check the back ends");
  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, error))
    return NULL;
  if (argc > 1) {
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "Unknown argument %s", argv[1]);
    return NULL;
  }
  if (options.backend)
    g_setenv ("GPUSPECTROGRAM_TEST_BACKEND", options.backend, TRUE);
  return g_regex_new (options.match ? options.match : "", 0, 0, error);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GRegex) filter = parse_options (argc, argv, &error);
  if (!filter) {
    g_printerr ("%s\n", error->message);
    return EXIT_USAGE;
  }
  spec_test_start ();
  watch_for_crashes ();

  const SpecBackendClass *classes[] = {&spec_backend_cpu, &spec_backend_fused, &spec_backend_cufft};
  const char *wanted = spec_test_backend ();
  Tally all = {0};
  for (guint i = 0; i < G_N_ELEMENTS (classes); i++) {
    if (g_str_equal (wanted, "gpu") ? !classes[i]->on_gpu : !g_str_equal (wanted, classes[i]->name))
      continue;
    for (guint g = 0; g < G_N_ELEMENTS (groups); g++) {
      if (groups[g].list != cases_list_timed || options.time)
        run_group (&groups[g], classes[i], filter, &all);
    }
  }

  if (all.lines == 0) {
    g_printerr ("No case that this back end runs matches.\n");
    return EXIT_USAGE;
  }
  g_print ("1..%u\n", all.lines);
  return all.cases[CASE_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
