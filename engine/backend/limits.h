/* The limits of a job. Kernels include this too, so it uses no GLib. */
#pragma once

/* A job's segments travel as the arguments of one kernel launch, which may take 4 KiB. */
#define SPEC_MAX_SEGMENTS 32
