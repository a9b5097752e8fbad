#pragma once

#include <tensor/dist/cal/cal.hpp>

#include <cstdio>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// Runs the non-blocking collectives as far as they can go. True if none is left.
inline bool advance(Cal& cal) {
  auto& pending = cal.state().pending;
  while (!pending.empty() && pending.front()->poll()) pending.pop_front();
  return pending.empty();
}

/// Runs `step`. Once it has thrown, messages may be out of step, so every later one throws too.
template <class Step>
void use_transport(Cal& cal, Step step) {
  PeerState& state = cal.state();
  if (state.transport_failure) std::rethrow_exception(state.transport_failure);
  try {
    const Excuse excuse;
    step();
  } catch (...) {
    state.transport_failure = std::current_exception();
    state.pending.clear();
    throw;
  }
}

/// Waits for `ready()`, which must call `advance`.
template <class Ready>
void wait_until(Cal& cal, Ready ready) {
  use_transport(cal, [&] {
    Index attempt = 0;
    for (Index heard = cal.traffic().messages_received; !ready(); cal.idle(attempt++)) {
      const Index now = cal.traffic().messages_received;
      if (std::exchange(heard, now) != now) attempt = 0;
    }
  });
}

/// Waits for `operation`, and finishes it.
inline void complete(Cal& cal, Operation& operation) {
  const Excuse excuse;
  if (!operation.done()) {
    operation.check_can_end();
    wait_until(cal, [&] { return operation.poll() || (advance(cal), operation.done()); });
  }
  operation.finish();
}

}  // namespace detail::dist

/// Asks a sink or a receive for an `Event` instead of waiting.
inline constexpr struct Nonblocking {
} nonblocking;

/// An operation under way. It moves on while its peer tests or waits.
class [[nodiscard]] Event {
 public:
  /// An event that is done.
  Event() = default;

  Event(Cal& cal, std::shared_ptr<detail::dist::Operation> operation)
      : cal_(&cal), operation_(std::move(operation)) {
    detail::dist::use_transport(cal, [&] { detail::dist::advance(cal); });
  }

  Event(Event&& other) noexcept
      : cal_(other.cal_), operation_(std::move(other.operation_)), was_moved_(true) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it waits for the old operation
  Event& operator=(Event&& other) {
    wait();
    cal_ = other.cal_;
    operation_ = std::move(other.operation_);
    was_moved_ = true;
    return *this;
  }

  /// Waits, and throws as `wait` does. An event that was moved may be in a container, where a throw
  /// would end the program, so it prints its error and leaves it to the next blocking collective.
  ///
  /// It never waits while an exception unwinds the stack, since the other peers may be waiting for
  /// what the exception has skipped. A receive is withdrawn; a collective goes on with no output.
  ~Event() noexcept(false) {
    if (!operation_) return;
    if (std::uncaught_exceptions() > exceptions_) {
      operation_->abandon();
    } else if (was_moved_) {
      wait_without_throwing();
    } else {
      wait();
    }
  }

  /// Returns when the output is written. Throws what the blocking form would have.
  void wait() {
    if (const auto operation = std::exchange(operation_, nullptr))
      detail::dist::complete(*cal_, *operation);
  }

  /// Makes progress without waiting. If the operation is done, does as `wait` and returns true.
  bool test() {
    if (!operation_) return true;
    detail::dist::use_transport(*cal_, [&] { detail::dist::advance(*cal_), operation_->poll(); });
    if (operation_->done()) return wait(), true;
    if (cal_->crowded()) std::this_thread::yield();
    return false;
  }

 private:
  void wait_without_throwing() {
    try {
      wait();
    } catch (...) {
      const auto failure = detail::dist::Failure::current();
      std::fprintf(stderr, "weft: peer %d destroyed an event that failed: %s\n", cal_->rank(),
                   failure.text.c_str());
      if (!cal_->state().unreported) cal_->state().unreported = failure;
    }
  }

  Cal* cal_ = nullptr;
  std::shared_ptr<detail::dist::Operation> operation_;
  int exceptions_ = std::uncaught_exceptions();
  bool was_moved_ = false;
};

}  // namespace weft::inline WEFT_TARGET
