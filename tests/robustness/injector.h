/* Stands between the product and CUDA or its double. It keeps a ledger of what is held, and makes
 * calls return errors. It never harms the device. */
#pragma once

#include "cuda/api.h"

void spec_injector_install (void);

typedef struct {
  guint call;             /* counted from 1; 0 is no fault */
  gboolean is_permanent;  /* every later call fails too */
  gboolean lacks_memory;  /* only calls that take memory count, and they find none */
  gboolean forces_copies; /* some small jobs are copied, as large ones are */
} SpecFault;

/* Starts counting calls afresh. */
void spec_injector_arm (SpecFault next);

/* Returns the name of the first call that was made to fail, or NULL. */
const char *spec_injector_disarm (void);

guint spec_injector_count_calls (void);

/* While spared, this thread's calls neither count nor fail: they are the test's own. */
void spec_injector_spare_thread (gboolean is_spared);

typedef struct {
  gint64 device_bytes;
  gint64 peak_device_bytes; /* since the ledger was last read */
  gint64 pinned_bytes;
  gint device_blocks;
  gint handles;      /* streams, events and plans */
  guint allocations; /* of memory and handles, ever */
} SpecLedger;

SpecLedger spec_injector_read_ledger (void);

/* Clears the ledger, so that one leak is one failure. */
void spec_injector_expect_nothing_held (void);

/* The table behind the injector. */
const SpecCudaApi *spec_injector_get_inner (void);
