#pragma once

#include <expr/core/target.hpp>

#include <coroutine>
#include <exception>
#include <utility>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A step of communication that can pause, so that one text serves the blocking and the
/// non-blocking form and needs no thread. It awaits anything that has `poll()` and `result()`,
/// other routines included, and runs only while it is polled.
class [[nodiscard]] Routine {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language names it
    bool (*ready)(void*) = nullptr;
    void* awaited = nullptr;
    std::exception_ptr error;

    template <class Awaited>
    struct Pause {
      Awaited* awaited;

      bool await_ready() const { return false; }
      void await_suspend(std::coroutine_handle<promise_type> routine) const {
        routine.promise().awaited = awaited;
        routine.promise().ready = [](void* self) { return static_cast<Awaited*>(self)->poll(); };
      }
      decltype(auto) await_resume() const { return awaited->result(); }
    };

    template <class Awaited>
    Pause<std::remove_reference_t<Awaited>> await_transform(Awaited&& what) {
      return {&what};
    }
    Routine get_return_object() {
      return Routine(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() const { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() { error = std::current_exception(); }
  };

  Routine(Routine&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Routine() {
    if (handle_) handle_.destroy();
  }

  /// Runs as far as it can and says whether it has ended. Throws only if the transport has failed.
  bool poll() {
    promise_type& promise = handle_.promise();
    while (!handle_.done()) {
      if (promise.ready != nullptr && !promise.ready(promise.awaited)) return false;
      handle_.resume();
    }
    return true;
  }

  /// Rethrows what ended the routine.
  void result() const {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
  }

 private:
  explicit Routine(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
