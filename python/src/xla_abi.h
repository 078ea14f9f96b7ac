// The part that we use of the binary layout of XLA's foreign function interface, versions 0.1
// to 0.3. Later minor versions only append fields. Declaring it here keeps JAX out of the build.
// tests/python/test_foreign_layouts.py holds it to the header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace matstack::python::xla {

constexpr int kMajorVersion = 0, kMinorVersion = 3;

enum class Type : int { int32 = 4, float32 = 11, float64 = 12, complex64 = 15, complex128 = 18 };
enum class ErrorCode : int { invalid_argument = 3, resource_exhausted = 8, internal = 13 };

struct Error;
struct Execution;

struct Extension {
  static constexpr int kMetadata = 1;
  std::size_t size;
  int kind;
  Extension* next;
};

/// Begins most structs. `size` ends with the last field, before any padding.
struct Header {
  std::size_t size;
  Extension* extension = nullptr;
};

struct Version {
  Header header;
  int major_version, minor_version;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
  /// Absent from older versions, as `size` tells.
  std::int64_t state_type;
};

struct MetadataQuery {
  Extension extension;
  Metadata* answer;
};

/// Dense and row-major.
struct Buffer {
  Header header;
  Type type;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Scalar {
  Type type;
  const void* value;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct NewError {
  Header header{offsetof(NewError, code) + sizeof(ErrorCode)};
  const char* message;
  ErrorCode code;
};

struct OldError {
  Header header{sizeof(OldError)};
  Error* error;
};

struct StreamQuery {
  Header header{sizeof(StreamQuery)};
  Execution* execution;
  void* stream = nullptr;
};

struct DeviceQuery {
  Header header{offsetof(DeviceQuery, index) + sizeof(std::int32_t)};
  Execution* execution;
  std::int32_t index = 0;
};

struct Allocation {
  Header header{sizeof(Allocation)};
  Execution* execution;
  std::size_t bytes, alignment;
  void* data = nullptr;
};

struct Release {
  Header header{sizeof(Release)};
  Execution* execution;
  std::size_t bytes;
  void* data;
};

struct Api {
  using Unused = void (*)();
  Header header;
  Version version;
  const void* internals;
  Error* (*create_error)(NewError*);
  Unused describe_error;
  void (*destroy_error)(OldError*);
  Unused register_handler;
  Error* (*get_stream)(StreamQuery*);
  Unused types_and_state[4];
  Error* (*allocate)(Allocation*);
  Error* (*release)(Release*);
  Unused threads_futures_and_run[6];
  Error* (*get_device)(DeviceQuery*);
};

struct CallFrame {
  Header header;
  const Api* api;
  Execution* execution;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace matstack::python::xla
