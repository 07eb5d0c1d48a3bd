/* A stand-in for all of cuda/gpu.h, so that any build can test what the element does with a GPU.
 * It computes on the CPU, as late as the contract allows, and aborts where the element breaks
 * that contract. A program that links it needs no tests/support/environment.c. */
#pragma once

#include "cuda/gpu.h"

/* Change these only while no element is at work. */
typedef struct {
  gint fused_refusal; /* a SpecError for open (), or -1 */
  gint cufft_refusal;
  guint gpus;
  guint granted_frames; /* the most; 0 is all */
  gboolean no_pinned_memory;
  gboolean no_device_memory;
  gint failing_call; /* that submit () or wait () fails, counting from 1; 0 is none */

  gint calls; /* atomic, like the rest */
  gint downloads;
  gint most_in_flight;
} SpecStandIn;

extern SpecStandIn spec_stand_in;

void spec_stand_in_reset (void);

/* Back ends that are open, and blocks that are allocated. */
guint spec_stand_in_count_held (void);
