/* Cases at the limits of sizes, amplitudes, counts and memory. */
#include "tests/backends/cases.h"

static const SpecInput float_stereo = {SPEC_FORMAT_F32, .channels = 2};

/* Every frame has neighbours 120 dB louder, which a transform that shares work lets in. */
static void
add_size (CaseList *list, gint size)
{
  Case c = {.signal = SIGNAL_LOUD_AND_QUIET};
  if (size < 30000)
    c = (Case){.signal = SIGNAL_LOUD_AND_QUIET, .input = float_stereo, .frames = 9};
  if (size > 100000)
    c.frames = 2;
  cases_add (list, c, "fft-size=%d hop-size=%d window=hamming output=complex", size, size);
}

void
cases_list_sizes (CaseList *list)
{
  /* Each new size takes cuFFT a while to plan, so these are chosen: tiny, odd, prime, twice a
   * prime, with large factors, and the usual round ones. */
  static const gint sizes[] = {2, 3, 4, 5, 7, 8, 15, 16, 17, 64, 97, 127, 128, 250, 254, 256, 262,
      400, 401, 441, 512, 802, 1000, 1009, 1023, 1024, 2048, 2187, 2560, 4096, 4099, 8192, 8198,
      11025, 16384, 35467, 48000, 65536, 70934, 118098, 1048576};
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    add_size (list, sizes[i]);

  for (gint size = 2; size <= 8; size++) {
    cases_add (list, (Case){0}, "fft-size=%d scaling=density", size);
    cases_add (list, (Case){0}, "fft-size=%d mel-bands=5 log=db mfcc=2 padding=reflect", size);
  }
  cases_add (list, (Case){.signal = SIGNAL_OFFSET_NOISE},
      "fft-size=65536 remove-dc=true padding=reflect mel-bands=3 average=2 log=db");
  cases_add (list, (Case){.signal = SIGNAL_OFFSET_NOISE, .frames = 1},
      "fft-size=1048576 remove-dc=true mel-bands=2");

  if (list->thorough || !list->klass->on_gpu) {
    for (gint size = 6; size <= (list->thorough ? 600 : 130); size++)
      add_size (list, size);
  }
  if (list->thorough) {
    add_size (list, 192000);
    add_size (list, 1048573);
    add_size (list, 1048575);
  }
}

void
cases_list_amplitudes (CaseList *list)
{
  static const gdouble amplitudes[] = {1e-12, 1e9, -1, 1e-30, 1e-41};
  static const char *const uses[] = {"output=complex", "scaling=density",
      "output=magnitude remove-dc=true", "log=db log-floor=1e-37",
      "mel-bands=40 log=ln log-floor-mode=add"};
  static const gint sizes[] = {400, 1024, 401, 4096};
  for (guint a = 0; a < G_N_ELEMENTS (amplitudes); a++) {
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
      for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
        const Case c = {
            .input = {(use + i) % 2 ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32, .channels = 1},
            .signal = (a + i) % 2 ? SIGNAL_TONE : SIGNAL_NOISE,
            .amplitude = amplitudes[a],
            .frames = 5,
        };
        cases_add (list, c, "fft-size=%d %s", sizes[i], uses[use]);
      }
    }
  }
  const Case silence = {.input = {SPEC_FORMAT_U8, .channels = 1}, .amplitude = -1};
  cases_add (list, silence, "log=db");
  cases_add (list, (Case){0}, "input-gain=0 log=db");
  cases_add (list, (Case){.input = {SPEC_FORMAT_S32, .channels = 1}}, "input-gain=1e-12");
  cases_add (list, (Case){.input = {SPEC_FORMAT_S32, .channels = 1}}, "input-gain=1e12");
}

