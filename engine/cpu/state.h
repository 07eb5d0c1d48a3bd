/* The state of the CPU back end, and how a job is run on it. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/cpu/resampler.h"
#include "engine/cpu/row-stages.h"

/* One thread's memory. SpecTile describes the first three. */
typedef struct {
  float *points;
  float *bins;
  float *bands;
  SpecRowScratch stages;
  gdouble *totals;             /* one row of the average */
  SpecResampled *resampled[2]; /* the second is for the Q of I/Q */
} SpecScratch;

typedef struct {
  SpecBackend backend;
  SpecCpuResampler resampler;
  SpecTransform transform;
  SpecCpuKernelFamily kernels;
  guint workers;
  SpecScratch *scratch; /* [workers] */
  void *memory;
} SpecCpuBackend;

/* A rectangle of a segment's frames and output channels. */
typedef struct {
  const SpecSegment *segment;
  gboolean partial;  /* as its job is */
  guint first_frame; /* from the segment's first */
  guint frames;
  guint first_channel;
  guint channels;
} SpecCpuRegion;

/* How many threads a job of this many frames can keep busy. */
guint spec_cpu_count_useful_threads (const SpecCpuBackend *cpu, guint64 frames);

void spec_cpu_run_job (const SpecCpuBackend *cpu, const SpecJob *job);

/* Writes the output of a region made of whole groups. */
void spec_cpu_compute (const SpecCpuBackend *cpu, SpecCpuRegion region, const SpecScratch *scratch);

/* Takes a region within one group and channel into the scratch's totals, and writes nothing. */
void spec_cpu_accumulate (
    const SpecCpuBackend *cpu, SpecCpuRegion region, const SpecScratch *scratch);

/* Writes the output row of the group that holds `frame` from the totals, and resets them. */
void spec_cpu_close_group (const SpecCpuBackend *cpu, const SpecCpuRegion *region, guint frame,
    guint channel, const SpecScratch *scratch);
