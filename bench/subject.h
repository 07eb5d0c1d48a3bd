/* A subject is something that bench/run times. The programs here serve subjects to it, with one
 * line of JSON for each request and each reply; subjects.py describes them. */
#pragma once

#include "io/json.h"

#include "engine/backend/job.h"

typedef struct Subject Subject;

typedef struct {
  const char *name;
  gsize size; /* of its own state, which starts with a Subject and starts zeroed */

  /* Sets up and runs once, handing the output to subject_probe (). */
  gboolean (*open) (Subject *subject, GError **error);

  /* One measurement, which appends to `seconds`. */
  gboolean (*run) (Subject *subject, guint count, GError **error);

  /* Follows a failed open () too. */
  void (*close) (Subject *subject);
} SubjectClass;

struct Subject {
  const SubjectClass *klass;
  json_object *request;
  SpecPlan *plan; /* where the request has settings */
  gint64 samples; /* a channel */
  gint64 frames;

  char variant[64];
  GByteArray *probes;
  GArray *seconds;
  gint64 device_bytes; /* in use on the whole card, where the subject knows */
};

/* Serves standard input until it ends. `classes` ends with NULL. */
int subject_serve (const SubjectClass *const *classes);

gint64 subject_get_int (const Subject *subject, const char *name);
const char *subject_get_string (const Subject *subject, const char *name);
gsize subject_row_bytes (const Subject *subject);
gsize subject_sample_bytes (const Subject *subject);

/* Offers `count` output rows from row `first`, of which the requested ones are kept. */
void subject_probe (Subject *subject, const void *rows, gint64 first, gint64 count);

/* Fills `bytes` with the requested noise file, over and over. */
gboolean subject_fill_noise (const Subject *subject, guint8 *to, gsize bytes, GError **error);

gdouble subject_read_clock (const Subject *subject);
void subject_add_seconds (Subject *subject, gdouble seconds);
