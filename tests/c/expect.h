// Checks for the C tests, which end at the first that fails.
#pragma once

#include <matstack/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(truth) expect(truth, #truth, __FILE__, __LINE__)
#define SUCCEEDS(call) EXPECT((call) == MATSTACK_SUCCESS)
#define FAILS(call, code, words) EXPECT((call) == (code) && strstr(matstack_last_error(), words))

static inline void expect(int truth, const char* text, const char* file, int line) {
  if (truth) return;
  fprintf(stderr, "%s:%d: expected %s\nLast error: %s\n", file, line, text, matstack_last_error());
  exit(1);
}
