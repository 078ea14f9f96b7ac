// From the plain arguments of a C function to a call of the operation of that name.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "matstack/c.h"

namespace matstack::detail::c {

/// What every operation takes.
struct Request {
  const char* function;
  const matstack_context* context;
  int dtype;
  std::int64_t count;
  int flags;
};

struct Input {
  const void* data;
  const std::int64_t* strides;
  /// The shape of one member.
  std::initializer_list<std::int64_t> core;
  /// The flag that conjugates it, if there is one.
  int conjugating_flag = 0;
};

struct Output {
  void* data;
  const std::int64_t* strides = nullptr;
  bool may_be_null = false;
};

/// The options that are not flags.
struct Numbers {
  std::int64_t exponent = 0;
  std::int64_t below = 0;
  std::int64_t above = 0;
  double rtol = MATSTACK_DEFAULT_RTOL;
  double p = 0;
  int ord = 0;
};

/// A null input is left out, if the operation can do without it.
int run(const Request& request, std::initializer_list<Input> inputs,
        std::initializer_list<Output> outputs, std::int32_t* status = nullptr,
        const Numbers& numbers = {}) noexcept;

}  // namespace matstack::detail::c
