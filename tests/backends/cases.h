/* The catalogue of cases, in groups. */
#pragma once

#include "tests/backends/case.h"
#include "tests/support/settings.h"

/* What a group is being listed for, and its cases so far. */
typedef struct {
  const SpecBackendClass *klass;
  gboolean quick;
  gboolean thorough;
  guint seed;

  const struct CaseGroup *group;
  guint count; /* with those that `quick` leaves out, so that a case keeps its name */
  GPtrArray *cases;
} CaseList;

typedef struct CaseGroup {
  const char *name;
  void (*list) (CaseList *list);
  guint quick_interval; /* a quick run takes every so many cases, and with 0 none */
} CaseGroup;

/* Adds a copy of `c` with these settings and its defaults filled in. An input without channels is
 * mono F32, and one without a rate is at 16 kHz. */
void cases_add (CaseList *list, Case c, const char *settings, ...) G_GNUC_PRINTF (3, 4);

#define FUSED_SIZE_COUNT 10
#define USUAL_SIZE_COUNT 12

/* Fused sizes, of which the last has no compiled shape; then an even and an odd one that are not
 * fused. */
extern const gint cases_usual_sizes[USUAL_SIZE_COUNT];

gboolean cases_size_is_fused (const SpecSettings *settings);

/* cases-analysis.c */
void cases_list_basics (CaseList *list);
void cases_list_formats (CaseList *list);
void cases_list_channels (CaseList *list);
void cases_list_pairs (CaseList *list);
void cases_list_features (CaseList *list);
void cases_list_power_floors (CaseList *list);
void cases_list_presets (CaseList *list);
void cases_list_paddings (CaseList *list);
void cases_list_averages (CaseList *list);
void cases_list_random (CaseList *list);

/* cases-levels.c */
void cases_list_levels (CaseList *list);
void cases_list_iq (CaseList *list);

/* cases-resampling.c */
void cases_list_resampling (CaseList *list);

/* cases-fused.c */
void cases_list_shapes (CaseList *list);
void cases_list_transforms (CaseList *list);
void cases_list_sweep (CaseList *list);

/* cases-extremes.c */
void cases_list_sizes (CaseList *list);
void cases_list_amplitudes (CaseList *list);
void cases_list_offsets (CaseList *list);
void cases_list_trends (CaseList *list);
void cases_list_clicks (CaseList *list);
void cases_list_gains (CaseList *list);
void cases_list_isolation (CaseList *list);
void cases_list_memory (CaseList *list);
void cases_list_long_jobs (CaseList *list);
void cases_list_far_positions (CaseList *list);
void cases_list_timed (CaseList *list);
