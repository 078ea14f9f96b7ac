// What every public function checks of its arguments, and the words of its complaints.
#pragma once

#include <string>

#include "core/array.h"
#include "core/execution.h"
#include "core/function_ref.h"

namespace matstack::detail {

class Checks {
 public:
  Checks(const char* function, const Context& context, Caller* caller = nullptr)
      : function_(function), execution_{Device::cpu(), context, caller} {}

  [[nodiscard]] const char* function() const { return function_; }
  [[nodiscard]] const Execution& execution() const { return execution_; }

  /// Sets the device of the call.
  void run_on(Device device);
  /// The first array sets the device, which the others must share.
  void require_addressable(const char* name, const Array& array);
  void require_writable(const char* name, const Array& array);
  /// Runs `action`, and adds the function's name to any complaint of too little memory.
  template <class Action>
  auto naming_function(const Action& action) const {
    try {
      return action();
    } catch (...) {
      rethrow_naming_function();
    }
  }

  /// Throws ArgumentError.
  [[noreturn]] void reject(const std::string& complaint) const;
  [[noreturn]] void reject_shape(const char* name, const Array& array,
                                 const std::string& wanted) const;
  [[noreturn]] void reject_dtype(const char* name, const Array& array,
                                 const std::string& wanted) const;

 private:
  [[noreturn]] void rethrow_naming_function() const;

  const char* function_;
  Execution execution_;
  bool has_device_ = false;
};

}  // namespace matstack::detail
