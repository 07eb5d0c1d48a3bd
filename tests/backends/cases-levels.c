/* Cases for measuring: bands, weighting, calibration, a user's filterbank, and I/Q. */
#include "tests/backends/cases.h"

static const char *const levels[] = {
    "bands=octave scaling=band",
    "bands=third-octave scaling=density min-frequency=200 max-frequency=5000 log=db",
    "bands=millidecade scaling=density average=3",
    "bands=third-octave scaling=band weighting=a calibration=@curve average=0 log=db",
    "scaling=band",
    "weighting=a",
    "weighting=c output=magnitude min-frequency=1000 average=5 average-mode=max",
    "calibration=@curve scaling=density log=db",
    "calibration=@curve mel-bands=40 output=magnitude",
};

/* Half of a made-up filterbank's rows have negative weights. */
static const char *const with_filterbank[] = {
    "",
    "average=4 average-mode=max",
    "average=0 average-mode=max output=magnitude weighting=a",
    "log=ln log-floor-mode=add min-frequency=1000 max-frequency=6000",
    "log=db mfcc=5",
};

void
cases_list_levels (CaseList *list)
{
  for (guint i = 0; i < USUAL_SIZE_COUNT; i++) {
    const gint size = cases_usual_sizes[i];
    const Case c = {.signal = SIGNAL_OFFSET_NOISE, .frames = size > 1024 ? 9 : 0};
    for (guint k = 0; k < G_N_ELEMENTS (levels); k++)
      cases_add (list, c, "fft-size=%d %s", size, levels[k]);
    for (guint k = 0; k < G_N_ELEMENTS (with_filterbank); k++)
      cases_add (list, c, "fft-size=%d filterbank=@%dx%d %s", size, i % 2 ? 12 : 70, size / 2 + 1,
          with_filterbank[k]);
  }
  /* These have bands that take a whole block of threads, and sums that are cut into chunks. */
  cases_add (list, (Case){.frames = 11}, "fft-size=8194 bands=octave scaling=band");
  cases_add (list, (Case){.frames = 70}, "fft-size=3200 filterbank=@40x1601 log=db mfcc=5");
  cases_add (list, (Case){.frames = 3}, "fft-size=3203 filterbank=@40x1602");
  cases_add (list, (Case){.input.rate = 96000}, "fft-size=96000 bands=millidecade average=0");
  cases_add (list, (Case){.input.rate = 2000}, "fft-size=8192 bands=millidecade scaling=band");
}

static const char *const iq_features[] = {
    "output=complex",
    "",
    "scaling=full-scale log=db padding=reflect",
    "output=magnitude scaling=density min-frequency=-3000 max-frequency=1000",
    "output=complex min-frequency=-5000 max-frequency=-2000 window-size=51 hop-size=77",
    "remove-dc=true preemphasis=0.9 window-size=60 window-align=left padding=zero",
    "preemphasis=0.5 preemphasis-mode=stream window=hamming padding=kaldi",
    "average=5 scaling=band",
    "average=0 average-mode=max log=db",
    "calibration=@curve center-frequency=2000 min-frequency=-7000",
};

static void
list_iq_formats (CaseList *list)
{
  static const gint sizes[] = {64, 256, 1024, 125};
  for (SpecFormat format = SPEC_FORMAT_U8; format <= SPEC_FORMAT_U16; format++) {
    /* One signal in each layout and byte order, then three side by side, and two mixed. */
    for (guint shape = 0; shape < 5; shape++) {
      const gboolean big_endian = shape == 2 && spec_format_bytes (format) > 1;
      const Case c = {
          .input = {format, big_endian, shape == 1,
              shape == 3       ? 6
                  : shape == 4 ? 4
                               : 2,
              2400000},
          .amplitude = 1.1,
          .frames = 18,
      };
      cases_add (list, c, "input=iq output=complex fft-size=%d hop-size=37 channel-mode=%s",
          sizes[list->count % G_N_ELEMENTS (sizes)], shape == 4 ? "mix" : "separate");
    }
  }
}

void
cases_list_iq (CaseList *list)
{
  static const gint sizes[] = {64, 128, 256, 512, 1024, 2048, 4096, 8192, 250, 401, 74};
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    const gint size = sizes[i];
    Case c = {.input.channels = 2, .signal = SIGNAL_OFFSET_NOISE, .frames = size > 1024 ? 7 : 0};
    for (guint k = 0; k < G_N_ELEMENTS (iq_features); k++) {
      c.input.format = (i + k) % 2 ? SPEC_FORMAT_F32 : SPEC_FORMAT_S16;
      cases_add (list, c, "input=iq fft-size=%d %s", size, iq_features[k]);
    }
    cases_add (list, c, "input=iq fft-size=%d filterbank=@12x%d", size, size);
  }
  list_iq_formats (list);

  const Case planar = {.input = {SPEC_FORMAT_F32, .planar = TRUE, .channels = 4}};
  cases_add (list, planar, "input=iq fft-size=512 channel-mode=mix remove-dc=true");
  cases_add (list, planar, "input=iq fft-size=2 window=rectangular output=complex");
  cases_add (list, planar, "input=iq fft-size=3 window=rectangular");
  cases_add (list, planar, "input=iq fft-size=65536");
  const Case spoilt = {.input = {SPEC_FORMAT_F32, .channels = 2}, .signal = SIGNAL_NOT_FINITE};
  cases_add (list, spoilt, "input=iq fft-size=256 hop-size=200 window=hamming");
}
