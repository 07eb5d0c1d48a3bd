/* A stand-in for CUDA and cuFFT that runs the project's own kernels on the host.
 *
 * It is strict where a GPU is: work waits in its stream until something waits for it, memory and
 * handles are checked, and misuse aborts. Device memory is ordinary memory, so sanitizers see every
 * access. */
#pragma once

#include "cuda/api.h"

/* The machine that the double pretends to be. Change it only while nothing is using the GPU. */
typedef struct {
  SpecStatus start_status; /* such as SPEC_STATUS_NO_DRIVER */
  int devices;
  gboolean has_started;  /* the first call that enters a device sets it */
  gboolean is_capturing; /* every stream says so, and runs its work all the same */
  gboolean has_cufft;
  gboolean has_kernels; /* FALSE: they were built for another card */
  gboolean has_room_for_context;
  gsize shared_limit; /* bytes a block */
  gsize device_capacity;
  gsize largest_block; /* of free device memory */
  gsize pinned_capacity;
} SpecDoubleMachine;

extern SpecDoubleMachine spec_double_machine;

/* Routes every CUDA call to the double, and resets the machine to one healthy, roomy GPU. */
void spec_double_install (void);

typedef struct {
  gsize device_bytes;
  gsize peak_device_bytes;
  gsize pinned_bytes;
  guint handles; /* streams, events and plans */
  guint plans;
  guint64 device_allocations; /* ever made, plans included */
  guint64 launches;
} SpecDoubleUse;

SpecDoubleUse spec_double_use (void);
