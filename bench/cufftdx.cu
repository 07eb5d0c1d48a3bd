#include "bench/cufftdx.h"

#include <cufftdx.hpp>

template <class Fft>
__global__ void
__launch_bounds__ (Fft::max_threads_per_block) power_kernel (const CufftdxJob job)
{
  using Point = typename Fft::value_type;
  extern __shared__ __align__ (16) unsigned char shared[];
  const size_t frame = min (blockIdx.x * Fft::ffts_per_block + threadIdx.y, job.frames - 1);
  const float2 *samples = reinterpret_cast<const float2 *> (job.samples + frame * job.hop);
  const float2 *window = reinterpret_cast<const float2 *> (job.window);

  Point points[Fft::storage_size];
#pragma unroll
  for (unsigned i = 0; i < Fft::input_ept; i++) {
    const unsigned n = threadIdx.x + i * Fft::stride;
    const float2 pair = __ldg (samples + n), weights = __ldg (window + n);
    points[i] = Point (pair.x * weights.x, pair.y * weights.y);
  }
  Fft ().execute (points, reinterpret_cast<Point *> (shared));

  float *power = job.power + frame * Fft::output_length;
#pragma unroll
  for (unsigned i = 0; i < Fft::output_ept; i++) {
    const unsigned bin = threadIdx.x + i * Fft::stride;
    if (bin < Fft::output_length)
      power[bin] = points[i].x * points[i].x + points[i].y * points[i].y;
  }
}

template <unsigned FftSize, unsigned Points, unsigned Frames>
static const char *
run (const CufftdxJob *job, unsigned count)
{
  using namespace cufftdx;
  using Fft = decltype (Block () + Size<FftSize> () + Type<fft_type::r2c> () + Precision<float> () +
      RealFFTOptions<complex_layout::natural, real_mode::folded> () + ElementsPerThread<Points> () +
      FFTsPerBlock<Frames> () + SM<900> ());
  const unsigned blocks = (job->frames + Frames - 1) / Frames;
  for (unsigned i = 0; i < count; i++)
    power_kernel<Fft><<<blocks, Fft::block_dim, Fft::shared_memory_size>>> (*job);
  cudaDeviceSynchronize ();
  const cudaError_t status = cudaGetLastError ();
  return status == cudaSuccess ? nullptr : cudaGetErrorString (status);
}

#define KERNEL(size, points, frames)                                                               \
  {                                                                                                \
    size, points, frames, run<size, points, frames>                                                \
  }
const CufftdxKernel cufftdx_kernels[] = {KERNEL (1024, 16, 2), KERNEL (1024, 32, 4),
    KERNEL (1024, 64, 4), KERNEL (1024, 64, 8), KERNEL (4096, 16, 1), KERNEL (4096, 32, 1),
    KERNEL (4096, 64, 1), {}};
