#include "io/reader/endings.h"

#include "io/reader/decoder.h"

/* GNU Radio calls complex floats .cfile, and UHD calls them .fc32. */
static const char *const iq_endings[][2] = {{"cf32", "cf32"}, {"cfile", "cf32"}, {"fc32", "cf32"},
    {"cs16", "cs16"}, {"cs8", "cs8"}, {"cu8", "cu8"}};
static const char *const bare_endings[] = {"f32", "f64", "i16", "i32", "iq", "pcm", "raw", "s16",
    "s24", "s32", "s8", "sc16", "sc8", "u16", "u8", NULL};
static const char *const data_endings[] = {"bin", "dat", NULL};
static const char *const sigmf_endings[] = {"sigmf", "sigmf-data", "sigmf-meta", NULL};
static const char *const mpeg_endings[] = {"mp1", "mp2", "mp3", "mpga", NULL};
static const char *const other_endings[] = {"3gp", "aac", "ac3", "aif", "aifc", "aiff", "amb",
    "amr", "ape", "au", "avi", "bw64", "bwf", "caf", "dff", "dsf", "eac3", "flac", "flv", "gsm",
    "m2ts", "m4a", "m4b", "m4v", "mka", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "nist", "oga",
    "ogg", "ogv", "opus", "rf64", "snd", "sph", "spx", "ts", "tta", "voc", "vox", "w64", "wav",
    "wave", "weba", "webm", "wma", "wmv", "wv", NULL};

char *
spec_dup_ending (const char *name)
{
  const char *dot = strrchr (name, '.');
  return g_ascii_strdown (dot ? dot + 1 : "", -1);
}

const char *
spec_ending_get_iq_datatype (const char *ending)
{
  for (guint i = 0; i < G_N_ELEMENTS (iq_endings); i++)
    if (g_str_equal (ending, iq_endings[i][0]))
      return iq_endings[i][1];
  return NULL;
}

gboolean
spec_ending_is_sigmf (const char *ending)
{
  return g_strv_contains (sigmf_endings, ending);
}

gboolean
spec_ending_is_mpeg (const char *ending)
{
  return g_strv_contains (mpeg_endings, ending);
}

/* A result's JSON file is there before its array is, even while another process writes the two. */
static gboolean
is_result (const char *path)
{
  g_autofree char *json_path =
      g_strdup_printf ("%.*s.json", (int) (strrchr (path, '.') - path), path);
  return g_file_test (json_path, G_FILE_TEST_EXISTS) && spec_npy_may_be_result (path);
}

SpecClaim
spec_judge_claim (const char *path, const SpecReadingSettings *settings)
{
  g_autofree char *ending = spec_dup_ending (path);
  const gboolean is_bare = settings->raw_format && *settings->raw_format;
  if (spec_ending_get_iq_datatype (ending))
    return is_bare ? SPEC_CLAIM_BARE : SPEC_CLAIM_AUDIO;
  /* Of a SigMF pair, only the description counts. */
  if (g_strv_contains (other_endings, ending) || spec_ending_is_mpeg (ending) ||
      (spec_ending_is_sigmf (ending) && !g_str_equal (ending, "sigmf-data")))
    return SPEC_CLAIM_AUDIO;
  if (is_bare && g_strv_contains (bare_endings, ending))
    return SPEC_CLAIM_BARE;
  if (is_bare && g_strv_contains (data_endings, ending))
    return SPEC_CLAIM_DATA;
  return g_str_equal (ending, "npy") && !is_result (path) ? SPEC_CLAIM_ARRAY : SPEC_CLAIM_NONE;
}
