#include "engine/plan/setting-table.h"

static const GEnumValue presets[] = {
    {SPEC_PRESET_NONE, "No preset", "none"},
    {SPEC_PRESET_LIBROSA, "librosa.feature.melspectrogram", "librosa"},
    {SPEC_PRESET_TORCHAUDIO, "torchaudio.transforms.MelSpectrogram", "torchaudio"},
    {SPEC_PRESET_SCIPY, "scipy.signal.spectrogram", "scipy"},
    {SPEC_PRESET_WELCH, "scipy.signal.welch", "welch"},
    {SPEC_PRESET_WHISPER, "Whisper's log-mel, before its clip step", "whisper"},
    {SPEC_PRESET_KALDI, "Kaldi's compute-fbank-feats --dither=0", "kaldi"},
    {SPEC_PRESET_AST, "Audio Spectrogram Transformer, before its clip step", "ast"},
    {SPEC_PRESET_NEMO, "NeMo FastConformer, before its clip step", "nemo"},
    {SPEC_PRESET_ICEFALL, "icefall's and sherpa-onnx's filter bank", "icefall"},
    {SPEC_PRESET_VGGISH, "VGGish's log-mel, before it is cut into examples", "vggish"},
    {SPEC_PRESET_PANNS, "The log-mel of PANNs at 32 kHz", "panns"},
    {SPEC_PRESET_HIFIGAN, "HiFi-GAN's log-mel at 22050 Hz", "hifigan"},
    {0},
};

static const GEnumValue resamplers[] = {
    {SPEC_RESAMPLER_HQ, "As soxr's HQ, which librosa.load uses", "hq"},
    {SPEC_RESAMPLER_FFMPEG, "As ffmpeg's default, which Whisper's load_audio uses", "ffmpeg"},
    {SPEC_RESAMPLER_TORCHAUDIO, "As torchaudio.functional.resample", "torchaudio"},
    {SPEC_RESAMPLER_NONE, "The input must have that rate, so upstream converts", "none"},
    {0},
};

static const GEnumValue input_kinds[] = {
    {SPEC_INPUT_REAL, "Each channel is a real signal", "real"},
    {SPEC_INPUT_IQ, "Channels 2k and 2k + 1 are the I and Q of a complex signal", "iq"},
    {0},
};

static const GEnumValue channel_modes[] = {
    {SPEC_CHANNELS_SEPARATE, "A spectrum for each channel", "separate"},
    {SPEC_CHANNELS_MIX, "One spectrum, of the mean of the channels", "mix"},
    {0},
};

static const GEnumValue alignments[] = {
    {SPEC_ALIGN_CENTER, "A frame spans fft-size samples, with the window in its middle", "center"},
    {SPEC_ALIGN_LEFT, "A frame spans window-size samples, and zeros follow", "left"},
    {0},
};

static const GEnumValue paddings[] = {
    {SPEC_PADDING_NONE, "Only frames that lie wholly within the run", "none"},
    {SPEC_PADDING_ZERO, "Half a frame of zeros at each end", "zero"},
    {SPEC_PADDING_REFLECT, "Half a frame mirrored at each end", "reflect"},
    {SPEC_PADDING_KALDI, "As Kaldi's --snip-edges=false", "kaldi"},
    {SPEC_PADDING_VOCODER, "Half the overlap mirrored at each end, as in HiFi-GAN", "vocoder"},
    {SPEC_PADDING_CAUSAL, "Zeros before the run, so that each frame ends with its hop", "causal"},
    {0},
};

static const GEnumValue preemphasis_modes[] = {
    {SPEC_PREEMPHASIS_FRAME, "Within each window, after remove-dc or remove-trend", "frame"},
    {SPEC_PREEMPHASIS_STREAM, "Over the whole run, before padding", "stream"},
    {0},
};

static const GEnumValue windows[] = {
    {SPEC_WINDOW_HANN, "Hann", "hann"},
    {SPEC_WINDOW_HAMMING, "Hamming", "hamming"},
    {SPEC_WINDOW_BLACKMAN, "Blackman", "blackman"},
    {SPEC_WINDOW_BLACKMAN_HARRIS, "Four-term Blackman-Harris", "blackman-harris"},
    {SPEC_WINDOW_FLAT_TOP, "Flat top, for reading the level of tones", "flat-top"},
    {SPEC_WINDOW_KAISER, "Kaiser; window-parameter is beta", "kaiser"},
    {SPEC_WINDOW_TUKEY, "Tukey; window-parameter is alpha", "tukey"},
    {SPEC_WINDOW_RECTANGULAR, "Rectangular", "rectangular"},
    {SPEC_WINDOW_POVEY, "Hann to the power of 0.85, as in Kaldi", "povey"},
    {SPEC_WINDOW_CUSTOM, "The numbers in window-values, which chooses this by itself", "custom"},
    {0},
};

