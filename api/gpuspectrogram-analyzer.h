/* Spectrograms of recordings, and of audio in memory on the host or a GPU. It needs no GStreamer.
 * Build with `pkg-config --cflags --libs gpuspectrogram-analyzer`.
 *
 * Collect settings, make an analyzer from them, ask it for the output's shape, and run it. For a
 * file, make an extractor instead. A sample is one value of every channel, and a signal is a run of
 * samples that is analysed on its own.
 *
 * A call that takes a GError returns FALSE or NULL if it fails. The message is written for the
 * user, and the error may be NULL if you do not want it. No call keeps a pointer that you pass,
 * unless it says so. */
#pragma once

#include <glib.h>

#ifndef GPU_SPECTROGRAM_API
#define GPU_SPECTROGRAM_API extern
#endif

G_BEGIN_DECLS

/* Returns the library's version, such as "0.2.0". The text is static. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_get_version (void);

#define GPU_SPECTROGRAM_ERROR (gpu_spectrogram_error_quark ())
GPU_SPECTROGRAM_API GQuark gpu_spectrogram_error_quark (void);

/* Later releases may add values to the end of this header's enums. */
typedef enum {
  GPU_SPECTROGRAM_ERROR_SETTINGS,    /* a setting or an argument is wrong */
  GPU_SPECTROGRAM_ERROR_UNSUPPORTED, /* the back end cannot run these settings */
  GPU_SPECTROGRAM_ERROR_NO_GPU,      /* there is no driver, card or kernel to run on */
  GPU_SPECTROGRAM_ERROR_NO_MEMORY,
  GPU_SPECTROGRAM_ERROR_GPU_FAILED,
  GPU_SPECTROGRAM_ERROR_LAYOUT, /* the samples cannot be read where they lie: pass a packed copy */
  GPU_SPECTROGRAM_ERROR_WORKSPACE,  /* it is too small or not aligned; nothing was enqueued */
  GPU_SPECTROGRAM_ERROR_STOPPED,    /* a callback of yours asked for that */
  GPU_SPECTROGRAM_ERROR_NOT_FOUND,  /* there is no such recording or result */
  GPU_SPECTROGRAM_ERROR_FILE,       /* a file cannot be read or written, or must not be replaced */
  GPU_SPECTROGRAM_ERROR_NOT_AUDIO,  /* the recording holds no audio that can be decoded */
  GPU_SPECTROGRAM_ERROR_NOT_RESULT, /* it is foreign or damaged, or a folder's results disagree */
} GpuSpectrogramError;

/* Settings
 *
 * The names and values are those of the element gpuspectrogram's analysis properties, and of its
 * backend, device, threads, batch-frames, memory-limit and gpu-timeout. The properties of
 * spectrogramclip have "clip-" in front. Those of recordingsrc, which are time-format, utc-offset,
 * sample-rate, raw-format and channels, say how to read a file, and an analyzer ignores them. An
 * underscore may stand for a hyphen. One thread at a time may use a set of settings. */

typedef struct GpuSpectrogramSettings GpuSpectrogramSettings;

typedef enum {
  GPU_SPECTROGRAM_SPELLING_NAMES,    /* fft-size and clip-step; this is the default */
  GPU_SPECTROGRAM_SPELLING_KEYWORDS, /* fft_size and clip_step */
} GpuSpectrogramSpelling;

/* Chooses how all later errors and warnings of the library name the settings, in every thread. It
 * is meant for the binding of a language in which the settings are keywords. */
GPU_SPECTROGRAM_API void gpu_spectrogram_set_spelling (GpuSpectrogramSpelling spelling);

/* Names folders, and then NULL, in which to look for cuFFT before those of the system. It is meant
 * for a program that brings its own cuFFT, and must be called before any analysis starts. */
GPU_SPECTROGRAM_API void gpu_spectrogram_set_cufft_folders (const char *const *folders);

/* Returns the name of every setting, and then NULL. Free the list with g_strfreev (). */
GPU_SPECTROGRAM_API char **gpu_spectrogram_list_settings (void);

