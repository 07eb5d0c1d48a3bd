/* A peer: window, FFT and power in one kernel built on NVIDIA's cuFFTDx. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* All memory is the GPU's. The hop is even. */
typedef struct {
  const float *samples;
  const float *window;
  float *power;
  unsigned frames;
  unsigned hop;
} CufftdxJob;

typedef struct {
  unsigned fft_size;
  unsigned points_per_thread;
  unsigned frames_per_block;
  /* Runs the job `count` times and waits. Returns NULL, or what went wrong. */
  const char *(*run) (const CufftdxJob *job, unsigned count);
} CufftdxKernel;

/* Ends with a size of 0. */
extern const CufftdxKernel cufftdx_kernels[];

#ifdef __cplusplus
}
#endif
