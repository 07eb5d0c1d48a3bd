#pragma once

#include "engine/tables/table.h"

typedef SpecTable *(*TableParser) (GBytes *contents, const char *path, GError **error);

/* Damages `contents` at random, many times over. Each result must be a table of finite values, or
 * an error in valid UTF-8. The thorough run tries a hundred times as often. */
void fuzz_parser (TableParser parse, GBytes *contents, guint rounds);

/* The error must hold `words`. */
void expect_refusal (TableParser parse, GBytes *contents, const char *words);

void add_calibration_tests (void);
void add_npy_tests (void);