/* Returns the defaults. Free them with gpu_spectrogram_settings_free (). */
GPU_SPECTROGRAM_API GpuSpectrogramSettings *gpu_spectrogram_settings_new (void);
GPU_SPECTROGRAM_API void gpu_spectrogram_settings_free (GpuSpectrogramSettings *settings);

/* Sets `name` to `value`, which is spelled as for gst-launch-1.0: "whisper", "80", "true" or the
 * name of a file. A setting wins over a preset, in either order.
 * Fails with ERROR_SETTINGS for an unknown name, a value out of range, or a whole number with a
 * leading zero that would be another one in octal. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_settings_set (
    GpuSpectrogramSettings *settings, const char *name, const char *value, GError **error);

/* Gives a copy of `values`, row after row, to a setting that otherwise names a file: "filterbank"
 * is [bands][bins], "calibration" has rows of Hz and dB, and "window-values", "clip-mean" and
 * "clip-std" have one row. Fails with ERROR_SETTINGS for another name or an empty array. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_settings_set_array (GpuSpectrogramSettings *settings,
    const char *name, const double *values, guint rows, guint columns, GError **error);

/* Analyzers
 *
 * Any number of threads may use one analyzer at once. The first call with each kind of input sets
 * up a back end, which later calls reuse. A process made by fork () may go on using an analyzer on
 * host memory, where backend=auto then runs on the CPU. */

typedef struct GpuSpectrogramAnalyzer GpuSpectrogramAnalyzer;

/* Makes an analyzer for audio of `sample_rate` Hz, from a copy of `settings`. It does not start
 * CUDA. Free it with gpu_spectrogram_analyzer_free ().
 * Fails with ERROR_SETTINGS if the settings contradict each other or the rate. */
GPU_SPECTROGRAM_API GpuSpectrogramAnalyzer *gpu_spectrogram_analyzer_new (
    const GpuSpectrogramSettings *settings, guint sample_rate, GError **error);

/* The same for any rate from 1e-15 to 1e15 Hz, such as 1953.125. */
GPU_SPECTROGRAM_API GpuSpectrogramAnalyzer *gpu_spectrogram_analyzer_new_at_rate (
    const GpuSpectrogramSettings *settings, double sample_rate, GError **error);

/* Waits for the work that is still on a GPU. A CUDA graph that holds the analyzer's work must not
 * be launched afterwards. */
GPU_SPECTROGRAM_API void gpu_spectrogram_analyzer_free (GpuSpectrogramAnalyzer *analyzer);

/* Lets gpu_spectrogram_analyzer_run () be stopped, as for Ctrl-C. It then asks `goes_on` before
 * each batch, on the calling thread, and fails with ERROR_STOPPED if that returns FALSE. Set this
 * before the analyzer's first call. */
GPU_SPECTROGRAM_API void gpu_spectrogram_analyzer_set_goes_on (
    GpuSpectrogramAnalyzer *analyzer, gboolean (*goes_on) (void *data), void *data);

/* Returns the value that a setting has, after the preset and the defaults, spelled as for
 * gpu_spectrogram_settings_set (). Free it with g_free (). It is NULL for an unknown name, and for
 * a setting that names no file. */
GPU_SPECTROGRAM_API char *gpu_spectrogram_analyzer_get_setting (
    const GpuSpectrogramAnalyzer *analyzer, const char *name);

/* Returns the table that a setting holds, from a file or an array, as
 * gpu_spectrogram_settings_set_array () takes it, or NULL if it holds none. The analyzer owns the
 * values. */
GPU_SPECTROGRAM_API const double *gpu_spectrogram_analyzer_get_array (
    const GpuSpectrogramAnalyzer *analyzer, const char *name, guint *rows, guint *columns);

/* Returns what the user should know of the settings, such as an empty mel band, or NULL. The
 * analyzer owns the text. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_analyzer_get_warning (
    const GpuSpectrogramAnalyzer *analyzer);

/* Returns the centre of an output bin in Hz, or NaN if there is no such bin or it has no frequency,
 * as with MFCCs. */
GPU_SPECTROGRAM_API double gpu_spectrogram_analyzer_get_frequency (
    const GpuSpectrogramAnalyzer *analyzer, guint bin);

