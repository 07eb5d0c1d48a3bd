/* Cases for each input format and each analysis step. */
#include "tests/backends/cases.h"

/* The plainest cases come first, so that a broken transform shows before what is built on it. */
void
cases_list_basics (CaseList *list)
{
  for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
    const gint size = cases_usual_sizes[i];
    cases_add (list, (Case){0}, "fft-size=%d output=complex", size);
    cases_add (list, (Case){0}, "fft-size=%d", size);
    cases_add (list, (Case){.signal = SIGNAL_TONE}, "fft-size=%d hop-size=%d", size, size / 3 | 1);
  }
}

void
cases_list_formats (CaseList *list)
{
  static const char *const uses[] = {
      "output=complex", "hop-size=101 padding=reflect", "channel-mode=mix hop-size=160"};
  for (SpecFormat format = SPEC_FORMAT_U8; format <= SPEC_FORMAT_U16; format++) {
    const gint byte_orders = spec_format_bytes (format) > 1 ? 2 : 1;
    for (gint big_endian = 0; big_endian < byte_orders; big_endian++) {
      /* Mono, then two and three channels in each layout. */
      for (guint shape = 1; shape <= 5; shape++) {
        const Case c = {
            .input = {format, big_endian, shape % 2 && shape > 1, shape / 2 + 1, 44100},
            .amplitude = 1.1, /* reaches both ends of an integer's range */
            .frames = 18,
        };
        for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
          const gint size = cases_usual_sizes[list->count % 7];
          cases_add (list, c, "fft-size=%d %s", size == 4096 ? 401 : size, uses[use]);
        }
      }
    }
  }

  /* A GPU reads frames that lie so far apart without unpacking them first. */
  for (guint i = 0; i < USUAL_SIZE_COUNT; i++)
    cases_add (list, (Case){.input = {SPEC_FORMAT_U16, .channels = 1 + i % 2}, .frames = 5},
        "fft-size=%d hop-size=%d", cases_usual_sizes[i], 3 * cases_usual_sizes[i]);

  /* The commonest formats may have a path of their own in each kernel. */
  for (guint i = 0; i < FUSED_SIZE_COUNT; i++) {
    for (guint variant = 0; variant < 8; variant++) {
      const SpecFormat format = variant & 1 ? SPEC_FORMAT_F32 : SPEC_FORMAT_S16;
      const gint size = cases_usual_sizes[i];
      cases_add (list, (Case){.input = {format, .channels = variant & 2 ? 2 : 1}, .frames = 9},
          "fft-size=%d hop-size=%d", size, size / 4 + (variant & 4 ? 1 : 0));
    }
  }
}

void
cases_list_channels (CaseList *list)
{
  static const guint counts[] = {2, 3, 6, 17, 32, 64, 256};
  for (guint i = 0; i < G_N_ELEMENTS (counts); i++) {
    for (gint planar = 0; planar < 2; planar++) {
      const Case c = {
          .input = {planar ? SPEC_FORMAT_F32 : SPEC_FORMAT_S16, FALSE, planar, counts[i]},
          .frames = counts[i] > 17 ? 5 : 19,
      };
      cases_add (list, c, "fft-size=%d", counts[i] > 17 ? 128 : 1024);
      cases_add (list, c, "fft-size=400 channel-mode=mix padding=reflect");
      cases_add (list, c, "fft-size=256 mel-bands=20 average=3 log=db");
      cases_add (list, c, "fft-size=250 output=complex");
    }
    cases_add (list, (Case){.input = {SPEC_FORMAT_F32, .channels = counts[i]}, .frames = 5},
        "fft-size=128 channel-mode=mix");
  }
}

/* The numbers of channels lie on both sides of each size of the GPU's tiles. */
void
cases_list_pairs (CaseList *list)
{
  static const guint counts[] = {2, 3, 5, 8, 21, 33};
  static const char *const uses[] = {"output=cross", "output=cross average=0 scaling=density",
      "output=coherence average=5", "output=coherence average=0 reference-channel=1",
      "output=cross reference-channel=0 average=3 mel-bands=4"};
  for (guint i = 0; i < G_N_ELEMENTS (counts); i++) {
    const Case c = {.input = {i % 2 ? SPEC_FORMAT_F32 : SPEC_FORMAT_S16, FALSE, i % 2, counts[i]},
        .frames = counts[i] > 8 ? 7 : 40};
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      cases_add (list, c, "fft-size=%d %s", counts[i] > 8 ? 16 : 64, uses[use]);
  }
  cases_add (list, (Case){.input = {SPEC_FORMAT_F32, .channels = 1}}, "fft-size=64 output=cross");
  cases_add (list, (Case){.input = {SPEC_FORMAT_F32, .channels = 256}, .frames = 2},
      "fft-size=4 output=cross average=0");

  static const char *const steps[] = {"fft-size=1024 scaling=density remove-dc=true",
      "fft-size=375 scaling=spectrum min-frequency=900", "fft-size=509 scaling=full-scale",
      "fft-size=90 scaling=density max-frequency=3000 padding=reflect",
      "fft-size=1000 bands=octave scaling=band min-frequency=100", "fft-size=64 weighting=a",
      "fft-size=2048 filterbank=@20x1025", "fft-size=128 input=iq scaling=density",
      "fft-size=64 rate=11025"};
  for (guint i = 0; i < G_N_ELEMENTS (steps); i++) {
    const Case c = {.input = {SPEC_FORMAT_F32, .channels = 4}, .frames = 21};
    cases_add (list, c, "%s output=cross", steps[i]);
    cases_add (list, c, "%s output=cross average=8", steps[i]);
    cases_add (list, c, "%s output=coherence average=0", steps[i]);
  }

  /* Long groups are cut into parts, which a tree of one or two levels merges. */
  static const SignalKind signals[] = {
      SIGNAL_NOISE, SIGNAL_TONE, SIGNAL_LOUD_AND_QUIET, SIGNAL_NOT_FINITE};
  for (guint i = 0; i < G_N_ELEMENTS (signals); i++) {
    const Case c = {.input = {SPEC_FORMAT_F32, .channels = 2}, signals[i], .frames = 2500};
    cases_add (list, c, "fft-size=16 output=cross average=1100");
    cases_add (list, c, "fft-size=16 output=cross average=33 mel-bands=2");
  }
  cases_add (list, (Case){.input = {SPEC_FORMAT_F32, .channels = 2}, .amplitude = -1},
      "fft-size=64 output=coherence average=4");
}