static const GEnumValue outputs[] = {
    {SPEC_OUTPUT_POWER, "The squared magnitude", "power"},
    {SPEC_OUTPUT_MAGNITUDE, "The root of the scaled power", "magnitude"},
    {SPEC_OUTPUT_COMPLEX, "Real and imaginary parts, not normalised", "complex"},
    {SPEC_OUTPUT_CROSS, "The cross-spectrum of each pair of channels, scaled as power is", "cross"},
    {SPEC_OUTPUT_COHERENCE, "The coherence of each pair of channels, from 0 to 1", "coherence"},
    {0},
};

static const GEnumValue scalings[] = {
    {SPEC_SCALING_NONE, "The transform's own scale", "none"},
    {SPEC_SCALING_DENSITY, "One-sided power per Hz, for noise", "density"},
    {SPEC_SCALING_SPECTRUM, "One-sided power: a tone reads its mean square", "spectrum"},
    {SPEC_SCALING_FULL_SCALE, "A full-scale sine reads 1, or 0 dB", "full-scale"},
    {SPEC_SCALING_BAND, "The mean square in each band, or without bands in each bin", "band"},
    {0},
};

static const GEnumValue power_floor_modes[] = {
    {SPEC_POWER_FLOOR_ADD, "sqrt (power + power-floor)", "add"},
    {SPEC_POWER_FLOOR_CLAMP, "sqrt (max (power, power-floor))", "clamp"},
    {0},
};

static const GEnumValue weightings[] = {
    {SPEC_WEIGHTING_NONE, "Flat, which is also called Z", "none"},
    {SPEC_WEIGHTING_A, "A-weighting", "a"},
    {SPEC_WEIGHTING_C, "C-weighting", "c"},
    {0},
};

static const GEnumValue mel_scales[] = {
    {SPEC_MEL_SLANEY, "Linear below 1 kHz and logarithmic above", "slaney"},
    {SPEC_MEL_HTK, "1127 ln (1 + f / 700), with sides straight in Hz", "htk"},
    {SPEC_MEL_KALDI, "The HTK scale, with sides straight in mel", "kaldi"},
    {0},
};

static const GEnumValue band_scales[] = {
    {SPEC_BANDS_NONE, "No bands", "none"},
    {SPEC_BANDS_OCTAVE, "Octaves, to base ten", "octave"},
    {SPEC_BANDS_THIRD_OCTAVE, "Third-octaves to base ten, also called decidecades", "third-octave"},
    {SPEC_BANDS_MILLIDECADE, "Hybrid millidecades, which are 1 Hz wide up to 434 Hz",
        "millidecade"},
    {0},
};

static const GEnumValue average_alignments[] = {
    {SPEC_AVERAGE_BY_CENTER, "Each frame, for the interval that holds its window's centre",
        "center"},
    {SPEC_AVERAGE_INSIDE, "Only windows that lie wholly inside an interval, as in pypam", "inside"},
    {SPEC_AVERAGE_BY_SHARE, "Each frame, for each interval by its share of the frame's hop",
        "share"},
    {0},
};

static const GEnumValue average_modes[] = {
    {SPEC_AVERAGE_MEAN, "The mean of each bin", "mean"},
    {SPEC_AVERAGE_MAX, "The maximum of each bin", "max"},
    {0},
};

static const GEnumValue logs[] = {
    {SPEC_LOG_NONE, "Linear values", "none"},
    {SPEC_LOG_DB, "Decibels: 10 log10 of power, 20 log10 of magnitude", "db"},
    {SPEC_LOG_LOG10, "The logarithm to base 10", "log10"},
    {SPEC_LOG_LN, "The natural logarithm", "ln"},
    {0},
};

static const GEnumValue floor_modes[] = {
    {SPEC_FLOOR_CLAMP, "log (max (x, log-floor))", "clamp"},
    {SPEC_FLOOR_ADD, "log (x + log-floor)", "add"},
    {0},
};

