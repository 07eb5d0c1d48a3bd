/* The subjects of bench-measure, which times this project's own code. */
#pragma once

#include "bench/subject.h"

extern const SubjectClass analyzer_subject;
extern const SubjectClass backend_subject;
extern const SubjectClass copy_subject;
extern const SubjectClass element_subject;
extern const SubjectClass live_subject;

/* The request's member `name`: "plain", "pinned" or "device". */
SpecMemoryKind measure_get_memory_kind (const Subject *subject, const char *name);

void *measure_alloc (SpecMemoryKind kind, gsize bytes, GError **error);
void measure_free (SpecMemoryKind kind, void *memory);

/* The subject's samples, in the memory that its request names. They last until the next call. */
const guint8 *measure_get_input (const Subject *subject, GError **error);