static const char *const features[] = {
    "input-gain=-3.5 output=complex",
    "hop-size=1",
    "hop-size=441",
    "hop-size=10007",
    "window-size=1 output=complex",
    "window-size=99 output=complex",
    "window-values=@99 padding=causal hop-size=40 output=complex",
    "window-values=@128 scaling=spectrum remove-dc=true preemphasis=0.97",
    "window-size=100 window-align=left hop-size=33 output=complex",
    "window-size=127 padding=zero hop-size=50",
    "padding=reflect drop-last-frame=true",
    "padding=kaldi window-size=101 window-align=left hop-size=77",
    "pad-to-multiple=3001 padding=reflect hop-size=333",
    "remove-dc=true",
    "remove-dc=true window-size=99 padding=zero output=complex",
    "preemphasis=0.97",
    "preemphasis=0.97 remove-dc=true window-size=111 window=hamming padding=kaldi",
    "preemphasis=0.97 preemphasis-mode=stream window=rectangular",
    "preemphasis=0.5 preemphasis-mode=stream remove-dc=true padding=reflect window=hamming",
    "output=magnitude",
    "output=magnitude scaling=spectrum window=flat-top",
    "scaling=density window=kaiser",
    "scaling=full-scale window=blackman-harris log=db",
    "min-frequency=300 max-frequency=3400",
    "min-frequency=1000 scaling=density window=tukey",
    "max-frequency=1 scaling=spectrum window=blackman window-symmetric=true",
    "min-frequency=2100 max-frequency=7000 output=complex",
    "mel-bands=1",
    "mel-bands=40 window=povey",
    "mel-bands=128 mel-scale=htk mel-normalize=false output=magnitude",
    "mel-bands=23 mel-scale=kaldi min-frequency=2000 max-frequency=5000 scaling=density",
    "mel-bands=1024 log=ln",
    "mel-bands=80 log=log10",
    "log=db output=magnitude",
    "log=log10 log-floor=20",
    "log=ln log-floor=1 log-floor-mode=add",
    "mel-bands=40 log=db mfcc=13",
    "mel-bands=200 log=ln mfcc=200",
};

void
cases_list_features (CaseList *list)
{
  for (guint feature = 0; feature < G_N_ELEMENTS (features); feature++) {
    for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
      const gint size = cases_usual_sizes[i];
      const Case c = {.signal = SIGNAL_OFFSET_NOISE, .frames = size > 1024 ? 9 : 0};
      cases_add (list, c, "fft-size=%d %s", size, features[feature]);
    }
  }
  cases_add (list, (Case){.frames = 3}, "fft-size=8192 mel-bands=1024 log=db mfcc=1024");
  cases_add (list, (Case){.frames = 3}, "fft-size=128 mel-bands=1024 log=db mfcc=1024");
}

/* Each floor lies among its case's powers. */
void
cases_list_power_floors (CaseList *list)
{
  static const char *const uses[] = {
      "power-floor=50",
      "power-floor=3e-5 scaling=density log=db",
      "power-floor=50 mel-bands=40 log=ln",
      "power-floor=50 average=3 min-frequency=500 weighting=a",
      "power-floor=50 input=iq",
  };
  static const gint sizes[] = {512, 1024, 250, 401};
  for (guint use = 0; use < G_N_ELEMENTS (uses); use++) {
    for (guint i = 0; i < 2 * G_N_ELEMENTS (sizes); i++) {
      const Case c = {.input = {SPEC_FORMAT_F32, .channels = 2}, .signal = SIGNAL_NOT_FINITE};
      cases_add (list, c, "fft-size=%d output=magnitude power-floor-mode=%s %s", sizes[i / 2],
          i % 2 ? "clamp" : "add", uses[use]);
    }
  }
  cases_add (list, (Case){.input.rate = 22050, .amplitude = 1e-6}, "preset=hifigan log=none");
}

