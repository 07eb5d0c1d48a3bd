/* One pool of threads for the whole process, which computing and copying share. Its threads start
 * when first needed and sleep when idle. */
#pragma once

#include <glib.h>

/* The cores that this process may use, by its affinity and its cgroup's quota. */
guint spec_usable_cores (void);

/* `worker` is below the call's `threads`, and no two tasks of a call hold it at the same time. */
typedef void (*SpecTaskFunc) (gpointer data, guint task, guint worker);

/* Runs tasks 0 to `tasks` - 1 on up to `threads` threads and returns when all are done. The
 * caller is one of them, so a busy pool slows a call but never stalls it. */
void spec_workers_run (SpecTaskFunc func, gpointer data, guint tasks, guint threads);

/* memcpy on this thread, past the cache. That is quicker if another core or a GPU reads it next. */
void spec_copy_uncached (guint8 *to, const guint8 *from, gsize size);

/* memcpy, shared among up to `threads` threads (0 chooses) where the size makes that pay. */
void spec_workers_copy (void *to, const void *from, gsize size, guint threads);

#define SPEC_HUGE_PAGE_BYTES ((gsize) 2 << 20)

/* Has the system give pages to memory that is about to be written, and changes none of it. Here
 * each thread takes other huge pages. Threads that write side by side all fault on the same one. */
void spec_workers_map (void *memory, gsize size, guint threads);
