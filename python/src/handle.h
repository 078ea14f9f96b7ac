// A Python array as the core sees it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "core/array.h"

namespace matstack::python {

namespace nb = nanobind;
using detail::Array;

/// `owner` keeps the memory alive and, for an output, is what the user gets back.
struct Handle {
  nb::object owner;
  Array array;
};

enum class Access { read, write };

/// The most that Dims holds.
constexpr int kMaxAxes = 32;

/// Array libraries give addresses and streams as integers.
inline void* to_pointer(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

Dims to_dims(const nb::tuple& values);
nb::tuple to_tuple(const Dims& dims);

/// A real array whose last axis holds each element's two parts, as a complex one.
Handle as_interleaved(const Handle& reals);
/// Two real arrays of one type as a complex one. Nothing if their strides differ.
std::optional<Handle> as_planar(const Handle& real, const Handle& imag);

}  // namespace matstack::python