/* Noise that a float could not hold beside its offset. */
void
cases_list_offsets (CaseList *list)
{
  static const char *const uses[] = {
      "remove-dc=true output=complex",
      "remove-dc=true channel-mode=mix padding=reflect mel-bands=20 log=db log-floor=1e-30",
      "remove-dc=true padding=zero window-size=99 hop-size=48 input-gain=3e5",
      "remove-dc=true padding=kaldi pad-to-multiple=1000 preemphasis=0.97 window-size=111",
      "remove-dc=true padding=zero pad-to-multiple=700 preemphasis=0.5 preemphasis-mode=stream",
      "remove-dc=true input=iq average=3 scaling=density",
      "remove-dc=true hop-size=5000",
      "preemphasis=1",
      "preemphasis=1 preemphasis-mode=stream window=hamming",
      "preemphasis=1 preemphasis-mode=stream padding=reflect",
  };
  static const gint sizes[] = {400, 1024, 2048, 250, 401};
  static const Case signals[] = {
      {.input = {SPEC_FORMAT_F64, .channels = 2}, .amplitude = 1e-3, .offset = 1e7},
      {.input = {SPEC_FORMAT_S32, .channels = 2}, .amplitude = 1e-8, .offset = -0.9},
      {.input = {SPEC_FORMAT_F64, TRUE, TRUE, 4}, .amplitude = 1, .offset = -1e9, .frames = 9},
  };
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      for (guint signal = 0; signal < G_N_ELEMENTS (signals); signal++)
        cases_add (list, signals[signal], "fft-size=%d %s", sizes[i], uses[use]);

    /* With this hop, the NaN is one of the samples that decide a frame's baseline. */
    Case spoiled = signals[0];
    spoiled.signal = SIGNAL_NOT_FINITE;
    cases_add (list, spoiled, "fft-size=%d hop-size=%d remove-dc=true", sizes[i], sizes[i] / 2 + 1);

    /* The last frame's middle is the first zero of the padding. */
    for (guint signal = 0; signal < G_N_ELEMENTS (signals); signal++) {
      Case ending = signals[signal];
      ending.samples = 2000;
      cases_add (list, ending,
          "fft-size=%d hop-size=250 padding=zero preemphasis=1 preemphasis-mode=stream", sizes[i]);
    }
  }
  cases_add (list, signals[0], "fft-size=48000 remove-dc=true");

  /* These filters have one phase at a whole ratio, so they turn no offset into tones. The
   * reference's own sums hold the noise only beside a smaller offset, which no float holds either.
   */
  for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
    Case resampled = signals[use % G_N_ELEMENTS (signals)];
    resampled.offset = copysign (1e7 * resampled.amplitude, resampled.offset);
    cases_add (list, resampled, "fft-size=%d rate=%d resampler=%s %s", sizes[use % 5],
        use % 4 ? 8000 : 2000, use % 2 ? "ffmpeg" : "torchaudio", uses[use]);
  }

  /* Away from a run's ends, the reference's `hq` is as good. The CPU halves these rates first. */
  for (guint i = 0; i < 2 * G_N_ELEMENTS (signals); i++) {
    Case resampled = signals[i % G_N_ELEMENTS (signals)];
    resampled.offset = copysign (1e7 * resampled.amplitude, resampled.offset);
    resampled.input.rate = 48000;
    resampled.first_frame = 9;
    resampled.frames = 4;
    resampled.endless = TRUE;
    cases_add (list, resampled, "fft-size=128 rate=%d %s", i % 2 ? 16000 : 2000, uses[i / 3]);
  }
}

/* Noise on ramps, some of which no float could hold beside it. */
void
cases_list_trends (CaseList *list)
{
  static const char *const uses[] = {
      "output=complex",
      "remove-dc=true channel-mode=mix padding=reflect mel-bands=20 log=db log-floor=1e-30",
      "padding=zero window-size=99 hop-size=48 input-gain=3e5",
      "padding=kaldi pad-to-multiple=1000 preemphasis=0.97 window-size=110",
      "padding=zero pad-to-multiple=700 preemphasis=0.5 preemphasis-mode=stream",
      "padding=reflect preemphasis=1 preemphasis-mode=stream",
      "input=iq average=3 scaling=density",
      "input=iq channel-mode=mix window-size=77 preemphasis=0.9",
      "hop-size=5000",
      "rate=8000 resampler=ffmpeg",
      "rate=11025 resampler=torchaudio input=iq padding=reflect",
  };
  static const gint sizes[] = {400, 1024, 250, 401, 8192};
  static const Case signals[] = {
      {.input = {SPEC_FORMAT_F64, .channels = 2}, .amplitude = 1e-3, .offset = 1e7, .slope = -30},
      {.input = {SPEC_FORMAT_S32, .channels = 2}, .amplitude = 1e-8, .offset = -0.1, .slope = 2e-5},
      {.input = {SPEC_FORMAT_F64, TRUE, TRUE, 4}, .amplitude = 1, .slope = 1e5, .frames = 9},
      {.input = {SPEC_FORMAT_F32, .channels = 2}, .amplitude = 0.1, .offset = -1, .slope = 1e-3},
      {.input = {SPEC_FORMAT_S16, FALSE, TRUE, 2}, .amplitude = 0.01, .slope = 1e-4},
      {.input = {SPEC_FORMAT_S24, .channels = 4}, .amplitude = 0.1, .slope = 1e-4, .frames = 9},
      {.input = {SPEC_FORMAT_F64, .channels = 2}, .signal = SIGNAL_NOT_FINITE, .slope = 1e3},
  };
  for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
    for (guint i = 0; i < G_N_ELEMENTS (signals); i++)
      cases_add (list, signals[i], "remove-trend=true fft-size=%d %s",
          sizes[(use + i) % G_N_ELEMENTS (sizes)], uses[use]);

  static const gint windows[] = {1, 2, 3, 17, 4097, 65536};
  for (guint i = 0; i < 2 * G_N_ELEMENTS (windows); i++) {
    const Case mono = {.input = {i % 2 ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32, .channels = 1},
        .offset = 3,
        .slope = i % 2 ? 1e4 : 1e-3,
        .frames = 3};
    cases_add (list, mono, "remove-trend=true window=hamming fft-size=%d window-size=%d hop-size=9",
        MAX (windows[i / 2], 32), windows[i / 2]);
  }
}

