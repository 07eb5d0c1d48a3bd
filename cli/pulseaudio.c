/* pulsesrc has loaded libpulse already. Its functions are looked up there, so that the command
 * needs the library neither to build nor to run on a server. */
#include "cli/pulseaudio.h"

#include <dlfcn.h>

/* The start of pa_source_info. Releases of libpulse only add fields at the end. */
typedef struct {
  const char *name;
  guint32 index;
  const char *description;
  struct {
    int format;
    guint32 rate;
    guint8 channels;
  } sample_spec;
  struct {
    guint8 channels;
    int positions[SPEC_PULSE_MOST_CHANNELS];
  } channel_map;
} SourceInfo;

typedef void (*SourceInfoFunc) (void *context, const SourceInfo *info, int is_end, void *data);

/* In pa_context_state_t, the earlier states are those of connecting. */
#define CONTEXT_READY 4

/* In the order of pa_channel_position_t. */
static const GstAudioChannelPosition positions[] = {
    GST_AUDIO_CHANNEL_POSITION_MONO,
    GST_AUDIO_CHANNEL_POSITION_FRONT_LEFT,
    GST_AUDIO_CHANNEL_POSITION_FRONT_RIGHT,
    GST_AUDIO_CHANNEL_POSITION_FRONT_CENTER,
    GST_AUDIO_CHANNEL_POSITION_REAR_CENTER,
    GST_AUDIO_CHANNEL_POSITION_REAR_LEFT,
    GST_AUDIO_CHANNEL_POSITION_REAR_RIGHT,
    GST_AUDIO_CHANNEL_POSITION_LFE1,
    GST_AUDIO_CHANNEL_POSITION_FRONT_LEFT_OF_CENTER,
    GST_AUDIO_CHANNEL_POSITION_FRONT_RIGHT_OF_CENTER,
    GST_AUDIO_CHANNEL_POSITION_SIDE_LEFT,
    GST_AUDIO_CHANNEL_POSITION_SIDE_RIGHT,
};

typedef struct {
  SpecPulseFormat format;
  gboolean has_come;
} Answer;

static void
take_answer (void *context, const SourceInfo *info, int is_end, void *data)
{
  Answer *answer = data;
  answer->has_come = TRUE;
  if (!info)
    return;
  answer->format.rate = (gint) info->sample_spec.rate;
  answer->format.channels = MIN (info->channel_map.channels, SPEC_PULSE_MOST_CHANNELS);
  for (gint i = 0; i < answer->format.channels; i++) {
    const guint position = info->channel_map.positions[i];
    answer->format.positions[i] =
        position < G_N_ELEMENTS (positions) ? positions[position] : GST_AUDIO_CHANNEL_POSITION_NONE;
  }
}

#define LOOK_UP(result, name, ...) result (*name) (__VA_ARGS__) = dlsym (library, #name)

SpecPulseFormat
spec_pulse_ask_format (GstElement *pulsesrc)
{
  Answer answer = {0};
  void *library = dlopen ("libpulse.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (!library)
    return answer.format;
  LOOK_UP (void *, pa_mainloop_new, void);
  LOOK_UP (void *, pa_mainloop_get_api, void *);
  LOOK_UP (int, pa_mainloop_iterate, void *, int, int *);
  LOOK_UP (void, pa_mainloop_free, void *);
  LOOK_UP (void *, pa_context_new, void *, const char *);
  LOOK_UP (int, pa_context_connect, void *, const char *, int, void *);
  LOOK_UP (int, pa_context_get_state, void *);
  LOOK_UP (
      void *, pa_context_get_source_info_by_name, void *, const char *, SourceInfoFunc, void *);
  LOOK_UP (void, pa_context_disconnect, void *);
  LOOK_UP (void, pa_context_unref, void *);
  LOOK_UP (void, pa_operation_unref, void *);

  g_autofree char *server = NULL;
  g_autofree char *device = NULL;
  g_object_get (pulsesrc, "server", &server, "device", &device, NULL);
  const char *chosen = device ? device : g_getenv ("PULSE_SOURCE");

  void *loop = pa_mainloop_new ();
  void *context = pa_context_new (pa_mainloop_get_api (loop), "gpuspectrogram");
  void *question = NULL;
  gboolean is_alive = pa_context_connect (context, server, 0, NULL) >= 0;
  while (is_alive && pa_context_get_state (context) < CONTEXT_READY)
    is_alive = pa_mainloop_iterate (loop, TRUE, NULL) >= 0;
  if (is_alive)
    question = pa_context_get_source_info_by_name (
        context, chosen ? chosen : "@DEFAULT_SOURCE@", take_answer, &answer);
  while (
      question && is_alive && !answer.has_come && pa_context_get_state (context) == CONTEXT_READY)
    is_alive = pa_mainloop_iterate (loop, TRUE, NULL) >= 0;

  if (question)
    pa_operation_unref (question);
  pa_context_disconnect (context);
  pa_context_unref (context);
  pa_mainloop_free (loop);
  dlclose (library);
  return answer.format;
}