static const GEnumValue output_formats[] = {
    {SPEC_OUTPUT_FLOAT32, "32-bit floats", "float32"},
    {SPEC_OUTPUT_FLOAT16, "16-bit floats, for log values only", "float16"},
    {0},
};

static const GEnumValue backends[] = {
    {SPEC_CHOOSE_AUTO,
        "The best GPU path, unless there is none or the input is too short to repay starting CUDA",
        "auto"},
    {SPEC_CHOOSE_GPU, "The best GPU path, else an error", "gpu"},
    {SPEC_CHOOSE_FUSED, "The project's own GPU kernels, else an error", "fused"},
    {SPEC_CHOOSE_CUFFT, "cuFFT, else an error", "cufft"},
    {SPEC_CHOOSE_CPU, "The CPU", "cpu"},
    {0},
};

static const GEnumValue output_memories[] = {
    {SPEC_OUTPUT_IN_SYSTEM, "System memory", "system"},
    {SPEC_OUTPUT_ON_DEVICE, "GPU memory where possible, downloaded when mapped", "device"},
    {0},
};

static const GEnumValue normalizations[] = {
    {SPEC_NORMALIZE_NONE, "Leave the values as they are; pad with 0", "none"},
    {SPEC_NORMALIZE_WHISPER, "Pad with -10, then (max (x, clip max - 8) + 4) / 4", "whisper"},
    {SPEC_NORMALIZE_AST, "Pad with 0, then scale by AudioSet's mean and deviation", "ast"},
    {SPEC_NORMALIZE_PER_BAND, "Zero mean and unit deviation in each band; pad with 0", "per-band"},
    {SPEC_NORMALIZE_TOP_DB, "max (x, clip max - 80); pad with that floor", "top-db"},
    {SPEC_NORMALIZE_MEAN_STD, "(x - mean) / std, by those properties; pad with 0", "mean-std"},
    {0},
};

static const GEnumValue layouts[] = {
    {SPEC_LAYOUT_FRAMES_BINS, "[channels][frames][bins]", "frames-bins"},
    {SPEC_LAYOUT_BINS_FRAMES, "[channels][bins][frames]", "bins-frames"},
    {0},
};

G_STATIC_ASSERT (sizeof (SpecPreset) == sizeof (gint));

#define DEFAULT_MAX_LATENCY (20 * SPEC_MILLISECOND)
#define DEFAULT_ALIGNMENT_THRESHOLD (40 * SPEC_MILLISECOND)
#define DEFAULT_GPU_TIMEOUT (30 * SPEC_SECOND)
#define DEFAULT_MEMORY_LIMIT (256 << 20)

const SpecOptions spec_default_options = {
    .max_latency = DEFAULT_MAX_LATENCY,
    .alignment_threshold = DEFAULT_ALIGNMENT_THRESHOLD,
    .gpu_timeout = DEFAULT_GPU_TIMEOUT,
    .memory_limit = DEFAULT_MEMORY_LIMIT,
};

/* Each macro gives the fields from `offset` to `enum_values`. */
#define NUMBER(kind, field, minimum, maximum, fallback)                                            \
  offsetof (SpecAllSettings, field), SPEC_SETTING_##kind, minimum, maximum, fallback, NULL, NULL
#define INT(...) NUMBER (INT, __VA_ARGS__)
#define UINT(...) NUMBER (UINT, __VA_ARGS__)
#define UINT64(...) NUMBER (UINT64, __VA_ARGS__)
#define DOUBLE(...) NUMBER (DOUBLE, __VA_ARGS__)
#define RATE(field) NUMBER (RATE, field, 0, SPEC_MAX_RATE, 0)
#define BOOLEAN(field, fallback) NUMBER (BOOLEAN, field, 0, 1, fallback)
#define TEXT(field) NUMBER (TEXT, field, 0, 0, 0)
#define TABLE(field) NUMBER (TABLE, field, 0, 0, 0)
/* The first value is the default. */
#define NAMED_ENUM(field, type_name, values)                                                       \
  offsetof (SpecAllSettings, field), SPEC_SETTING_ENUM, 0, (gint) G_N_ELEMENTS (values) - 2, 0,    \
      type_name, values
#define ENUM(field, type_name, values) NAMED_ENUM (field, "GstGpuSpectrogram" type_name, values)

