/* libgpuspectrogram: what an application needs to feed the gpuspectrogram element tensors, and to
 * read its output. Build with `pkg-config --cflags --libs gpuspectrogram`. */
#pragma once

#include <gst/gst.h>

#ifndef GPU_SPECTROGRAM_API
#define GPU_SPECTROGRAM_API extern
#endif

G_BEGIN_DECLS

#define GPU_SPECTROGRAM_MEDIA_TYPE "audio/x-spectrogram"

/* Later releases may add values to the end of these enums. */
typedef enum {
  GPU_SPECTROGRAM_AXIS_LINEAR,
  GPU_SPECTROGRAM_AXIS_MEL,
  GPU_SPECTROGRAM_AXIS_MFCC,
  GPU_SPECTROGRAM_AXIS_BANDS,      /* octave, third-octave or millidecade bands */
  GPU_SPECTROGRAM_AXIS_FILTERBANK, /* the rows of a user's matrix */
} GpuSpectrogramAxis;

typedef enum {
  GPU_SPECTROGRAM_OUTPUT_POWER,
  GPU_SPECTROGRAM_OUTPUT_MAGNITUDE,
  GPU_SPECTROGRAM_OUTPUT_COMPLEX,
  GPU_SPECTROGRAM_OUTPUT_CROSS, /* with these two, each channel of a frame is a pair of the input's
                                 */
  GPU_SPECTROGRAM_OUTPUT_COHERENCE,
} GpuSpectrogramOutput;

typedef enum {
  GPU_SPECTROGRAM_SCALING_NONE,
  GPU_SPECTROGRAM_SCALING_DENSITY,
  GPU_SPECTROGRAM_SCALING_SPECTRUM,
  GPU_SPECTROGRAM_SCALING_FULL_SCALE,
  GPU_SPECTROGRAM_SCALING_BAND,
} GpuSpectrogramScaling;

typedef enum {
  GPU_SPECTROGRAM_LOG_NONE,
  GPU_SPECTROGRAM_LOG_DB,
  GPU_SPECTROGRAM_LOG_LOG10,
  GPU_SPECTROGRAM_LOG_LN,
} GpuSpectrogramLog;

typedef enum {
  GPU_SPECTROGRAM_MEL_SLANEY,
  GPU_SPECTROGRAM_MEL_HTK,
  GPU_SPECTROGRAM_MEL_KALDI,
} GpuSpectrogramMelScale;

typedef enum {
  GPU_SPECTROGRAM_BANDS_NONE,
  GPU_SPECTROGRAM_BANDS_OCTAVE,
  GPU_SPECTROGRAM_BANDS_THIRD_OCTAVE,
  GPU_SPECTROGRAM_BANDS_MILLIDECADE,
} GpuSpectrogramBands;

typedef enum {
  GPU_SPECTROGRAM_WEIGHTING_NONE,
  GPU_SPECTROGRAM_WEIGHTING_A,
  GPU_SPECTROGRAM_WEIGHTING_C,
} GpuSpectrogramWeighting;

typedef enum {
  GPU_SPECTROGRAM_INPUT_REAL,
  GPU_SPECTROGRAM_INPUT_IQ,
} GpuSpectrogramInput;

typedef enum {
  GPU_SPECTROGRAM_FORMAT_FLOAT32,
  GPU_SPECTROGRAM_FORMAT_FLOAT16,
} GpuSpectrogramFormat;

/* What a stream's caps say. A buffer is [frames][channels][bins] of `format`, with a real and an
 * imaginary part for each bin where `output` is complex or cross.
 *
 * Read the fields, but let only the library make or copy one: later releases add to its end. */
