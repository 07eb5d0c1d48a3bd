/* What GObject introspection cannot tell from the header: the boxed type, and the annotations. */
#include "gst/lib/gpuspectrogram.h"

G_DEFINE_BOXED_TYPE (
    GpuSpectrogramInfo, gpu_spectrogram_info, gpu_spectrogram_info_copy, gpu_spectrogram_info_free)

/**
 * gpu_spectrogram_info_count_frames:
 * @info: a stream's description
 * @bytes: a buffer's size
 * @frames: (out): the frames in it
 * @error: why that is no whole number
 *
 * Returns: (skip): whether it is
 */

/**
 * gpu_spectrogram_info_get_edges:
 * @info: a stream's description
 * @bin: a bin or band
 * @lower: (out): in Hz
 * @upper: (out): in Hz
 */

/**
 * gpu_spectrogram_caps_get_window_values:
 * @caps: of spectra
 * @values: (out) (array length=count) (transfer full) (nullable): the window
 * @count: (out): its length
 * @error: why the caps cannot be read
 *
 * Returns: (skip): whether they can
 */

/**
 * gpu_spectrogram_buffer_get_device_address:
 * @buffer: spectra or a clip
 * @device: (out) (optional): the CUDA device, or -1
 */

/**
 * gpu_spectrogram_info_get_pair:
 * @info: what the caps say
 * @channel: a channel of a frame
 * @first: (out): the input channel whose spectrum is conjugated
 * @second: (out): the other input channel
 */

/* A binding can do nothing with a bare pointer or a DLPack tensor. */

/**
 * gpu_spectrogram_buffer_get_device_pointer: (skip)
 */

/**
 * gpu_spectrogram_buffer_to_dlpack: (skip)
 */

/**
 * gpu_spectrogram_buffer_to_dlpack_versioned: (skip)
 */

/**
 * gpu_spectrogram_buffer_new_from_dlpack: (skip)
 */

/**
 * gpu_spectrogram_buffer_new_from_dlpack_versioned: (skip)
 */

/**
 * gpu_spectrogram_tensor_free: (skip)
 */