/* Returns the centre of a frame's window, in seconds from the signal's first sample. An average has
 * the centre of a whole group of frames, or of its interval. With average=0 it is NaN. */
GPU_SPECTROGRAM_API double gpu_spectrogram_analyzer_get_time (
    const GpuSpectrogramAnalyzer *analyzer, gint64 frame);

/* Every `down` samples of the input become `up` at the analysis rate. Both are 1 if it is not
 * resampled. */
GPU_SPECTROGRAM_API void gpu_spectrogram_analyzer_get_resampling_ratio (
    const GpuSpectrogramAnalyzer *analyzer, guint *up, guint *down);

/* Returns "fused", "cufft" or "cpu" for the back end of the latest call, or NULL before the first.
 * The text is static. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_analyzer_get_backend (
    const GpuSpectrogramAnalyzer *analyzer);

/* Returns why backend=auto first had to use the CPU on a machine with a GPU, such as a driver that
 * is too old, or NULL if it never had to. The results are whole either way. The analyzer owns the
 * text. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_analyzer_get_fall_back (
    const GpuSpectrogramAnalyzer *analyzer);

typedef enum {
  GPU_SPECTROGRAM_VALUE_FLOAT32,
  GPU_SPECTROGRAM_VALUE_COMPLEX64,
  GPU_SPECTROGRAM_VALUE_FLOAT16,
} GpuSpectrogramValueType;

/* The output of one signal is packed, in one of these orders. */
typedef enum {
  GPU_SPECTROGRAM_ORDER_FRAMES,            /* [frames][channels][bins], without clip settings */
  GPU_SPECTROGRAM_ORDER_CLIPS,             /* [clips][channels][frames][bins] */
  GPU_SPECTROGRAM_ORDER_CLIPS_BINS_FRAMES, /* [clips][channels][bins][frames] */
} GpuSpectrogramOrder;

typedef struct {
  GpuSpectrogramValueType type;
  GpuSpectrogramOrder order;
  gint64 clips; /* 1 unless clip-frames is set */
  gint64 frames;
  guint channels;
  guint bins;
  gsize bytes;
  gint64 signal_frames; /* the frames of the whole signal, before they are cut into clips */
} GpuSpectrogramShape;

/* Fills in `shape` for a signal of `length` samples of `channels` channels. Both may be 0. */
GPU_SPECTROGRAM_API void gpu_spectrogram_analyzer_get_shape (const GpuSpectrogramAnalyzer *analyzer,
    guint channels, gint64 length, GpuSpectrogramShape *shape);

/* Returns how many of that shape's `signal_frames` hold audio. The frames after them are centred in
 * the zeros of pad-to-multiple, and are the ones that a model's attention mask hides. */
GPU_SPECTROGRAM_API gint64 gpu_spectrogram_analyzer_count_audio_frames (
    const GpuSpectrogramAnalyzer *analyzer, gint64 length);

/* Samples are in the machine's byte order. Integers are scaled so that their full scale is 1. */
typedef enum {
  GPU_SPECTROGRAM_SAMPLE_UINT8, /* 128 is silence */
  GPU_SPECTROGRAM_SAMPLE_INT8,
  GPU_SPECTROGRAM_SAMPLE_INT16,
  GPU_SPECTROGRAM_SAMPLE_INT24,       /* in three bytes */
  GPU_SPECTROGRAM_SAMPLE_INT24_IN_32, /* in the low three bytes of four */
  GPU_SPECTROGRAM_SAMPLE_INT32,
  GPU_SPECTROGRAM_SAMPLE_FLOAT32,
  GPU_SPECTROGRAM_SAMPLE_FLOAT64,
  GPU_SPECTROGRAM_SAMPLE_FLOAT16, /* IEEE 754's, not bfloat16 */
  GPU_SPECTROGRAM_SAMPLE_UINT16,  /* 32768 is silence */
} GpuSpectrogramSampleType;

/* How a signal lies in memory. Strides are in bytes, and if both are 0 the channels are
 * interleaved. Otherwise either the channels are interleaved or each is packed, but a single
 * channel may have any stride above 0. Every value must be aligned to its size. */
