/* What the double's files share. */
#pragma once

#include "tests/cuda/double.h"

/* Guards all of the double's state. */
extern GRecMutex spec_double_lock;
extern SpecDoubleUse spec_double_counts;

/* Calls `work` on a copy of `data`, once something waits for the stream. */
void spec_double_enqueue (
    SpecCudaStream *stream, void (*work) (void *), const void *data, gsize size);
void spec_double_finish_all (void);

/* Each fills in its part of the table. */
void spec_double_add_streams (SpecCudaApi *api);
void spec_double_add_memory (SpecCudaApi *api);
void spec_double_add_fft (SpecCudaApi *api);
