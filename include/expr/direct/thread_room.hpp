#pragma once

#include <expr/core/index.hpp>

#include <new>
#include <utility>

namespace weft::inline WEFT_TARGET::detail {

/// A large `T` for a statement that is compiled into its caller. Each thread has room for one. On
/// the stack it would stay in the frame of the user's function, which may call itself thousands of
/// times.
template <class T>
class ThreadRoom {
 public:
  WEFT_INLINE ThreadRoom() = default;
  ThreadRoom(const ThreadRoom&) = delete;
  ThreadRoom& operator=(const ThreadRoom&) = delete;
  WEFT_INLINE ~ThreadRoom() {
    if (held == nullptr) return;
    if (usually(static_cast<void*>(held) == room().bytes)) {
      held->~T();
      room().is_taken = false;
    } else {
      drop_own(held);
    }
  }

  WEFT_INLINE void take() {
    held = usually(!room().is_taken) ? new (room().bytes) T : make_own();
 room().is_taken = true;
  }

  T* held = nullptr;

 private:
  // For a statement that a callable has started from within another, which has the room.
  [[gnu::noinline, gnu::cold]] static T* make_own() { return new T; }
  [[gnu::noinline, gnu::cold]] static void drop_own(T* own) noexcept { delete own; }

  struct Room {
    alignas(T) std::byte bytes[sizeof(T)];
    bool is_taken;
  };

  WEFT_INLINE static Room& room() {
    static thread_local constinit Room own{};
    return own;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
