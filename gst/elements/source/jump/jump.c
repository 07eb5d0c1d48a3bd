#include "gst/elements/source/jump/jump.h"

#include "gst/elements/source/jump/counter.h"

/* A decoder gives the right samples once it has had both of these. HE-AAC repeats its settings
 * about twice a second, and Opus's filters take about as long to forget. */
#define WARM_UP_SECONDS 2
#define WARM_UP_PACKETS 4
/* The packets after the warm-up whose decoded lengths are compared with the count. */
#define MEASURED_PACKETS 4
#define PACKETS_BETWEEN_INTERRUPTS 4096

GST_DEBUG_CATEGORY_STATIC (jump_debug);
#define GST_CAT_DEFAULT jump_debug

/* A packet of the walk, with lengths in the counter's units. */
typedef struct {
  SpecWalk *walk;
  gint64 before; /* the length of all the packets before it */
  gint64 length;
} Place;

struct SpecJump {
  const SpecReader *reader;
  const SpecMp4Plan *mp4;
  SpecCounter *counter;
  Place place;

  /* What the pass from the start has shown. `origin` is where its check ended. */
  Place origin;
  gint64 origin_sample;
  /* The length of one packet in both measures, which gives the proportion between them. */
  gint64 samples;
  gint64 units;

  /* The check of a pass. */
  guint packets;
  guint warm_up_packets; /* 0 until the pass from the start has warmed up */
  gint64 last_length;
  gint64 last_decoded;
};

SpecJump *
spec_jump_new (const SpecReader *reader, const SpecMp4Plan *mp4)
{
  static gsize has_category;
  if (g_once_init_enter (&has_category)) {
    GST_DEBUG_CATEGORY_INIT (jump_debug, "recordingjump", 0, "Seeking in what GStreamer decodes");
    g_once_init_leave (&has_category, TRUE);
  }
  SpecJump *self = g_new (SpecJump, 1);
  *self = (SpecJump){.reader = reader, .mp4 = mp4};
  return self;
}

void
spec_jump_free (SpecJump *self)
{
  g_clear_pointer (&self->counter, spec_counter_free);
  g_clear_pointer (&self->place.walk, spec_walk_free);
  g_free (self->origin.walk);
  g_free (self);
}

static gboolean
step (SpecJump *self)
{
  Place *place = &self->place;
  place->before += place->length;
  return place->walk->klass->next (place->walk) &&
      (place->length = spec_counter_count (self->counter, place->walk)) >= 0;
}

/* A bookmark's walk is a plain copy, which is allocated here and freed with g_free(). */
static void
copy_place (Place *to, const Place *from)
{
  const gsize size = from->walk->klass->size;
  SpecWalk *walk = to->walk ? to->walk : g_malloc (size);
  *to = *from;
  to->walk = memcpy (walk, from->walk, size);
}

static void
return_to (SpecJump *self, const Place *bookmark)
{
  copy_place (&self->place, bookmark);
  /* The next packet's length may depend on this one. */
  spec_counter_count (self->counter, self->place.walk);
}

static gboolean
start_walk (SpecJump *self, GstSample *first)
{
  self->counter = spec_counter_new (gst_sample_get_caps (first), self->reader->info.rate);
  if (!self->counter)
    return FALSE;
  /* The pass is reading the file on another thread. */
  g_autoptr (SpecBytes) bytes = spec_bytes_duplicate (self->reader->bytes);
  self->place.walk = spec_walk_new (bytes, self->mp4,
      gst_structure_get_string (gst_sample_get_info (first), "stream-id"),
      spec_counter_get_parser (self->counter));
  return self->place.walk && step (self);
}

static gboolean
is_same_packet (SpecWalk *walk, GstBuffer *buffer)
{
  const gint64 size = walk->packet.size;
  const guint8 *head = spec_walk_get_head (walk);
  return head && (gint64) gst_buffer_get_size (buffer) == size &&
      gst_buffer_memcmp (buffer, 0, head, MIN (size, SPEC_PACKET_HEAD_BYTES)) == 0;
}

/* The first packet that is measured sets the proportion. */
static gboolean
is_in_proportion (SpecJump *self, gint64 samples, gint64 units)
{
  if (self->units == 0) {
    self->samples = samples;
    self->units = units;
  }
  return self->samples > 0 && self->units > 0 && samples * self->units == units * self->samples;
}

