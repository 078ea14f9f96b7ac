#include "c/errors.h"

#include <cstdio>
#include <new>
#include <string_view>

#include "matstack/c.h"
#include "matstack/error.h"

namespace matstack::detail::c {
namespace {

/// Of a fixed size, so that running out of memory can be reported too.
thread_local char last_error[1024];

int fail(int code, const char* function, const char* message) {
  if (std::string_view(message).starts_with(function)) {
    std::snprintf(last_error, sizeof last_error, "%s", message);
  } else {
    std::snprintf(last_error, sizeof last_error, "%s: %s", function, message);
  }
  return code;
}

}  // namespace

int guarded(const char* function, FunctionRef<void()> work) noexcept {
  try {
    work();
    return MATSTACK_SUCCESS;
  } catch (const ArgumentError& error) {
    return fail(MATSTACK_ARGUMENT_ERROR, function, error.what());
  } catch (const OutOfMemoryError& error) {
    return fail(MATSTACK_OUT_OF_MEMORY_ERROR, function, error.what());
  } catch (const std::bad_alloc&) {
    return fail(MATSTACK_OUT_OF_MEMORY_ERROR, function, "out of memory");
  } catch (const LinAlgError& error) {
    return fail(MATSTACK_LINALG_ERROR, function, error.what());
  } catch (const std::exception& error) {
    return fail(MATSTACK_OTHER_ERROR, function, error.what());
  } catch (...) {
    return fail(MATSTACK_OTHER_ERROR, function, "an exception of an unknown type was thrown");
  }
}

}  // namespace matstack::detail::c

const char* matstack_last_error() { return matstack::detail::c::last_error; }