typedef struct {
  guint channels;
  guint bins;
  gsize frame_bytes; /* of all channels */

  guint rate; /* of the audio that was analysed; see `exact_rate` */
  guint fft_size;
  guint hop_size;
  guint average;      /* analysis frames in each frame; 0 is the whole run */
  gint center_offset; /* samples from a frame's timestamp to its (first) window's centre */
  gint fps_n;         /* frames a second; 0/1 with average=0 */
  gint fps_d;

  GpuSpectrogramAxis axis;
  GpuSpectrogramMelScale mel_scale;
  gdouble first_frequency; /* in Hz: the first and last bin's centre, or the outer mel edges */
  gdouble last_frequency;

  GpuSpectrogramOutput output;
  GpuSpectrogramScaling scaling;
  GpuSpectrogramLog log;
  const char *unit; /* of a value, such as "power", "dB/Hz" or "dBFS"; a static string */

  GpuSpectrogramBands bands;
  GpuSpectrogramWeighting weighting;
  gboolean calibrated; /* whether a calibration curve was applied */

  /* I/Q input gives a two-sided linear axis. Its frequencies include center_frequency, which is
   * in Hz, and may be negative. For real input, center_frequency is 0. */
  GpuSpectrogramInput input;
  gdouble center_frequency;

  /* If not 0, each frame is the average of one interval of the clock of this many nanoseconds.
   * `average` is then 1, and a buffer holds one frame. */
  GstClockTime average_time;

  guint input_rate; /* of the audio before the element resampled it; otherwise `rate` */

  GpuSpectrogramFormat format; /* float16 only if the output-format property asks for it */

  gint reference_channel; /* the first channel of every pair, or -1 */

  /* A stored result may have a rate that no int holds, such as 1953.125. Its caps then have a
   * double, and `rate` and `input_rate` are only the nearest ints. */
  gdouble exact_rate;
} GpuSpectrogramInfo;

/* A boxed type. */
#define GPU_SPECTROGRAM_TYPE_INFO (gpu_spectrogram_info_get_type ())
GPU_SPECTROGRAM_API GType gpu_spectrogram_info_get_type (void);

/* Returns NULL, with GST_STREAM_ERROR_FORMAT and the field at fault, for caps that are incomplete
 * or describe no possible spectrogram. */
GPU_SPECTROGRAM_API GpuSpectrogramInfo *gpu_spectrogram_info_new_from_caps (
    const GstCaps *caps, GError **error);
GPU_SPECTROGRAM_API GpuSpectrogramInfo *gpu_spectrogram_info_copy (const GpuSpectrogramInfo *info);
GPU_SPECTROGRAM_API void gpu_spectrogram_info_free (GpuSpectrogramInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramInfo, gpu_spectrogram_info_free)

/* The frames in a buffer of `bytes` bytes. Fails where that is no whole number. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_info_count_frames (
    const GpuSpectrogramInfo *info, gsize bytes, gsize *frames, GError **error);

/* Gives the exact numbers of the setting window-values, which the caller frees with g_free (). For
 * a named window, `values` is NULL and `count` is 0. Fails if the caps are damaged. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_caps_get_window_values (
    const GstCaps *caps, gdouble **values, guint *count, GError **error);

/* Gives the two input channels that a channel of cross-spectra or coherence compares. Returns FALSE
 * for any other output, and for a channel that a frame does not have. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_info_get_pair (
    const GpuSpectrogramInfo *info, guint channel, guint *first, guint *second);

/* Whether the bins stand for frequencies. MFCCs and the rows of a user's filterbank do not, and
 * the next three functions give NaN for them. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_info_has_frequencies (const GpuSpectrogramInfo *info);

/* A bin's frequency, or a band's centre, in Hz. Fractions lie between bins, so `bin` + 0.5 is a
 * bin's upper border. */
GPU_SPECTROGRAM_API gdouble gpu_spectrogram_info_get_frequency (
    const GpuSpectrogramInfo *info, gdouble bin);

/* The inverse: the fractional bin at `frequency`, which may lie outside the axis. On an axis of
 * octaves or third-octaves, 0 Hz is at minus infinity. */
GPU_SPECTROGRAM_API gdouble gpu_spectrogram_info_get_bin (
    const GpuSpectrogramInfo *info, gdouble frequency);

/* The frequencies that a bin or band covers, in Hz. Neighbours share an edge, except that a mel
 * triangle reaches to its neighbours' centres. */
GPU_SPECTROGRAM_API void gpu_spectrogram_info_get_edges (
    const GpuSpectrogramInfo *info, guint bin, gdouble *lower, gdouble *upper);

/* The timestamp of frame number `frame` of a buffer whose PTS is `pts`, to the nearest ns. Given
 * the buffer's UTC instead, it returns the frame's. GST_CLOCK_TIME_NONE where `pts` is, or where
 * the time is out of range. */