/* Equal clicks in silence are no offset. */
void
cases_list_clicks (CaseList *list)
{
  static const char *const use = "remove-dc=true output=complex";
  Case c = {.input = {SPEC_FORMAT_F64, .channels = 1},
      .signal = SIGNAL_CLICKS,
      .amplitude = 0.7,
      .frames = 2};
  for (guint i = 0; i < SPEC_BASELINE_PROBES; i++)
    cases_add (list, c, "fft-size=%d %s", i % 2 ? 16200 : 48000, use);

  static const gint periods[] = {61, 64, 1024, 1891};
  for (guint i = 0; i < G_N_ELEMENTS (periods); i++) {
    c.click_period = periods[i];
    cases_add (list, c, "fft-size=16384 %s", use);
  }
}

/* Samples far from 1, with the gain that brings them there. */
void
cases_list_gains (CaseList *list)
{
  static const struct {
    SpecFormat format;
    gdouble amplitude;
  } signals[] = {{SPEC_FORMAT_F32, 1e-21}, {SPEC_FORMAT_F32, 1e21}, {SPEC_FORMAT_F64, 1e-21},
      {SPEC_FORMAT_F64, 1e-290}, {SPEC_FORMAT_F64, 1e290}};
  static const char *const uses[] = {
      "fft-size=1024 output=complex",
      "fft-size=250 channel-mode=mix padding=zero preemphasis=0.97 preemphasis-mode=stream",
      "fft-size=401 remove-dc=true scaling=density log=db",
      "fft-size=400 rate=8000",
      "fft-size=512 rate=15991 channel-mode=mix",
  };
  for (guint i = 0; i < G_N_ELEMENTS (signals); i++) {
    const gdouble amplitude = signals[i].amplitude;
    const Case c = {
        .input = {signals[i].format, .channels = 2}, .amplitude = amplitude, .frames = 5};
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      cases_add (list, c, "%s input-gain=%g", uses[use], (use % 2 ? -1 : 1) / amplitude);
  }

  /* The ends of the range of F32 samples. */
  const Case faint = {.input = float_stereo, .amplitude = 1e-30, .frames = 5};
  Case huge = {
      .input = float_stereo, .signal = SIGNAL_OFFSET_NOISE, .amplitude = 1e30, .frames = 5};
  for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
    cases_add (list, faint, "%s input-gain=1e30", uses[use]);
    cases_add (list, huge, "%s input-gain=1e-24", uses[use]);
  }
  huge.frames = 1;
  cases_add (list, huge, "fft-size=65536 channel-mode=mix remove-dc=true input-gain=1e-29");
}

void
cases_list_isolation (CaseList *list)
{
  static const char *const uses[] = {
      "output=complex",
      "window-size=100 log=db",
      "window-size=90 window-align=left",
      "window-size=40 remove-dc=true",
      "window-size=101 window-align=left remove-dc=true preemphasis=0.97 output=magnitude",
      "preemphasis=0.97 preemphasis-mode=stream mel-bands=128 log=ln log-floor-mode=add",
      "average=2 average-mode=max log=log10",
      "average=3 channel-mode=mix mel-bands=20 log=db mfcc=5",
  };
  for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
    for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
      const gint size = cases_usual_sizes[i];
      const Case c = {
          .input = (use + i) % 2 ? float_stereo : (SpecInput){0},
          .signal = SIGNAL_NOT_FINITE,
          .frames = size > 1024 ? 12 : 0,
      };
      cases_add (list, c, "fft-size=%d hop-size=%d %s", size, size * 3 / 4, uses[use]);
    }
  }
}

