/* The names by which the package passes the type of samples. */
#pragma once

/* In the order of GpuSpectrogramSampleType, which is that of SpecFormat too. */
static const char *const spec_py_sample_types[] = {
    "uint8", "int8", "int16", "int24", "int24in32", "int32", "float32", "float64"};
