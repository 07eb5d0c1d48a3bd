/* Streaming threads that also work in a process made by fork (). */
#pragma once

#include <gst/gst.h>

/* If `message` announces a new task, this makes the task start a thread of its own. Call it from a
 * synchronous bus handler.
 *
 * By default a task takes an idle thread from a pool of GLib's. A forked child, such as a worker of
 * PyTorch's DataLoader, inherits that pool but not its threads, so the task would never run. */
void spec_give_task_own_thread (GstMessage *message);
