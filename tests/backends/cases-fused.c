/* Cases for the many sizes of the fused kernels. */
#include "engine/backend/gpu.h"
#include "tests/backends/cases.h"

/* Between them, these take each way into a kernel and each way out. */
static const struct {
  SpecInput input;
  SignalKind signal;
  gint window; /* its size, if it is short */
  const char *settings;
} uses[] = {
    {{0}, SIGNAL_LOUD_AND_QUIET, 0, "window=hamming output=complex"},
    {{0}, SIGNAL_NOISE, 0, "window=custom"},
    {{SPEC_FORMAT_S16, .channels = 1}, SIGNAL_TONE, 0, "output=magnitude log=db padding=reflect"},
    {{SPEC_FORMAT_S16, .channels = 2}, SIGNAL_NOISE, 0, "mel-bands=80 log=ln"},
    {{SPEC_FORMAT_S16, .channels = 3}, SIGNAL_NOISE, 0, "mel-bands=5 average=3"},
    {{SPEC_FORMAT_S32, .channels = 2}, SIGNAL_NOISE, 0,
        "average=4 average-mode=max min-frequency=900"},
    {{SPEC_FORMAT_S24, .channels = 1}, SIGNAL_NOISE, 0, "scaling=density max-frequency=5000"},
    {{0}, SIGNAL_NOT_FINITE, 51, "window=hamming output=complex"},
    {{0}, SIGNAL_OFFSET_NOISE, 0, "window=hamming remove-dc=true preemphasis=0.97 output=complex"},
    {{SPEC_FORMAT_S16, .channels = 2}, SIGNAL_OFFSET_NOISE, 57,
        "window=custom remove-dc=true preemphasis=0.97 channel-mode=mix"},
    {{SPEC_FORMAT_S16, .channels = 1}, SIGNAL_NOISE, 0,
        "window=custom preemphasis=0.9 preemphasis-mode=stream padding=zero output=complex"},
    {{0}, SIGNAL_NOT_FINITE, 60,
        "window=hamming preemphasis=0.9 preemphasis-mode=stream mel-bands=20"},
    {{SPEC_FORMAT_S24_32, .channels = 2}, SIGNAL_OFFSET_NOISE, 0,
        "remove-dc=true preemphasis=0.5 preemphasis-mode=stream padding=reflect average=2"},
    {{SPEC_FORMAT_F32, .channels = 2}, SIGNAL_NOISE, 0, "channel-mode=mix output=complex"},
    {{SPEC_FORMAT_F32, .planar = TRUE, .channels = 2}, SIGNAL_OFFSET_NOISE, 0,
        "channel-mode=mix remove-dc=true padding=reflect"},
    {{SPEC_FORMAT_F16, .channels = 1}, SIGNAL_NOISE, 59, "window=custom padding=causal"},
    {{SPEC_FORMAT_F64, .channels = 1}, SIGNAL_OFFSET_NOISE, 58,
        "window=custom remove-dc=true preemphasis=0.9 padding=reflect output=complex"},
    {{SPEC_FORMAT_F32, .channels = 2}, SIGNAL_LOUD_AND_QUIET, 0, "input=iq output=complex"},
    {{SPEC_FORMAT_U8, .channels = 2}, SIGNAL_NOISE, 0, "input=iq log=db padding=zero"},
    {{SPEC_FORMAT_S16, .channels = 2}, SIGNAL_OFFSET_NOISE, 55,
        "input=iq window=custom remove-dc=true preemphasis=0.9 average=3"},
};

static void
add_use (CaseList *list, gint size, guint use)
{
  const Case c = {.input = uses[use].input,
      .signal = uses[use].signal,
      .frames = size < 400 ? 70
          : size < 4000    ? 21
          : size <= 16384  ? 7
                           : 4};
  const gint hop = uses[use].signal == SIGNAL_LOUD_AND_QUIET ? size : size / 2 + (gint) use % 2;
  const gint window = !uses[use].window ? size
      : size < 64                       ? size - uses[use].window % 7
                                        : uses[use].window;
  /* A custom window has no symmetry that could hide a wrong order of its weights. */
  g_autofree char *shape = strstr (uses[use].settings, "window=custom")
      ? g_strdup_printf ("window-values=@%d", window)
      : g_strdup_printf ("window-size=%d", window);
  cases_add (list, c, "fft-size=%d %s hop-size=%d %s", size, shape, hop, uses[use].settings);
}

/* Every use of every compiled shape, and of planned ones with two to five passes. The last has no
 * room for a row of bins. */
void
cases_list_shapes (CaseList *list)
{
  static const gint sizes[] = {16, 32, 64, 128, 256, 320, 400, 480, 512, 640, 800, 882, 960, 1024,
      1200, 1764, 1920, 2048, 2400, 4096, 4800, 8192, 16384, 32768, 18, 20, 24, 28, 30, 36, 40, 42,
      48, 50, 54, 56, 60, 70, 96, 1000, 2646, 4802, 16200, 33614, 48000};
  for (guint i = 0; i < G_N_ELEMENTS (sizes) && list->klass == &spec_backend_fused; i++)
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      add_use (list, sizes[i], use);
}

/* Every use by chirp, with none to three outer passes; with mixed radices, in one to four passes
 * and with gaps; and in four steps. I/Q takes three of its ways in. */
void
cases_list_transforms (CaseList *list)
{
  static const gint sizes[] = {
      67, 134, 557, 1114, 3001, 7978, 31, 441, 1102, 2816, 4375, 30375, 48020};
  static const SpecInput iq_inputs[] = {{SPEC_FORMAT_F32, .channels = 2},
      {SPEC_FORMAT_S16, .planar = TRUE, .channels = 4}, {SPEC_FORMAT_U8, .channels = 2}};
  for (guint i = 0; i < G_N_ELEMENTS (sizes) && list->klass == &spec_backend_fused; i++) {
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      add_use (list, sizes[i], use);
    for (guint j = 0; j < G_N_ELEMENTS (iq_inputs); j++)
      cases_add (list, (Case){.input = iq_inputs[j], .signal = SIGNAL_OFFSET_NOISE, .frames = 5},
          "fft-size=%d input=iq remove-dc=true %s", sizes[i],
          j ? "padding=zero" : "output=complex");
  }
}

/* Every radix of the mixed-radix kernel, as the first and as the last. */
static void
add_mixed_radices (CaseList *list)
{
  static const gint odd[] = {3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 29, 31};
  for (guint i = 0; i < G_N_ELEMENTS (odd); i++)
    add_use (list, odd[i] * odd[i], 0);
  for (gint even = 2; even <= 16; even += 2)
    add_use (list, 2 * even * 29, 0);
}

/* Every fused size, with the complex spectrum and up to 16384 one other use, or thoroughly with
 * them all. */
void
cases_list_sweep (CaseList *list)
{
  if (list->klass == &spec_backend_fused)
    add_mixed_radices (list);
  guint turn = 0;
  for (gint size = 16; size <= 48000 && list->klass == &spec_backend_fused; size += 2) {
    if (!cases_size_is_fused (&(SpecSettings){.fft_size = size}))
      continue;
    const guint other = 1 + turn++ % (G_N_ELEMENTS (uses) - 1);
    for (guint use = 0; use < G_N_ELEMENTS (uses); use++)
      if (use == 0 || (use == other && size <= 16384) || list->thorough)
        add_use (list, size, use);
  }
}