void
cases_list_presets (CaseList *list)
{
  static const char *const presets[] = {"librosa", "torchaudio", "scipy", "welch", "whisper",
      "kaldi", "ast", "nemo", "icefall", "vggish", "panns", "hifigan"};
  const SpecInput stereo = {SPEC_FORMAT_S16, .channels = 2};
  for (guint i = 0; i < G_N_ELEMENTS (presets); i++) {
    cases_add (list, (Case){0}, "preset=%s", presets[i]);
    cases_add (list, (Case){.input = stereo, .signal = SIGNAL_TONE}, "preset=%s", presets[i]);
    cases_add (list, (Case){.input = stereo, .signal = SIGNAL_OFFSET_NOISE},
        "preset=%s pad-to-multiple=4000", presets[i]);
  }
}

void
cases_list_paddings (CaseList *list)
{
  static const char *const paddings[] = {"none", "zero", "reflect", "kaldi", "causal"};
  static const gint64 lengths[] = {1, 2, 3, 80, 199, 200, 201, 399, 400, 401, 480, 1119};
  static const char *const framings[] = {
      "fft-size=400 hop-size=160 output=complex",
      "fft-size=512 window-size=399 window-align=left hop-size=161 remove-dc=true",
      "fft-size=401 hop-size=40 preemphasis=0.9 preemphasis-mode=stream",
      "fft-size=400 hop-size=80 preemphasis=0.9 preemphasis-mode=stream",
      "fft-size=256 hop-size=3 pad-to-multiple=7 preemphasis=0.9 preemphasis-mode=stream",
      "fft-size=128 hop-size=300 pad-to-multiple=1000",
  };
  for (guint f = 0; f < G_N_ELEMENTS (framings); f++) {
    for (guint p = 0; p < G_N_ELEMENTS (paddings); p++) {
      for (guint n = 0; n < G_N_ELEMENTS (lengths); n++) {
        /* Hamming's ends are not zero, so the outermost samples count. */
        cases_add (list, (Case){.samples = lengths[n]}, "%s window=hamming padding=%s", framings[f],
            paddings[p]);
      }
    }
  }
}

void
cases_list_averages (CaseList *list)
{
  static const char *const averages[] = {
      "average=2",
      "average=7 average-mode=max log=db",
      "average=5 mel-bands=40 log=ln mfcc=13 output=magnitude",
      "average=0 scaling=density min-frequency=500",
      "average=0 average-mode=max mel-bands=30 log=db",
  };
  const SpecInput stereo = {SPEC_FORMAT_S16, .channels = 2};
  for (guint a = 0; a < G_N_ELEMENTS (averages); a++) {
    for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
      const gint size = cases_usual_sizes[i];
      const Case c = {
          .input = (a + i) % 2 ? stereo : (SpecInput){0}, .frames = size > 1024 ? 11 : 0};
      cases_add (list, c, "fft-size=%d %s", size, averages[a]);
    }
  }

  /* Groups that are larger than a tile, than a job and than the run. */
  cases_add (list, (Case){.frames = 700, .input = stereo}, "fft-size=128 average=33");
  cases_add (list, (Case){.frames = 1600}, "fft-size=128 average=750 log=db");
  cases_add (list, (Case){.frames = 600}, "fft-size=250 average=257 average-mode=max");
  cases_add (list, (Case){.frames = 500, .max_frames = 64}, "fft-size=256 average=150");
  cases_add (list, (Case){.frames = 150, .input = stereo}, "fft-size=1024 average=70");
  cases_add (list, (Case){.frames = 75}, "fft-size=4096 hop-size=256 average=70");
  cases_add (list, (Case){0}, "fft-size=400 average=2147483647 mel-bands=80 log=log10");
  cases_add (list, (Case){.frames = 5000}, "fft-size=128 hop-size=3 average=0");
  /* Equal terms round a running sum the same way each time. */
  cases_add (list, (Case){.frames = 20000, .signal = SIGNAL_CONSTANT},
      "fft-size=128 hop-size=1 window-size=1 average=0");
}

void
cases_list_random (CaseList *list)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (list->seed);
  for (guint i = 0; i < (list->thorough ? 5000 : 200); i++) {
    const gint size = cases_usual_sizes[g_rand_int_range (random, 0, USUAL_SIZE_COUNT)];
    Case c = {.input = spec_test_random_input (random)};
    c.signal = g_rand_int_range (random, SIGNAL_NOISE, SIGNAL_OFFSET_NOISE + 1);
    c.frames = g_rand_int_range (random, 1, size > 1024 ? 10 : 50);
    c.max_frames = g_rand_int_range (random, (gint) c.frames / 3 + 1, 100);
    c.jobs_in_flight = g_rand_int_range (random, 1, SPEC_MAX_JOBS_IN_FLIGHT + 1);
    c.threads = g_rand_int_range (random, 0, 4);
    g_autofree char *settings = spec_test_random_settings_with_tables (random, &c.input, size);
    cases_add (list, c, "%s", settings);
  }
}