static SpecJumpVerdict
disagree (const SpecJump *self, const char *why)
{
  GST_INFO ("%s is decoded from its start: %s at packet %u of the pass", self->reader->name, why,
      self->packets);
  return SPEC_JUMP_DISAGREES;
}

SpecJumpVerdict
spec_jump_check (SpecJump *self, GstSample *packet, gint64 decoded)
{
  if (!self->place.walk ? !start_walk (self, packet) : self->packets > 0 && !step (self))
    return disagree (self, "its packets cannot be counted");
  if (!is_same_packet (self->place.walk, gst_sample_get_buffer (packet)))
    return disagree (self, "the demuxer and the walk differ");

  const guint index = self->packets++;
  if (self->warm_up_packets == 0 && index >= WARM_UP_PACKETS &&
      decoded >= (gint64) WARM_UP_SECONDS * self->reader->info.rate)
    self->warm_up_packets = index;
  const gboolean is_measured = self->warm_up_packets > 0 && index > self->warm_up_packets;
  if (is_measured && !is_in_proportion (self, decoded - self->last_decoded, self->last_length))
    return disagree (self, "the decoder and the count differ");
  self->last_decoded = decoded;
  self->last_length = self->place.length;
  if (!is_measured || index < self->warm_up_packets + MEASURED_PACKETS)
    return SPEC_JUMP_UNDECIDED;

  if (self->origin.walk) {
    GST_INFO ("%s: the jump has landed", self->reader->name);
  } else {
    copy_place (&self->origin, &self->place);
    self->origin_sample = decoded;
  }
  return SPEC_JUMP_AGREES;
}

static gint64
to_units (const SpecJump *self, gint64 samples)
{
  return MIN (gst_util_uint64_scale (MAX (samples, 0), self->units, self->samples), G_MAXINT64 / 2);
}

/* Walks up to `end`, and bookmarks the last entry whose check would end by then. Returns the length
 * of all that comes before that check's end, or -1. */
static gint64
find_entry (SpecJump *self, gint64 end, Place *entry)
{
  const gint64 warm_up = to_units (self, (gint64) WARM_UP_SECONDS * self->reader->info.rate);
  const Place *place = &self->place;
  Place candidate = {0};
  gboolean has_candidate = FALSE;
  guint packets = 0;         /* since the candidate */
  guint warm_up_packets = 0; /* the candidate's, once it has had them */
  gint64 landing = -1;
  for (guint i = 0; step (self) && place->before <= end; i++, packets++) {
    if (i % PACKETS_BETWEEN_INTERRUPTS == 0 && spec_reader_is_interrupted (self->reader, NULL)) {
      landing = -1;
      break;
    }
    if (!has_candidate) {
      if ((has_candidate = place->walk->packet.is_entry))
        copy_place (&candidate, place);
      packets = warm_up_packets = 0;
    } else if (warm_up_packets == 0) {
      if (packets >= WARM_UP_PACKETS && place->before - candidate.before >= warm_up)
        warm_up_packets = packets;
    } else if (packets == warm_up_packets + MEASURED_PACKETS) {
      copy_place (entry, &candidate);
      self->warm_up_packets = warm_up_packets;
      landing = place->before;
      has_candidate = FALSE;
    }
  }
  g_free (candidate.walk);
  return landing;
}

gint64
spec_jump_plan (SpecJump *self, gint64 earliest, gint64 latest, SpecEntry *entry)
{
  const gint64 base = self->origin.before;
  Place found = {0};
  return_to (self, &self->origin);
  const gint64 landing =
      find_entry (self, base + to_units (self, latest - self->origin_sample), &found);
  g_autofree SpecWalk *bookmark = found.walk;
  const gint64 sample = landing < 0 ? -1
                                    : self->origin_sample +
          (gint64) gst_util_uint64_scale (landing - base, self->samples, self->units);
  GST_INFO ("%s: for sample %" G_GINT64_FORMAT ", a jump can reach %" G_GINT64_FORMAT,
      self->reader->name, latest, sample);
  if (!bookmark || sample <= earliest)
    return -1;

  return_to (self, &found);
  self->packets = 0;
  bookmark->klass->enter (bookmark, entry);
  entry->is_midway = TRUE;
  entry->announced_packets = self->warm_up_packets + MEASURED_PACKETS + 1;
  return sample;
}
