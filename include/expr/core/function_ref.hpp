#pragma once

#include <expr/core/target.hpp>

#include <concepts>
#include <type_traits>

namespace weft::inline WEFT_TARGET::detail {

template <class Signature>
class FunctionRef;

/// Borrows a callable for the length of a call, so that the callee need not be a template.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  requires(!std::same_as<F, FunctionRef> && std::is_invocable_v<const F&, Args...>)
      FunctionRef(const F& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(static_cast<Args&&>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, static_cast<Args&&>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace weft::inline WEFT_TARGET::detail
