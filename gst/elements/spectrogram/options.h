/* The running properties: how the analysis is carried out, never what it gives. */
#pragma once

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN (spec_spectrogram_debug);
#define GST_CAT_DEFAULT spec_spectrogram_debug

typedef enum {
  SPEC_CHOOSE_AUTO,
  SPEC_CHOOSE_GPU,
  SPEC_CHOOSE_FUSED,
  SPEC_CHOOSE_CUFFT,
  SPEC_CHOOSE_CPU,
} SpecBackendChoice;

typedef enum {
  SPEC_OUTPUT_IN_SYSTEM,
  SPEC_OUTPUT_ON_DEVICE,
} SpecOutputMemory;

typedef struct {
  SpecBackendChoice backend;
  gint device;
  GstClockTime max_latency;
  guint batch_frames;
  guint64 memory_limit;
  GstClockTime alignment_threshold;
  guint threads;
  SpecOutputMemory output_memory;
} SpecOptions;
