/* The packets of an MPEG transport stream, as in ISO/IEC 13818-1. */
#pragma once

#include "io/reader/bytes.h"

#define SPEC_TS_PACKET_BYTES 188
#define SPEC_TS_PIDS 0x2000
#define SPEC_PES_HEADER_BYTES 9

typedef struct {
  guint pid;
  guint counter;
  gboolean starts_unit;   /* a table or a PES packet */
  gboolean is_unreadable; /* marked as bad, or scrambled */
  const guint8 *payload;
  guint size; /* of the payload, which ends the packet */
} SpecTsPacket;

/* The bytes from one packet to the next, or 0 for another format. In M2TS, each packet has a prefix
 * of four bytes. */
static inline guint
spec_ts_get_stride (SpecBytes *bytes)
{
  enum {
    PACKETS_TO_TRUST = 3
  };
  for (guint prefix = 0; prefix <= 4; prefix += 4) {
    const guint stride = prefix + SPEC_TS_PACKET_BYTES;
    guint found = 0;
    while (found < PACKETS_TO_TRUST && spec_bytes_match (bytes, found * stride + prefix, "G"))
      found++;
    if (found == PACKETS_TO_TRUST)
      return stride;
  }
  return 0;
}

/* `data` holds `stride` bytes. Returns FALSE if they are no packet. */
static inline gboolean
spec_ts_parse_packet (const guint8 *data, guint stride, SpecTsPacket *packet)
{
  data += stride - SPEC_TS_PACKET_BYTES;
  const gboolean has_payload = data[3] & 0x10;
  const guint start = data[3] & 0x20 ? 5 + data[4] : 4;
  const guint size = has_payload && start < SPEC_TS_PACKET_BYTES ? SPEC_TS_PACKET_BYTES - start : 0;
  *packet = (SpecTsPacket){.pid = spec_load_uint (data + 1, 2, TRUE) % SPEC_TS_PIDS,
      .counter = data[3] & 0xF,
      .starts_unit = data[1] & 0x40,
      .is_unreadable = data[1] & 0x80 || data[3] & 0xC0,
      .payload = data + SPEC_TS_PACKET_BYTES - size,
      .size = size};
  return data[0] == 'G';
}

static inline gboolean
spec_ts_starts_pes (const SpecTsPacket *packet)
{
  return packet->starts_unit && packet->size >= SPEC_PES_HEADER_BYTES &&
      memcmp (packet->payload, "\0\0\1", 3) == 0;
}