void
cases_list_memory (CaseList *list)
{
  static const char *const uses[] = {
      "fft-size=1024", "fft-size=400 mel-bands=80 average=20", "fft-size=250 padding=reflect"};
  const guint kinds = list->klass->on_gpu ? 3 : 1;
  for (guint pair = 0; pair < kinds * kinds; pair++) {
    for (guint jobs = 1; jobs <= SPEC_MAX_JOBS_IN_FLIGHT; jobs++) {
      const Case c = {
          .input = {SPEC_FORMAT_S16, FALSE, jobs % 2, 2},
          .frames = 70,
          .max_frames = 11,
          .jobs_in_flight = jobs,
          .fixed_memory = TRUE,
          .samples_memory = pair / kinds,
          .output_memory = pair % kinds,
      };
      cases_add (list, c, "%s", uses[list->count % G_N_ELEMENTS (uses)]);
    }
  }

  for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
    cases_add (list, (Case){.max_frames = G_MAXINT, .memory_limit = 32 << 20}, "%s", uses[use]);
    cases_add (list, (Case){.memory_limit = 1, .refused = TRUE}, "%s", uses[use]);
  }
  cases_add (list, (Case){.max_frames = 32769}, "fft-size=65536");
}

void
cases_list_long_jobs (CaseList *list)
{
  const gsize limit = 1 << 30;
  cases_add (list, (Case){.frames = 70000}, "fft-size=16 hop-size=1");
  cases_add (list, (Case){.frames = 70000, .memory_limit = limit}, "fft-size=128 hop-size=1");
  cases_add (list, (Case){.frames = 140001, .memory_limit = limit},
      "fft-size=128 hop-size=3 mel-bands=8 average=2");

  /* More frames than a GPU holds at once, or than one of the CPU's threads takes. */
  const guint points = list->klass->on_gpu ? 12000000 : 1000000;
  for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
    const gint size = cases_usual_sizes[i];
    const Case c = {.frames = points / size, .memory_limit = limit, .threads = 3};
    cases_add (list, c, "fft-size=%d hop-size=%d padding=reflect %s", size, size / 16,
        i % 2 ? "" : "mel-bands=80 log=log10");
  }
}

void
cases_list_far_positions (CaseList *list)
{
  static const struct {
    const char *settings;
    gint64 first_frame;
  } places[] = {
      {"fft-size=1024 hop-size=256", (G_GINT64_CONSTANT (1) << 23) - 5},
      {"fft-size=1024 hop-size=256", (G_GINT64_CONSTANT (1) << 24) - 5},
      {"preset=whisper", G_GINT64_CONSTANT (30000000)},
      {"preset=nemo pad-to-multiple=1000", G_GINT64_CONSTANT (1) << 33},
      {"fft-size=401 hop-size=441 padding=kaldi", G_GINT64_CONSTANT (1) << 40},
      {"fft-size=128 hop-size=1 average=3 padding=reflect", (G_GINT64_CONSTANT (1) << 32) - 4},
  };
  for (guint i = 0; i < G_N_ELEMENTS (places); i++) {
    for (gint endless = 0; endless < 2; endless++) {
      const Case c = {
          .input = float_stereo, .first_frame = places[i].first_frame, .endless = endless};
      cases_add (list, c, "%s", places[i].settings);
    }
  }
  cases_add (list, (Case){.input = {SPEC_FORMAT_U8, .channels = 1}, .frames = 2},
      "fft-size=256 hop-size=%d", list->quick ? 100003 : 16777216);
}

/* On a GPU the data stays in its memory; on the CPU one thread works. */
static void
add_timed (CaseList *list, SpecInput input, gint size, gint hop, const char *more)
{
  const Case c = {
      .input = input,
      .frames = (list->klass->on_gpu ? 16 << 20 : 1 << 20) / hop / MAX (input.channels, 1),
      .jobs_in_flight = 1,
      .threads = 1,
      .memory_limit = (gsize) 2 << 30,
      .fixed_memory = TRUE,
      .samples_memory = SPEC_MEMORY_DEVICE,
      .output_memory = SPEC_MEMORY_DEVICE,
      .timed = TRUE,
  };
  cases_add (list, c, "fft-size=%d hop-size=%d%s", size, hop, more);
}

void
cases_list_timed (CaseList *list)
{
  const SpecInput mono = {0};
  for (guint i = 0; i < USUAL_SIZE_COUNT; i++)
    add_timed (list, mono, cases_usual_sizes[i], cases_usual_sizes[i] / 4, "");
  add_timed (list, (SpecInput){SPEC_FORMAT_S16, .channels = 2}, 1024, 255, "");
  add_timed (list, (SpecInput){.rate = 44100}, 2048, 512, " mel-bands=128 log=log10");
  add_timed (list, mono, 400, 160, " mel-bands=80 log=log10");
  add_timed (list, mono, 512, 160, " preset=kaldi");
  add_timed (list, mono, 1024, 256, " average=16");
}
