/* Collects short files in pinned memory, so that the GPU takes many of them in one launch. Each
 * worker has a group. */
#pragma once

#include "cli/batch/streamer.h"

typedef struct SpecGroup SpecGroup;

/* Takes a task that is done. */
typedef void (*SpecTaskDoneFunc) (gpointer data, SpecTask *task);

/* A file that is too long for the group goes to `streamer`, which must outlive it. */
SpecGroup *spec_group_new (
    const SpecOptions *options, SpecStreamer *streamer, SpecTaskDoneFunc done, gpointer data);

/* Finishes the files that it still holds. */
void spec_group_free (SpecGroup *self);

/* Takes the task, and reads its file. It is done now, or during a later call. */
void spec_group_add (SpecGroup *self, SpecTask *task);
