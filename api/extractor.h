/* What the command needs of an extractor beyond the public header. */
#pragma once

#include "api/gpuspectrogram-analyzer.h"
#include "api/periods.h"
#include "engine/plan/choices.h"
#include "io/reader/reader.h"
#include "io/result.h"

/* Gives defaults that depend on a recording's format. An error fails that recording. */
typedef gboolean (*SpecDefaultsFunc) (
    SpecChoices *choices, const SpecReaderInfo *recording, GError **error);

/* As gpu_spectrogram_extractor_new (), but the settings are checked only once they are complete,
 * with each recording. `set_defaults` may be NULL. */
GpuSpectrogramExtractor *spec_extractor_new (
    const SpecChoices *choices, SpecDefaultsFunc set_defaults);

/* Makes the extractor one of the workers on an archive of files. The archive's duration and CUDA's
 * state then decide what backend=auto does, and on a GPU many short files share a launch. */
void spec_extractor_join_archive (
    GpuSpectrogramExtractor *self, guint64 duration, SpecCudaState cuda);

/* Is told how a recording has ended. It has either a summary or an error, and borrows them. */
typedef void (*SpecDoneFunc) (
    gpointer data, const GpuSpectrogramSummary *summary, const GError *error);

/* The one way from a recording to its features. The rows also go to `result` if that is not NULL,
 * and the caller finishes it; the request's `output` and `describes` are not used. In an archive,
 * `done` may be called later, during another such call or a flush. */
void spec_extractor_add (GpuSpectrogramExtractor *self, const GpuSpectrogramRequest *request,
    SpecResult *result, SpecDoneFunc done, gpointer done_data);

/* Finishes the recordings that wait for others to share their launch. */
void spec_extractor_flush (GpuSpectrogramExtractor *self);

/* A recording that stays open, so that its periods can be analysed one by one. Meanwhile its
 * extractor takes no other. */
typedef struct SpecRecording SpecRecording;

SpecRecording *spec_recording_open (
    GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, GError **error);
void spec_recording_close (SpecRecording *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecRecording, spec_recording_close)

const SpecReaderInfo *spec_recording_get_info (const SpecRecording *self);

/* Call this once, before any analysis. It needs average-time, and no pipe. */
GPtrArray *spec_recording_list_periods (SpecRecording *self, guint64 split_time, GError **error);

/* May be called on a thread of the extractor's own. */
typedef gboolean (*SpecPutFunc) (
    gpointer data, SpecContents *contents, const SpecRows *rows, GError **error);

/* Gives `put` the rows of one of those periods, or with NULL all the rows. The summary is lent
 * until the next call. */
const GpuSpectrogramSummary *spec_recording_analyse (
    SpecRecording *self, const SpecPeriod *period, SpecPutFunc put, gpointer data, GError **error);

/* The seconds of audio in a file, or a negative number if that cannot be told. */
gdouble spec_extractor_measure (const GpuSpectrogramExtractor *self, const char *path);
