/* The synthesizer's fields. Private to this folder. */
#pragma once

#include "engine/backend/gpu.h"
#include "engine/synthesis/synthesizer.h"

#define WORKSPACE_ALIGNMENT 256

typedef enum {
  SPEC_FORWARD_SPECTRA, /* a gradient's complex bins, or the inverse's gradient itself */
  SPEC_FORWARD_BANDS,   /* a gradient's bands before their log */
  SPEC_FORWARD_FOLDED,  /* the transform of folded rows, or on the CPU its tables and scratch */
  SPEC_FORWARD_COUNT
} SpecForward;

struct SpecSynthesizer {
  SpecTask task;
  SpecPlan *plan;
  SpecOptions options; /* with the threads filled in */
  SpecWorkload workload;

  SpecExecutor *forward[SPEC_FORWARD_COUNT]; /* NULL where the task has no use for one */
  SpecGpuSteps *gpu;                         /* NULL on the CPU */
  gboolean is_fused;
  gboolean reanalyses;   /* the fused kernel takes a gradient straight from the samples */
  gboolean multiplies;   /* a dense filterbank is undone by a step of its own */
  gboolean adds_at_once; /* the CPU adds each frame to the samples as it makes it */
  GPtrArray *tables;     /* on the CPU; a GPU's belong to `gpu` */

  /* What is the same for every batch. */
  SpecOverlap batch;

  gint64 batch_frames;   /* over all its signals */
  gint64 most_positions; /* of the samples that are made at a time, over all their signals */

  /* On the CPU. It grows to the largest batch so far. */
  guint8 *workspace;
  gsize workspace_bytes;
};

/* The floats that each row of a batch needs in the workspace. */
typedef struct {
  gsize spectra; /* later the transform of the folded row */
  gsize bands;
  gsize folded;
  gsize means;
  gsize levels;
} SpecRowFloats;

SpecRowFloats spec_synthesizer_count_row_floats (const SpecSynthesizer *self);
