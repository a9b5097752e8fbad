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
  WEFT_INLINE ~ThreadRoom() { give_back(); }

  WEFT_INLINE void take() { held = make(); }
  WEFT_INLINE void give_back() {
    if (held != nullptr) drop(held);
    held = nullptr;
  }

  T* held = nullptr;

 private:
  /// The room is taken already if a callable has started this statement from within another.
  [[gnu::noinline, gnu::returns_nonnull]] static T* make() {
    return std::exchange(room().is_taken, true) ? new T : new (room().bytes) T;
  }

  [[gnu::noinline]] static void drop(T* own) noexcept {
    if (static_cast<void*>(own) != room().bytes) return delete own;
    own->~T();
    room().is_taken = false;
  }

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