typedef struct {
  GpuSpectrogramSampleType type;
  guint channels; /* with input=iq, I and Q count as two */
  gssize sample_stride;
  gssize channel_stride;
} GpuSpectrogramLayout;

typedef struct {
  const void *samples;
  gint64 length; /* in samples; may be 0 */
  void *output;  /* room for the `bytes` of the signal's shape, aligned to a value's size */

  /* For signals of several lengths in one array; otherwise 0. If it is more than `length`, the
   * output has the shape of a signal of this length. Fill it with zeros first. */
  gint64 padded_length;
} GpuSpectrogramSignal;

/* Analyses `count` signals in host memory, each as if it were alone, and returns when their output
 * is complete. backend=auto takes the CPU or the GPU by an estimate for this very call, so the last
 * bits may differ with the signals' number and length. The CPU takes over from a GPU that is full
 * or fails. Fails with ERROR_LAYOUT, with ERROR_SETTINGS if the settings do not suit the channels
 * or if a signal's samples or output are NULL but not empty, and with the error of a back end that
 * the settings force. The analyzer can be used again afterwards. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_run (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    GError **error);

/* Stores in `size` the bytes of workspace that gpu_spectrogram_analyzer_enqueue () needs for these
 * signals on CUDA device number `device`. Only the signals' lengths are read. The size is often 0,
 * and does not grow past a limit however long they are, unless each makes one whole clip. It also
 * suffices for shorter signals.
 * The first such call sets up the GPU, which allocates and waits.
 * Fails as gpu_spectrogram_analyzer_run () does, and if there is no usable GPU. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_get_workspace_size (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramSignal *signals, gsize count, int device, gsize *size, GError **error);

/* Where work on a GPU runs. */
typedef struct {
  int device;
  void *stream;    /* a cudaStream_t of the device's primary context; NULL is the default stream */
  void *workspace; /* device memory, aligned to 256 bytes, that no other work is using */
  gsize workspace_size;
} GpuSpectrogramCuda;

/* Puts the analysis of `count` signals on a CUDA stream, and returns without waiting. The samples,
 * the output and the workspace are device memory, and must last until the stream has done the work.
 * Once the GPU is set up for such signals, this allocates no device memory, so the stream may be
 * capturing a graph.
 * Fails as gpu_spectrogram_analyzer_get_workspace_size () does, and with ERROR_WORKSPACE. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_enqueue (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    const GpuSpectrogramCuda *cuda, GError **error);

/* Arrays
 *
 * These calls do the same for signals that lie at even steps in memory. On a GPU, the time of such
 * a call does not grow with the number of signals, but only with their samples. */

typedef struct {
  const void *samples; /* of the first signal */
  gsize count;         /* may be 0 */
  gssize stride;       /* bytes from one signal to the next */
  gint64 length;       /* in samples; may be 0 */
  void *output; /* room for the `bytes` of that length's shape, for one signal after another */

  /* Optional: the samples of each signal, where the rest of it is padding. Each is analysed as if
   * it were alone, and the rest of its output is set to zeros. */
  const gint64 *lengths;

  /* Optional, with `lengths`: room for each signal's `signal_frames`. */
  gint64 *frames;

  /* Whether those two are in device memory, where nothing waits for them and a CUDA graph reads
   * them anew at each launch. A length there that is not from 0 to `length` cannot be refused, so
   * it gives NaN for all its output, and -1 frames. */
  gboolean lengths_on_device;

  /* Makes the call fail with ERROR_SETTINGS for such a length too, unless the stream is capturing.
   * The call then waits for the stream's earlier work, but not for its own. */
  gboolean checks_lengths;
} GpuSpectrogramArray;

GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_run_array (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramArray *array, GError **error);

/* This reads only the array's `count` and `length`, and whether it has `lengths`. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_get_array_workspace_size (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramArray *array, int device, gsize *size, GError **error);

GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_enqueue_array (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramArray *array, const GpuSpectrogramCuda *cuda, GError **error);

/* The inverse, and gradients
 *
 * With a `cuda` of NULL, these calls work on host memory, and return when they are done. The
 * inverse then runs where `backend` says, and gradients run on the CPU. Otherwise they work on
 * device memory as gpu_spectrogram_analyzer_enqueue () does. They give the same bits each time.
 * They fail as that call does, and with ERROR_SETTINGS for a setting that they cannot undo. */

