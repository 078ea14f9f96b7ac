// A borrowed callable. Unlike std::function it never allocates.
#pragma once

#include <utility>

namespace matstack::detail {

template <class Signature>
class FunctionRef;

template <class Return, class... Args>
class FunctionRef<Return(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* target, Args... args) -> Return {
          return (*static_cast<const Callable*>(target))(std::forward<Args>(args)...);
        }) {}

  Return operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Return (*invoke_)(const void*, Args...);
};

}  // namespace matstack::detail