const SpecSetting spec_setting_table[] = {
    {"preset", "Preset", ENUM (analysis.preset, "Preset", presets),
        "Takes the defaults of the other analysis properties from a library or model. A property "
        "that you set wins, before or after this one"},
    {"rate", "Rate", RATE (analysis.rate),
        "The sample rate of the analysis, in Hz. Input at another rate is resampled "
        "(0 = the input's)"},
    {"resampler", "Resampler", ENUM (analysis.resampler, "Resampler", resamplers),
        "The filter that converts the input to the rate property"},
    {"input", "Input", ENUM (analysis.input, "Input", input_kinds),
        "What the channels hold. I/Q gives a two-sided spectrum of fft-size bins, from the lowest "
        "frequency up"},
    {"center-frequency", "Centre frequency", DOUBLE (analysis.center_frequency, -1e12, 1e12, 0),
        "In Hz: what the radio was tuned to, which is added to the axis of I/Q input"},
    {"input-gain", "Input gain", DOUBLE (analysis.input_gain, -1e300, 1e300, 1),
        "A linear factor for the samples, whose full scale is 1. To calibrate, give the physical "
        "value of full scale, such as pascals"},
    {"channel-mode", "Channel mode", ENUM (analysis.channel_mode, "ChannelMode", channel_modes),
        "Whether the channels are analysed one by one or mixed first"},
    {"fft-size", "FFT size", INT (analysis.fft_size, 2, SPEC_MAX_FFT_SIZE, 1024),
        "The transform's length in samples, odd and prime too. It gives fft-size / 2 + 1 bins"},
    {"window-size", "Window size", INT (analysis.window_size, 0, SPEC_MAX_FFT_SIZE, 0),
        "The window's length in samples, at most fft-size (0 = fft-size)"},
    {"hop-size", "Hop size", INT (analysis.hop_size, 0, 1 << 24, 0),
        "Samples from one frame to the next, which may exceed the window (0 = the preset's, or a "
        "quarter of the window)"},
    {"window-align", "Window alignment", ENUM (analysis.window_align, "WindowAlign", alignments),
        "Where a window shorter than fft-size lies in its frame"},
    {"padding", "Padding", ENUM (analysis.padding, "Padding", paddings),
        "What the frames at the start and end of a run read beyond its samples"},
    {"pad-to-multiple", "Pad to multiple", INT (analysis.pad_to_multiple, 0, G_MAXINT, 0),
        "Appends zeros until a run's length is a multiple of this many samples; Whisper's 30 s "
        "are 480000 (0 = off)"},
    {"drop-last-frame", "Drop last frame", BOOLEAN (analysis.drop_last_frame, FALSE),
        "Leaves out the last frame of each run"},
    {"remove-dc", "Remove DC", BOOLEAN (analysis.remove_dc, FALSE),
        "Subtracts from the samples under each window their own mean"},
    {"remove-trend", "Remove trend", BOOLEAN (analysis.remove_trend, FALSE),
        "Subtracts from the samples under each window their least-squares line, and so their mean "
        "too"},
    {"preemphasis", "Pre-emphasis", DOUBLE (analysis.preemphasis, -1, 1, 0),
        "The factor c in y[n] = x[n] - c * x[n-1], which lifts high frequencies (0 = off)"},
    {"preemphasis-mode", "Pre-emphasis mode",
        ENUM (analysis.preemphasis_mode, "PreemphasisMode", preemphasis_modes),
        "Where pre-emphasis is applied"},
    {"window", "Window", ENUM (analysis.window, "Window", windows),
        "The window's shape, as in scipy.signal.get_window"},
    {"window-parameter", "Window parameter", DOUBLE (analysis.window_parameter, -1, 1e6, -1),
        "Kaiser's beta, or the fraction of a Tukey window that tapers; other windows ignore it "
        "(negative = 8.6 for Kaiser, 0.25 for Tukey)"},
    {"window-symmetric", "Symmetric window", BOOLEAN (analysis.window_symmetric, FALSE),
        "Uses the symmetric form of the window instead of the periodic one"},
    {"window-values", "Window values", TABLE (analysis.window_values),
        "A .npy file with a vector, which is the window itself. Its length is window-size"},
    {"output", "Output", ENUM (analysis.output, "Output", outputs),
        "What each bin holds. Complex output allows no later step but the frequency range"},
    {"reference-channel", "Reference channel",
        INT (analysis.reference_channel, -1, SPEC_MAX_CHANNELS - 1, -1),
        "With output=cross or coherence, pairs only this channel with every channel (-1 = all "
        "pairs)"},
    {"scaling", "Scaling", ENUM (analysis.scaling, "Scaling", scalings),
        "Turns power into a level that does not depend on the window or the FFT size"},
    {"power-floor", "Power floor", DOUBLE (analysis.power_floor, 0, 1e30, 0),
        "With output=magnitude, a floor for each bin's scaled power before its root is taken, as "
        "vocoders have (0 = off)"},
    {"power-floor-mode", "Power floor mode",
        ENUM (analysis.power_floor_mode, "PowerFloorMode", power_floor_modes),
        "How power-floor is applied"},
    {"weighting", "Weighting", ENUM (analysis.weighting, "Weighting", weightings),
        "The frequency weighting of IEC 61672-1 that is applied to each bin"},
    {"calibration", "Calibration", TABLE (analysis.calibration),
        "A CSV file of Hz and dB: the sensor's sensitivity, which is subtracted from each bin's "
        "level"},
    {"unit-reference", "Unit reference", TEXT (analysis.unit_reference),
        "What 0 dB stands for after input-gain and calibration, such as 20 uPa. It only labels "
        "results and pictures"},
    {"min-frequency", "Minimum frequency",
        DOUBLE (analysis.min_frequency, -SPEC_MAX_RATE, SPEC_MAX_RATE, 0),
        "In Hz: the lowest mel edge, or else the lowest centre of a bin or band that is kept. For "
        "I/Q it counts from center-frequency, and may be negative"},
    {"max-frequency", "Maximum frequency",
        DOUBLE (analysis.max_frequency, -SPEC_MAX_RATE, SPEC_MAX_RATE, 0),
        "In Hz: the highest mel edge, or else the highest centre of a bin or band that is kept "
        "(0 = half the sample rate, unless min-frequency is negative)"},
    {"mel-bands", "Mel bands", INT (analysis.mel_bands, 0, SPEC_MAX_MEL_BANDS, 0),
        "The number of triangular mel bands that replace the bins (0 = off)"},
    {"mel-scale", "Mel scale", ENUM (analysis.mel_scale, "MelScale", mel_scales),
        "The formula that spaces and shapes the mel bands"},
    {"mel-normalize", "Normalise mel bands", BOOLEAN (analysis.mel_normalize, TRUE),
        "Gives each mel triangle an area of 1 over Hz, instead of a peak of 1"},
    {"bands", "Bands", ENUM (analysis.bands, "Bands", band_scales),
        "The standard bands that replace the bins. Use scaling=band for their levels"},
    {"filterbank", "Filterbank", TABLE (analysis.filterbank),
        "A .npy file with a matrix [bands][bins], whose bands replace the bins"},
    {"average", "Average", INT (analysis.average, 0, G_MAXINT, 1),
        "The number of frames that make one output frame, before the log (0 = the whole run)"},
    {"average-time", "Average time", UINT64 (analysis.average_time, 0, 9e15, 0),
        "In nanoseconds: makes one output frame of each such interval of the clock, which is UTC "
        "if the stream carries it. It takes the place of average (0 = off)"},
    {"average-align", "Average alignment",
        ENUM (analysis.average_align, "AverageAlign", average_alignments),
        "Which frames count for an interval of average-time"},
    {"average-mode", "Average mode", ENUM (analysis.average_mode, "AverageMode", average_modes),
        "How averaged frames are combined"},
    {"log", "Logarithm", ENUM (analysis.log, "Log", logs), "The logarithm taken of each value"},
    {"log-floor", "Log floor", DOUBLE (analysis.log_floor, 0, 1e30, 1e-10),
        "Keeps the logarithm of silence finite. In the linear unit of the output, not in dB; at "
        "least 1.2e-38. With a scaling, the default is 1e-30"},
    {"log-floor-mode", "Log floor mode",
        ENUM (analysis.log_floor_mode, "LogFloorMode", floor_modes), "How log-floor is applied"},
    {"mfcc", "MFCC", INT (analysis.mfcc, 0, SPEC_MAX_MEL_BANDS, 0),
        "The number of cepstral coefficients (orthonormal DCT-II) that replace the log mel bands; "
        "needs log, and mel-bands or a filterbank (0 = off)"},
    {"output-format", "Output format",
        ENUM (analysis.output_format, "OutputFormat", output_formats),
        "The type of the output's numbers. All that comes before is computed in float32"},

    {"backend", "Back end", ENUM (options.backend, "Backend", backends),
        "What computes the spectra"},
    {"device", "Device", INT (options.device, 0, G_MAXINT, 0), "The number of the CUDA device"},
    {"threads", "Threads", UINT (options.threads, 0, 1024, 0),
        "The most CPU threads for computing and copying (0 = choose)"},
    {"batch-frames", "Batch frames", UINT (options.batch_frames, 0, G_MAXUINT, 0),
        "The most frames in one batch, counted before averaging (0 = choose)"},
    {"memory-limit", "Memory limit",
        UINT64 (options.memory_limit, 0, G_MAXUINT64, DEFAULT_MEMORY_LIMIT),
        "The most GPU memory to take besides the CUDA context, and likewise the most host memory, "
        "in bytes"},
    {"gpu-timeout", "GPU timeout",
        UINT64 (options.gpu_timeout, 0, G_MAXUINT64, DEFAULT_GPU_TIMEOUT),
        "The longest wait for a batch before the GPU counts as hung, in ns (0 = no limit)"},
    {"max-latency", "Maximum latency",
        UINT64 (options.max_latency, 0, G_MAXUINT64, DEFAULT_MAX_LATENCY),
        "With live or trickling input, the longest that a ready frame waits for its batch, in ns "
        "(0 = send each at once)"},
    {"alignment-threshold", "Alignment threshold",
        UINT64 (options.alignment_threshold, 0, G_MAXUINT64, DEFAULT_ALIGNMENT_THRESHOLD),
        "A larger jump between two buffers ends the run, and this much drift moves the timestamps "
        "to the input's, in ns"},
    {"output-memory", "Output memory",
        ENUM (options.output_memory, "OutputMemory", output_memories), "Where output buffers lie"},

    {"clip.frames", "Frames", INT (clip.frames, 0, G_MAXINT, 0),
        "Frames in a clip; a short last clip is padded (0 = the whole run, up to memory-limit)"},
    {"clip.step", "Step", INT (clip.step, 0, G_MAXINT, 0),
        "Frames from one clip's start to the next (0 = frames)"},
    {"clip.normalize", "Normalize",
        NAMED_ENUM (clip.normalize, "GstSpectrogramClipNormalize", normalizations),
        "How each clip is padded and scaled"},
    {"clip.layout", "Layout", NAMED_ENUM (clip.layout, "GstSpectrogramClipLayout", layouts),
        "The order of a clip's dimensions"},
    {"clip.mfcc", "MFCC", INT (clip.mfcc, 0, SPEC_MAX_MEL_BANDS, 0),
        "The number of cepstral coefficients (orthonormal DCT-II) that replace the bands after "
        "normalising (0 = off)"},
    {"clip.mean", "Mean", TABLE (clip.mean),
        "What normalize=mean-std subtracts: a number, or a .npy file with one for each band"},
    {"clip.std", "Standard deviation", TABLE (clip.std),
        "What normalize=mean-std divides by: a number, or a .npy file with one for each band"},
    {"clip.memory-limit", "Memory limit",
        UINT64 (clip_memory_limit, 1, G_MAXSSIZE, DEFAULT_MEMORY_LIMIT),
        "The largest clip, in bytes"},

    {"--time-format", "Time format", TEXT (reading.time_format),
        "How a file's name tells its start, such as %Y-%m-%d_%Hh%M, or none. It comes before the "
        "file's metadata"},
    {"--utc-offset", "UTC offset", DOUBLE (reading.utc_offset, -24, 24, 0),
        "Hours by which times that name no zone are ahead of UTC"},
    {"--sample-rate", "Sample rate", RATE (reading.sample_rate),
        "The input's true rate in Hz, in place of any that it states. It does not resample"},
    {"--raw-format", "Raw format", TEXT (reading.raw_format),
        "The samples of input without a header: cu8, cs8, cs16, cf32, or a SigMF datatype such as "
        "ri16_le"},
    {"--channels", "Channels", UINT (reading.channels, 0, G_MAXUINT16, 0),
        "The channels that bare samples interleave, or that a .npy file has if its shape leaves "
        "doubt. I and Q count as one (0 = one, or as the file tells)"},
};

const char *
spec_normalize_name (SpecNormalize normalize)
{
  return normalizations[normalize].value_nick;
}

const char *
spec_layout_name (SpecClipLayout layout)
{
  return layouts[layout].value_nick;
}