/* These fail as the calls would for the analyzer's settings, and name those that are in the way. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_check_inverse (
    const GpuSpectrogramAnalyzer *analyzer, GError **error);
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_check_gradient (
    const GpuSpectrogramAnalyzer *analyzer, GError **error);

/* Returns the fewest samples that give so many frames. They are at the analysis rate, and include
 * the zeros of pad-to-multiple. */
GPU_SPECTROGRAM_API gint64 gpu_spectrogram_analyzer_count_samples (
    const GpuSpectrogramAnalyzer *analyzer, gint64 frames);

/* Signals of one shape, packed one after another. Start from all zeros. */
typedef struct {
  gsize count; /* may be 0 */
  guint channels;
  gint64 frames;
  void *spectra; /* [count][frames][channels][bins] of complex64, as output=complex gives them */

  /* A signal starts with its run's first sample. Those that no frame reaches are zeros. */
  gint64 length;
  float *samples; /* [count][length][channels], at the analysis rate */

  /* Goes the other way: reads the gradient of `samples`, and writes that of `spectra`. */
  gboolean takes_gradient;
} GpuSpectrogramInverse;

/* Reads `spectra`, and writes `samples`. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_invert (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramInverse *inverse, const GpuSpectrogramCuda *cuda, GError **error);

/* This does not read the two pointers. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_get_inverse_workspace_size (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramInverse *inverse, int device, gsize *size,
    GError **error);

/* The gradient of a complex value is that of its real part, plus i times that of its imaginary
 * part, as in PyTorch. Start from all zeros. */
typedef struct {
  /* As it was analysed, but `output` holds the output's gradient, which is read. `frames` and
   * `checks_lengths` are not used. */
  GpuSpectrogramArray array;

  /* Gets the samples' gradient, with zeros behind each signal's length. It is
   * [count][length][channels] if the samples are interleaved, and else [count][channels][length].
   */
  float *samples;
} GpuSpectrogramGradient;

/* Takes a loss's gradient from the output back to the samples. It computes the spectra again. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_take_gradient (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramGradient *gradient, const GpuSpectrogramCuda *cuda, GError **error);

/* This reads only the array's `count` and `length`, and whether it has `lengths`. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_analyzer_get_gradient_workspace_size (
    GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramGradient *gradient, int device, gsize *size, GError **error);

/* Streams
 *
 * A stream analyses signals that arrive piece by piece. One thread at a time may use it, and only
 * in the process that made it. After an error other than ERROR_SETTINGS, it can only be freed. */

typedef struct GpuSpectrogramStream GpuSpectrogramStream;

/* Makes a stream of one signal of interleaved samples in host memory. `expected_length` helps to
 * choose the back end and the size of its batches; it may be wrong, and 0 means live input. The
 * stream may outlive the analyzer. Free it with gpu_spectrogram_stream_free (). Fails as
 * gpu_spectrogram_analyzer_run () does. */
GPU_SPECTROGRAM_API GpuSpectrogramStream *gpu_spectrogram_stream_new (
    const GpuSpectrogramAnalyzer *analyzer, GpuSpectrogramSampleType type, guint channels,
    gint64 expected_length, GError **error);
GPU_SPECTROGRAM_API void gpu_spectrogram_stream_free (GpuSpectrogramStream *stream);

/* Adds `length` samples, which need not be aligned, and computes every frame that they complete.
 * Fails with ERROR_SETTINGS if `samples` is NULL, with ERROR_NO_MEMORY, or with the error of a back
 * end that the settings force. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_stream_push (
    GpuSpectrogramStream *stream, const void *samples, gint64 length, GError **error);

/* Ends the signal, and computes its last frames. Once they are pulled, the stream takes a new
 * signal. Fails as gpu_spectrogram_stream_push () does. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_stream_finish (
    GpuSpectrogramStream *stream, GError **error);

/* As gpu_spectrogram_analyzer_get_fall_back (). The stream owns the text. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_stream_get_fall_back (
    const GpuSpectrogramStream *stream);

/* Fills in the shape of the output that is ready. With clip settings that is whole clips, and
 * without clip-frames there is none until the signal ends. */
