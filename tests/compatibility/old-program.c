/* A program written against release 0.2.0. It is built twice: with that release's header, as if it
 * had been compiled then, and with today's. Both run against today's library. */
#include <dlpack/dlpack.h>
#include <gpuspectrogram.h>
#include <math.h>

#define CAPS                                                                                       \
  GPU_SPECTROGRAM_MEDIA_TYPE                                                                       \
  ", format=F32LE, rate=16000, channels=2, bins=3, framerate=25/1, axis=mel, "                     \
  "first-frequency=20.0, last-frequency=7000.0, center-offset=200, fft-size=512, hop-size=160, "   \
  "average=4, output=magnitude, scaling=full-scale, log=db, mel-scale=kaldi"

int
main (void)
{
  gst_init (NULL, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  g_autoptr (GpuSpectrogramInfo) original = gpu_spectrogram_info_new_from_caps (caps, NULL);
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_copy (original);

  g_assert_true (info->channels == 2 && info->bins == 3 && info->frame_bytes == 24);
  g_assert_true (info->rate == 16000 && info->fft_size == 512 && info->hop_size == 160);
  g_assert_true (info->average == 4 && info->center_offset == 200);
  g_assert_true (info->fps_n == 25 && info->fps_d == 1);
  g_assert_true (info->first_frequency == 20 && info->last_frequency == 7000);
  g_assert_cmpint (info->axis, ==, GPU_SPECTROGRAM_AXIS_MEL);
  g_assert_cmpint (info->mel_scale, ==, GPU_SPECTROGRAM_MEL_KALDI);
  g_assert_cmpint (info->output, ==, GPU_SPECTROGRAM_OUTPUT_MAGNITUDE);
  g_assert_cmpint (info->scaling, ==, GPU_SPECTROGRAM_SCALING_FULL_SCALE);
  g_assert_cmpint (info->log, ==, GPU_SPECTROGRAM_LOG_DB);
  g_assert_cmpstr (info->unit, ==, "dBFS");

  gsize frames = 0;
  g_assert_true (gpu_spectrogram_info_count_frames (info, 48, &frames, NULL) && frames == 2);
  g_assert_cmpuint (gpu_spectrogram_info_get_frame_time (info, GST_SECOND, 25), ==, 2 * GST_SECOND);
  const gdouble middle = gpu_spectrogram_info_get_frequency (info, 1);
  g_assert_cmpfloat_with_epsilon (middle, sqrt (720.0 * 7700.0) - 700, 1e-6);
  g_assert_cmpfloat_with_epsilon (gpu_spectrogram_info_get_bin (info, middle), 1, 1e-9);

  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, 48, NULL);
  gint device = 0;
  g_assert_true (!gpu_spectrogram_buffer_get_device_pointer (buffer, &device) && device == -1);
  struct DLManagedTensor *tensor = gpu_spectrogram_buffer_to_dlpack (buffer, caps, NULL);
  g_assert_true (tensor->dl_tensor.ndim == 3 && tensor->dl_tensor.shape[0] == 2);
  gpu_spectrogram_tensor_free (tensor);
  return 0;
}
