/* Getting onto a GPU, and wording what goes wrong there. */
#pragma once

#include "cuda/api.h"

/* What CUDA wants free besides our blocks: it never hands out the card's last 3 MiB, and takes a
 * page for streams and code. */
#define SPEC_CUDA_OWN_BYTES ((gsize) 6 << 20)

typedef struct {
  gboolean is_entered;
  SpecThreadState previous;
} SpecDeviceScope;

/* Puts the thread on `device` until `scope`, a zeroed g_auto () variable, ends. */
gboolean spec_device_enter (SpecDeviceScope *scope, gint device, GError **error);

/* The same for giving resources back, which is tried on a failed GPU too. FALSE after a fork,
 * and on a GPU that hangs, where freeing would wait for ever. */
gboolean spec_device_enter_to_free (SpecDeviceScope *scope, gint device);

void spec_device_leave (SpecDeviceScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecDeviceScope, spec_device_leave)

/* Waits for a stream of the device that the thread is on, for up to `timeout` nanoseconds. After
 * that the result is SPEC_STATUS_HUNG, and the process uses this device no more. */
SpecStatus spec_device_wait_within (gint device, SpecCudaStream *stream, guint64 timeout);

/* TRUE for SPEC_STATUS_OK. `doing` completes "The GPU failed while ...". */
gboolean spec_device_check (SpecStatus status, const char *doing, GError **error);

/* Such as "1.5 MiB", in ASCII. */
char *spec_device_format_size (gsize bytes);

/* Sets SPEC_ERROR_NO_MEMORY with how much is free, and returns FALSE. `need` completes "... needs".
 */
gboolean spec_device_report_full (GError **error, const char *need);

gsize spec_device_free_bytes (void);