GPU_SPECTROGRAM_API void gpu_spectrogram_stream_get_shape (
    const GpuSpectrogramStream *stream, GpuSpectrogramShape *shape);

/* Moves the output that is ready to `output`, which has room for that shape's `bytes`. */
GPU_SPECTROGRAM_API void gpu_spectrogram_stream_pull (GpuSpectrogramStream *stream, void *output);

/* Many signals at once
 *
 * Each row of such a stream carries one signal after another, whatever the other rows do. A push
 * computes the frames of all the rows together, and writes them straight to your memory. */

/* In place of the number of a CUDA device. */
#define GPU_SPECTROGRAM_HOST (-1)

/* Makes a stream of `rows` rows, whose samples and output lie on `device`. Its `expected_length` is
 * that of a chunk. Otherwise this is as gpu_spectrogram_stream_new (). */
GPU_SPECTROGRAM_API GpuSpectrogramStream *gpu_spectrogram_stream_new_rows (
    const GpuSpectrogramAnalyzer *analyzer, GpuSpectrogramSampleType type, guint channels,
    gsize rows, gint64 expected_length, int device, GError **error);

/* The next samples of every row. The three lists are optional, and are in host memory. */
typedef struct {
  const void *samples; /* of the first row; they need not be aligned */
  gssize stride;       /* bytes from one row to the next */
  gint64 length;       /* in samples; may be 0 */

  const gint64 *lengths; /* each row's samples, from 0 to `length`; the rest is not read */
  const guint8 *ends;    /* not 0 where the row's signal ends here; its next chunk starts another */

  /* Room for the `bytes` of the push's shape, for one row after another, aligned to a value's size.
   * Zeros follow the output of a row that has less than the others. */
  void *output;
  gint64 *counts; /* gets each row's frames, or with clip-frames its clips */
} GpuSpectrogramChunks;

/* Fills in the shape that a push of these chunks gives a row, but for `signal_frames`. It reads
 * only their lengths and ends. Fails with ERROR_SETTINGS for a wrong length. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_stream_get_rows_shape (GpuSpectrogramStream *stream,
    const GpuSpectrogramChunks *chunks, GpuSpectrogramShape *shape, GError **error);

/* Adds the chunks, and writes every frame or clip that they complete.
 * On a GPU, this puts the work on `cuda_stream`, which is as in GpuSpectrogramCuda, may differ from
 * push to push, and must not be capturing a graph. The samples and the output must last until the
 * work is done. Only a push that needs more room than any before it allocates and waits.
 * Fails as gpu_spectrogram_stream_push () does, and for a wrong length. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_stream_push_rows (GpuSpectrogramStream *stream,
    const GpuSpectrogramChunks *chunks, void *cuda_stream, GError **error);

/* The inverse, piece by piece
 *
 * Such a stream takes the frames of `rows` signals that are in step. It gives each sample as soon
 * as no later frame can change it and it surely lies inside the signal, which with pad-to-multiple
 * is up to one multiple later. Joined, the pieces have the bits of the whole inverse on the same
 * back end. The rules for threads and errors are those of the other streams. */

typedef struct GpuSpectrogramInverseStream GpuSpectrogramInverseStream;

/* Makes a stream whose spectra and samples lie on `device`, which may be GPU_SPECTROGRAM_HOST.
 * `expected_frames` is that of a chunk; it helps to choose the back end, and may be wrong. The
 * stream may outlive the analyzer. Free it with gpu_spectrogram_inverse_stream_free ().
 * Fails as gpu_spectrogram_analyzer_invert () does. */
GPU_SPECTROGRAM_API GpuSpectrogramInverseStream *gpu_spectrogram_inverse_stream_new (
    const GpuSpectrogramAnalyzer *analyzer, guint channels, gsize rows, gint64 expected_frames,
    int device, GError **error);
GPU_SPECTROGRAM_API void gpu_spectrogram_inverse_stream_free (GpuSpectrogramInverseStream *stream);

