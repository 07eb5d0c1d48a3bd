/* Copies a run of floats from shared memory to the output, in whole aligned quads. Rows of bins
 * start at odd addresses, and storing them from registers takes the L2 cache half as long again.
 *
 * From compute capability 9.0, the GPU's bulk copy engine does it while the block goes on. */
#pragma once

#include "cuda/kernels/portable.cuh"

#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 900

/* Lets the engine see what this thread has written to shared memory. */
SPEC_DEVICE void
publish_for_copy ()
{
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

SPEC_DEVICE void
start_copy (unsigned thread, unsigned, const Quad *from, Quad *to, unsigned quads)
{
  if (thread == 0)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "cp.async.bulk.commit_group;"
                 :
                 : "l"(to), "r"((unsigned) __cvta_generic_to_shared (from)), "r"(16 * quads)
                 : "memory");
}

/* Waits until the engine has read all that this thread asked it to copy. A block must do so before
 * it writes to shared memory again, and before it ends. */
SPEC_DEVICE void
wait_for_copies ()
{
  asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
}

#else

SPEC_DEVICE void
publish_for_copy ()
{
}

SPEC_DEVICE void
start_copy (unsigned thread, unsigned threads, const Quad *from, Quad *to, unsigned quads)
{
  SPEC_UNROLL_BY (4)
  for (unsigned i = thread; i < quads; i += threads)
    to[i] = from[i];
}

SPEC_DEVICE void
wait_for_copies ()
{
}

#endif

/* Where the run for `output` must start in shared memory: as far into a quad as the output does. */
SPEC_DEVICE unsigned
run_start (const float *output)
{
  return reinterpret_cast<uintptr_t> (output) / sizeof (float) % 4;
}

/* Waits for the block's threads to fill the run, of at least eight floats, and copies it. */
SPEC_DEVICE void
copy_run (unsigned threads, const float *shared, unsigned count, float *output)
{
  publish_for_copy ();
  barrier ();
  on_each_thread (threads, [&] (unsigned thread) {
    const float *run = shared + run_start (output);
    const unsigned head = -run_start (output) % 4, quads = (count - head) / 4;
    start_copy (thread, threads, reinterpret_cast<const Quad *> (run + head),
        reinterpret_cast<Quad *> (output + head), quads);

    /* The first few threads take the floats before and behind the quads. */
    const unsigned index = thread < head ? thread : thread + 4 * quads;
    if (index < count)
      output[index] = run[index];
  });
}
