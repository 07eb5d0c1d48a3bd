/* Noise that repeats, so that billions of samples cost nothing to make. */
#pragma once

#include "tests/robustness/driver.h"

/* Interleaved only. A buffer of up to `longest` samples, of all channels together, costs no copy.
 */
typedef struct SpecLoop SpecLoop;

SpecLoop *spec_loop_new (SpecFormat format, gint64 longest);
void spec_loop_free (SpecLoop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecLoop, spec_loop_free)

/* Tells the driver's checker of a run that starts at 0. The loop must outlive the driver. */
SpecRigRun spec_loop_expect (const SpecLoop *loop, SpecDriver *driver, gint64 length);

/* Pushes positions [first, end) of such a run in buffers of `step`, until one is refused. */
gboolean spec_loop_push (
    SpecDriver *driver, const SpecRigRun *run, gint64 first, gint64 end, gint64 step);