/* The next frames of every row. Start from all zeros. */
typedef struct {
  gint64 frames;       /* may be 0 */
  const void *spectra; /* [rows][frames][channels][bins] of complex64 */
  float *samples;      /* gets [rows][the chunk's count of samples][channels] */

  /* Ends the signals, and gives the rest of their samples. The next chunk starts new ones. */
  gboolean ends;

  /* Optional, with `ends`: a signal's samples in all. Without it, the signals have as many as
   * gpu_spectrogram_analyzer_count_samples () gives for their frames. */
  gboolean has_length;
  gint64 length;
} GpuSpectrogramInverseChunk;

/* Stores in `samples` how many a push of this chunk gives each row. It does not read the two
 * pointers. Fails with ERROR_SETTINGS for a length below the samples that have been given. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_inverse_stream_count_samples (
    const GpuSpectrogramInverseStream *stream, const GpuSpectrogramInverseChunk *chunk,
    gint64 *samples, GError **error);

/* Adds the frames, and writes the samples that they complete. On a GPU, it works and waits as
 * gpu_spectrogram_stream_push_rows () does. Fails as that and the call above do. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_inverse_stream_push (
    GpuSpectrogramInverseStream *stream, const GpuSpectrogramInverseChunk *chunk, void *cuda_stream,
    GError **error);

/* As gpu_spectrogram_analyzer_get_fall_back (). The stream owns the text. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_inverse_stream_get_fall_back (
    const GpuSpectrogramInverseStream *stream);

/* Recordings
 *
 * An extractor takes recordings to their features, as the command does, in constant memory. It
 * follows each recording's rate, channels and clock, and an I/Q file sets `input` and
 * `center-frequency` unless you have. It keeps what it has set up for the latest formats, so use
 * one for many recordings. One thread at a time may use it, also in a process made by fork (). */

typedef struct GpuSpectrogramExtractor GpuSpectrogramExtractor;

/* Makes an extractor from a copy of `settings`. Any clip setting makes its rows clips. Free it with
 * gpu_spectrogram_extractor_free ().
 * Fails with ERROR_SETTINGS if the settings cannot work with any recording. */
GPU_SPECTROGRAM_API GpuSpectrogramExtractor *gpu_spectrogram_extractor_new (
    const GpuSpectrogramSettings *settings, GError **error);
GPU_SPECTROGRAM_API void gpu_spectrogram_extractor_free (GpuSpectrogramExtractor *extractor);

/* As gpu_spectrogram_analyzer_get_setting (), but without what a recording's rate or kind decides.
 */
GPU_SPECTROGRAM_API char *gpu_spectrogram_extractor_get_setting (
    const GpuSpectrogramExtractor *extractor, const char *name);

typedef enum {
  GPU_SPECTROGRAM_WARNING_RECORDING, /* it is damaged, say, or its channels cancel in a mix */
  GPU_SPECTROGRAM_WARNING_SETTINGS,  /* they make an empty mel band, say */
  GPU_SPECTROGRAM_WARNING_FALL_BACK, /* the CPU does the work of a GPU that is there */
} GpuSpectrogramWarning;

/* What to read, and where its features go. Start from all zeros; only `location` is needed.
 * Every callback gets `data`, and all but take_rows () run on the calling thread. */
typedef struct {
  /* A file, a folder of one recorder's files, a named pipe, or "-" for standard input. */
  const char *location;

  /* Reads the recording's bytes in place of that file, whose name then only tells its ending and
   * its time. It returns how many bytes it gave, 0 at the end, or -1 if it fails. `size` counts all
   * the bytes. If it is -1, they are read once and in order. */
  gssize (*read) (void *data, gint64 offset, void *buffer, gsize size);
  gint64 size;

  /* The part to analyse, in nanoseconds from the recording's start. An `end` of 0 is its end. */
  gint64 start;
  gint64 end;

  /* Writes the rows to this .npy or .csv file, with a JSON file beside it. */
  const char *output;

  /* Is lent the rows in order, some at a time, possibly on a thread of the library's. `shape`
   * describes `values`. Returning FALSE stops the call, with ERROR_STOPPED. */
  gboolean (*take_rows) (void *data, const GpuSpectrogramShape *shape, const void *values);

  void (*warn) (void *data, GpuSpectrogramWarning kind, const char *text);

  /* Is asked often, and ten times a second while the input stalls. It is told how many
   * seconds have been read, and how many there are, or -1 if that is not known. Returning FALSE
   * stops the call, with ERROR_STOPPED. */
  gboolean (*goes_on) (void *data, double seconds, double all_seconds);

  void *data;

  /* Asks for the summary's `description`. With an `output`, that is in the JSON file instead. */
  gboolean describes;
} GpuSpectrogramRequest;

