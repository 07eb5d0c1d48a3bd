/* Cases whose input is not at the analysis rate. */
#include "tests/backends/cases.h"

static const char *const resamplers[] = {"hq", "ffmpeg", "torchaudio"};

static SpecInput
mono_at (guint rate)
{
  return (SpecInput){SPEC_FORMAT_F32, .channels = 1, .rate = rate};
}

/* With no window and no gap between frames, every resampled value counts alike. The ratios are
 * whole, small, too large for a polyphase table, and the largest allowed, each way. */
static void
add_ratios (CaseList *list)
{
  static const struct {
    guint from, to, frames;
  } ratios[] = {{48000, 16000, 45}, {44100, 16000, 45}, {8000, 16000, 9}, {44100, 48000, 9},
      {48000, 32000, 37}, {96000, 16000, 33}, {6000, 8000, 20}, {11025, 32000, 25},
      {384000, 16000, 3}, {168000, 4000, 3}, {35467, 22050, 4}, {15999, 16000, 4}, {8, 8000, 30},
      {1000000, 1000, 1}, {G_MAXINT, 1000000007, 3}};
  for (guint i = 0; i < G_N_ELEMENTS (ratios); i++) {
    for (guint r = 0; r < G_N_ELEMENTS (resamplers); r++) {
      const Case c = {.input = mono_at (ratios[i].from),
          .signal = (i + r) % 2 ? SIGNAL_NOISE : SIGNAL_OFFSET_NOISE,
          .frames = ratios[i].frames};
      cases_add (list, c,
          "rate=%u resampler=%s fft-size=128 hop-size=128 window=rectangular output=complex",
          ratios[i].to, resamplers[r]);

      /* These formats are then resampled by their differences. The accuracy is for sound within the
       * band that is kept, and at the largest ratio plain noise has next to none. */
      Case wide = c;
      if (ratios[i].from / ratios[i].to == SPEC_MAX_RESAMPLING_RATIO)
        wide.signal = SIGNAL_OFFSET_NOISE;
      wide.input.format = r % 2 ? SPEC_FORMAT_S32 : SPEC_FORMAT_F64;
      wide.frames = MIN (c.frames, 5);
      cases_add (list, wide,
          "rate=%u resampler=%s fft-size=128 hop-size=128 window=rectangular output=complex "
          "remove-dc=true",
          ratios[i].to, resamplers[r]);
    }
  }
}

static void
add_formats (CaseList *list)
{
  for (guint i = 0; i < 4 * (SPEC_FORMAT_F64 + 1); i++) {
    const guint variant = i % 4;
    const Case c = {.input = {i / 4, variant == 3, i % 3 == 0, 1 + variant % 3 + variant / 3 * 2,
                        i % 5 == 0      ? 35467
                            : i % 5 % 2 ? 44100
                                        : 24000},
        .frames = 4};
    cases_add (list, c, "rate=16000 resampler=torchaudio fft-size=256 channel-mode=%s",
        variant == 2 ? "separate" : "mix");
  }
  for (guint i = 0; i < 6; i++)
    cases_add (list,
        (Case){.input = {i % 2 ? SPEC_FORMAT_S16 : SPEC_FORMAT_U8, FALSE, i == 3, 2 + i / 2 * 2,
                   250000},
            .frames = 11},
        "input=iq rate=96000 resampler=torchaudio fft-size=128 channel-mode=%s",
        i == 4 ? "separate" : "mix");
  cases_add (list, (Case){.input = {SPEC_FORMAT_S16, .channels = 256, .rate = 48000}, .frames = 2},
      "rate=16000 resampler=torchaudio fft-size=128");
}

/* The steps that read around a frame or across frames, on runs that are long, short and endless. */
static void
add_framings (CaseList *list)
{
  static const char *const framings[] = {"preset=whisper", "preset=whisper pad-to-multiple=4000",
      "preset=kaldi padding=kaldi", "preset=nemo pad-to-multiple=500",
      "fft-size=128 hop-size=1000 padding=reflect", "fft-size=128 hop-size=200 window-size=50",
      "fft-size=250 hop-size=3 scaling=density average=5", "fft-size=256 average=0"};
  static const guint rates[] = {44100, 48000, 8000, 12347};
  for (guint i = 0; i < G_N_ELEMENTS (framings); i++) {
    const Case cases[] = {
        {.frames = 20, .max_frames = 7, .jobs_in_flight = 3},
        {.samples = 1 + 97 * i},
        {.frames = 10, .first_frame = G_GINT64_CONSTANT (5) << 33, .endless = i % 2},
    };
    for (guint k = 0; k < G_N_ELEMENTS (cases); k++) {
      Case c = cases[k];
      c.input = mono_at (rates[(i + k) % G_N_ELEMENTS (rates)]);
      cases_add (list, c, "%s rate=16000 resampler=ffmpeg", framings[i]);
    }
  }
}

void
cases_list_resampling (CaseList *list)
{
  /* A NaN or an infinity spoils just the frames that the filter carries it to. */
  static const guint rates[] = {48000, 44100, 12347};
  for (guint i = 0; i < G_N_ELEMENTS (rates); i++)
    cases_add (list,
        (Case){.input = mono_at (rates[i]), .signal = SIGNAL_NOT_FINITE, .frames = 200},
        "rate=16000 resampler=torchaudio fft-size=128 window-size=5 hop-size=1 window=hamming");
  for (guint i = 0; i < G_N_ELEMENTS (rates); i++)
    cases_add (list,
        (Case){.input = {SPEC_FORMAT_F64, .channels = 1, .rate = rates[i]},
            .signal = SIGNAL_NOT_FINITE,
            .frames = 200},
        "rate=16000 resampler=torchaudio fft-size=128 window-size=5 hop-size=1 window=hamming "
        "remove-dc=true");

  add_ratios (list);
  add_formats (list);
  add_framings (list);
  cases_add (list, (Case){.input = mono_at (44100), .frames = 700, .threads = 2},
      "preset=whisper resampler=torchaudio");
  cases_add (list,
      (Case){
          .input = mono_at (44100), .max_frames = G_MAXINT, .memory_limit = 32 << 20, .frames = 3},
      "preset=whisper");
  cases_add (list, (Case){.input = mono_at (44100), .memory_limit = 300000, .refused = TRUE},
      "preset=whisper");
}