GPU_SPECTROGRAM_API GstClockTime gpu_spectrogram_info_get_frame_time (
    const GpuSpectrogramInfo *info, GstClockTime pts, guint64 frame);

/* The UTC of a buffer's first frame in nanoseconds from 1970, or GST_CLOCK_TIME_NONE if the stream
 * does not tell it. It travels as a GstReferenceTimestampMeta for timestamp/x-unix. */
GPU_SPECTROGRAM_API GstClockTime gpu_spectrogram_buffer_get_utc (GstBuffer *buffer);

/* With average-time, the nanoseconds of audio behind a buffer's frame, which a gap in the
 * recording makes fewer than the interval's. Otherwise GST_CLOCK_TIME_NONE. */
GPU_SPECTROGRAM_API GstClockTime gpu_spectrogram_buffer_get_audio_time (GstBuffer *buffer);

/* How many frames of a buffer, from its first, hold audio and not the zeros of pad-to-multiple.
 * Every clip of spectrogramclip tells it, which gives an attention mask. A buffer of spectra tells
 * it only if it reaches into those zeros; otherwise the result is -1. */
GPU_SPECTROGRAM_API gint64 gpu_spectrogram_buffer_get_audio_frames (GstBuffer *buffer);

/* Where a buffer's spectra or clip lie on the GPU, or NULL for a buffer in system memory. `device`,
 * which may be NULL, gets the CUDA device, or -1.
 *
 * The values are complete, so any stream of the device's primary context may read them at once.
 * The element reuses the memory when the buffer's last reference goes: wait for your own GPU work
 * on it first. Do not write to it. */
GPU_SPECTROGRAM_API gconstpointer gpu_spectrogram_buffer_get_device_pointer (
    GstBuffer *buffer, gint *device);

/* The same as a number, or 0, for bindings. */
GPU_SPECTROGRAM_API guint64 gpu_spectrogram_buffer_get_device_address (
    GstBuffer *buffer, gint *device);

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* The buffer as a DLPack tensor [frames][channels][bins] of the type in the caps, on the GPU or
 * in system memory, without a copy. It holds a reference to the buffer until its deleter is
 * called, and the rules above apply. A clip's tensor has the clip's layout. NULL where the caps do
 * not describe the buffer. */
GPU_SPECTROGRAM_API struct DLManagedTensor *gpu_spectrogram_buffer_to_dlpack (
    GstBuffer *buffer, const GstCaps *caps, GError **error);

/* That deleter, for a tensor that no other library has taken over. */
GPU_SPECTROGRAM_API void gpu_spectrogram_tensor_free (struct DLManagedTensor *tensor);

/* The same as a tensor of DLPack 1, which new code should prefer: it is marked read-only unless
 * the caller's reference is the only one to the buffer and its memory. Behind a tee, writing to it
 * would change another branch's data. Free it with its own deleter. */
GPU_SPECTROGRAM_API struct DLManagedTensorVersioned *gpu_spectrogram_buffer_to_dlpack_versioned (
    GstBuffer *buffer, const GstCaps *caps, GError **error);

/* Wraps audio as a read-only buffer for the element, without a copy. `caps`, which may be NULL,
 * gets the buffer's caps, with `rate` in Hz.
 *
 * The tensor is [samples] or [channels][samples] of float32, float64, int8, uint8, int16, uint16 or
 * int32, on a CUDA device or in system memory. Either each channel's samples are adjacent, or the
 * channels are interleaved with no gaps. Its values must be complete: wait for the CUDA stream that
 * writes them first. Mapping a buffer that is on a GPU downloads it.
 *
 * The buffer takes the tensor over. Any thread may call its deleter, once nothing reads it any
 * more. On an error, the result is NULL and the tensor stays the caller's. */
GPU_SPECTROGRAM_API GstBuffer *gpu_spectrogram_buffer_new_from_dlpack (
    struct DLManagedTensor *tensor, guint rate, GstCaps **caps, GError **error);
GPU_SPECTROGRAM_API GstBuffer *gpu_spectrogram_buffer_new_from_dlpack_versioned (
    struct DLManagedTensorVersioned *tensor, guint rate, GstCaps **caps, GError **error);

G_END_DECLS