/* What a call has done. The extractor owns it and its texts, until its next call. */
typedef struct {
  /* Of all the rows together. Clips of whole runs count with the frames of the last. */
  GpuSpectrogramShape shape;
  double seconds;                /* of audio that were read */
  const char *backend;           /* "fused", "cufft" or "cpu" */
  const char *incomplete_reason; /* why the recording could not be read whole, or NULL */
  const char *description;       /* the text of the JSON file, with the times and frequencies */
} GpuSpectrogramSummary;

/* Analyses a recording. One that is cut short or damaged is read as far as it goes, with a warning.
 * No frame spans a gap in a folder. A failure before the first row leaves an earlier output as it
 * was, and a later one leaves the rows so far.
 * Fails with ERROR_NOT_FOUND, ERROR_FILE, ERROR_NOT_AUDIO and ERROR_STOPPED, with ERROR_SETTINGS if
 * the settings do not suit the recording, and with the error of a back end that the settings force.
 * The extractor can be used again afterwards. */
GPU_SPECTROGRAM_API const GpuSpectrogramSummary *gpu_spectrogram_extractor_run (
    GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, GError **error);

/* Stored results
 *
 * A row is a frame or a clip. One thread at a time may use a result. The calls that read fail with
 * ERROR_NOT_FOUND, ERROR_FILE and ERROR_NOT_RESULT. */

typedef struct GpuSpectrogramResult GpuSpectrogramResult;

/* Opens a .npy or CSV file with its JSON file, or a folder of them as one result. A file that is
 * still growing gives the rows that it has now. Free it with gpu_spectrogram_result_free (). */
GPU_SPECTROGRAM_API GpuSpectrogramResult *gpu_spectrogram_result_open (
    const char *location, GError **error);
GPU_SPECTROGRAM_API void gpu_spectrogram_result_free (GpuSpectrogramResult *result);

/* Fills in the shape of all the rows together, but for `signal_frames`. */
GPU_SPECTROGRAM_API void gpu_spectrogram_result_get_shape (
    const GpuSpectrogramResult *result, GpuSpectrogramShape *shape);

/* Returns the text of the JSON file. For a folder it has the runs of all the files, whose running
 * times count from the first file's start time. Free it with g_free (). */
GPU_SPECTROGRAM_API char *gpu_spectrogram_result_describe (
    GpuSpectrogramResult *result, GError **error);

/* Copies `count` rows, from the one numbered `first`, to `values`. Fails with ERROR_SETTINGS if
 * there are no such rows. */
GPU_SPECTROGRAM_API gboolean gpu_spectrogram_result_read (
    GpuSpectrogramResult *result, gint64 first, gint64 count, void *values, GError **error);

/* Writes the broadband level of each of `count` spectra to `levels`. A spectrum is one channel of a
 * row, as it is read. `description` is the result's JSON, of which "settings" and "clip" count.
 * Returns the levels' unit as a static string, or NULL if such values add up to no level. */
GPU_SPECTROGRAM_API const char *gpu_spectrogram_measure_broadband (
    const char *description, const void *spectra, gsize count, float *levels);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramResult, gpu_spectrogram_result_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramExtractor, gpu_spectrogram_extractor_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramSettings, gpu_spectrogram_settings_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramAnalyzer, gpu_spectrogram_analyzer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramStream, gpu_spectrogram_stream_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GpuSpectrogramInverseStream, gpu_spectrogram_inverse_stream_free)

G_END_DECLS
