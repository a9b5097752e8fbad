#pragma once

#include <expr/core/index.hpp>

#include <utility>

// With GCC a relaxed atomic count takes three instructions, and ends what the compiler knew of
// memory. The sanitizers must see each access, and nvcc has no `asm goto`.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__) && \
    !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define WEFT_COUNTS_IN_ASSEMBLY
#endif

namespace weft::any_target {

/// The head of something that tensors and expressions share. It usually sits in the same allocation
/// as the elements.
///
/// A small statement makes and drops several owners, and an atomic instruction for each would take
/// longer than its arithmetic. So the thread that made the storage, its home, keeps a count that
/// only it writes, and the other threads keep two atomic ones. The owners number
/// `local + taken - dropped`. While there is a home, `local > 0` and `taken >= dropped`, so that
/// neither side needs to look at the other's counts. The thread that would break this ends the
/// home, and from then on every thread counts atomically.
struct Storage {
  void (*release)(Storage*);
  const void* home = this_thread();
  long long local = 1, taken = 0, dropped = 0;
  /// Its neighbours in the ring of `Orphans`, if it is one.
  Storage *next = nullptr, *previous = nullptr;

  WEFT_SHARED_INLINE static const void* this_thread() {
#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
    return __builtin_thread_pointer();
#else
    static thread_local constinit char mark = 0;
    return &mark;
#endif
  }

  WEFT_SHARED_INLINE bool is_home() const {
    return __atomic_load_n(&home, __ATOMIC_RELAXED) == this_thread();
  }

#ifdef WEFT_COUNTS_IN_ASSEMBLY
  // The compiler is not told that these change the counts, so every other access must be atomic.
  // The home's last owner takes `local` to 0 before it knows, so that counts as 1.
  WEFT_SHARED_INLINE void take() {
    asm goto("cmp {%1, %0|%0, %1}; jne %l3; inc{q} %2" ::"m"(home), "r"(this_thread()), "m"(local)
             : "cc"
             : away);
    return;
  away:
    __attribute__((cold));
    asm volatile("lock inc{q} %0" ::"m"(taken) : "cc");
  }

  WEFT_SHARED_INLINE bool drop_at_home() {
    __atomic_signal_fence(__ATOMIC_RELEASE);
    asm goto("cmp {%1, %0|%0, %1}; jne %l3; dec{q} %2; jz %l3" ::"m"(home), "r"(this_thread()),
             "m"(local)
             : "cc"
             : away);
    return true;
  away:
    return false;
  }
#else
  /// Counts one more owner.
  WEFT_SHARED_INLINE void take() {
    if (__builtin_expect(is_home(), true))
      return __atomic_store_n(&local, local + 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&taken, 1, __ATOMIC_RELAXED);
  }

  /// Counts one fewer, if this thread may do so without atomics.
  WEFT_SHARED_INLINE bool drop_at_home() {
    return is_home() && local > 1 && (__atomic_store_n(&local, local - 1, __ATOMIC_RELEASE), true);
  }
#endif

  /// Never too few: an owner is taken before it is dropped, and these are read in the other order.
  WEFT_PER_TARGET long long owners() const {
    const long long gone = __atomic_load_n(&dropped, __ATOMIC_ACQUIRE);
    const long long at_home = __atomic_load_n(&local, __ATOMIC_ACQUIRE);
    return detail::greater(at_home, 1) + __atomic_load_n(&taken, __ATOMIC_ACQUIRE) - gone;
  }
};

/// Storages whose home another thread has ended. The home may have been dropping an owner at that
/// very moment, unseen, and then nobody finds out that the last is gone. So each allocation checks
/// one of them.
class Orphans {
 public:
  WEFT_PER_TARGET static void add(Storage* storage) {
    const Lock lock;
    if (storage->next != nullptr) return;
    Storage* const after = ring != nullptr ? ring : storage;
    storage->previous = ring != nullptr ? ring->previous : storage;
    link(storage->previous, storage);
    link(storage, after);
    __atomic_store_n(&ring, after, __ATOMIC_RELAXED);
  }

  WEFT_PER_TARGET static void remove(Storage* storage) {
    if (__atomic_load_n(&storage->next, __ATOMIC_RELAXED) == nullptr) return;
    const Lock lock;
    unlink(storage);
  }

  WEFT_PER_TARGET static void release_one_if_unowned() {
    if (__atomic_load_n(&ring, __ATOMIC_RELAXED) == nullptr) return;
    Storage* unowned = nullptr;
    if (const Lock lock; ring != nullptr) {
      if (ring->owners() > 0) return __atomic_store_n(&ring, ring->next, __ATOMIC_RELAXED);
      unlink(unowned = ring);
    }
    if (unowned != nullptr) unowned->release(unowned);
  }

 private:
  struct Lock {
    WEFT_SHARED_INLINE Lock() {
      while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) continue;
    }
    WEFT_SHARED_INLINE ~Lock() { __atomic_clear(&locked, __ATOMIC_RELEASE); }
  };

  WEFT_PER_TARGET static void link(Storage* before, Storage* after) {
    __atomic_store_n(&before->next, after, __ATOMIC_RELAXED);
    after->previous = before;
  }

  WEFT_PER_TARGET static void unlink(Storage* storage) {
    __atomic_store_n(&ring, storage->next != storage ? storage->next : nullptr, __ATOMIC_RELAXED);
    link(storage->previous, storage->next);
  }

  static inline Storage* ring = nullptr;
  static inline bool locked = false;
};

/// A counted reference to a `Storage`, or to nothing for borrowed memory. Every leaf of every
/// expression holds one, so it is half the size of a `shared_ptr` and inlines to far less code.
class Owner {
 public:
  WEFT_SHARED_INLINE Owner() = default;
  WEFT_PER_TARGET explicit Owner(Storage* adopted) : storage_(adopted) {
    Orphans::release_one_if_unowned();
  }

  WEFT_SHARED_INLINE Owner(const Owner& other) noexcept : storage_(other.storage_) {
    if (__builtin_expect(storage_ != nullptr, true)) storage_->take();
  }

  WEFT_SHARED_INLINE Owner(Owner&& other) noexcept : storage_(other.storage_) {
    other.storage_ = nullptr;
  }

  WEFT_SHARED_INLINE Owner& operator=(Owner other) noexcept {
    Storage* const own = storage_;
    storage_ = other.storage_;
    other.storage_ = own;
    return *this;
  }

  WEFT_SHARED_INLINE ~Owner() {
    if (__builtin_expect(storage_ != nullptr, true) && !storage_->drop_at_home())
      drop_atomically(storage_);
  }

  /// An owner of no memory that, unlike an empty one, can be counted.
  WEFT_SHARED_INLINE static Owner nobody() {
    static constinit Storage uncounted{nullptr, nullptr};
    Owner owner;
    owner.storage_ = &uncounted;
    return owner;
  }

  WEFT_SHARED_INLINE bool is_empty() const { return storage_ == nullptr; }
  WEFT_PER_TARGET bool is_shared() const { return storage_ != nullptr && storage_->owners() > 1; }
  /// Whether the storage goes when this does.
  WEFT_PER_TARGET bool is_last() const { return storage_ != nullptr && storage_->owners() == 1; }

  /// Keeps `object` (a mapping, another library's tensor) alive while any owner is left.
  template <class T>
  WEFT_PER_TARGET static Owner of(T object) {
    return Owner(new Holder<T>{{Holder<T>::destroy}, std::move(object)});
  }

  /// The object given to `of`, if it is a `T`.
  template <class T>
  WEFT_PER_TARGET T* held() const {
    const bool holds = storage_ != nullptr && storage_->release == Holder<T>::destroy;
    return holds ? &static_cast<Holder<T>*>(storage_)->object : nullptr;
  }

 private:
  template <class T>
  struct Holder : Storage {
    T object;
    WEFT_PER_TARGET static void destroy(Storage* storage) { delete static_cast<Holder*>(storage); }
  };

  /// It looks before it counts, since after that another thread may release the storage.
  [[gnu::noinline, gnu::cold]] WEFT_PER_TARGET static void drop_atomically(
      Storage* storage) noexcept {
    if (storage->release == nullptr) return;
    long long dropped = __atomic_load_n(&storage->dropped, __ATOMIC_ACQUIRE);
    do {
      if (storage->owners() == 1) {
        Orphans::remove(storage);
        return storage->release(storage);
      }
      const bool has_home = __atomic_load_n(&storage->home, __ATOMIC_RELAXED) != nullptr;
      const bool at_home = storage->is_home();
      if (has_home && (at_home || dropped >= __atomic_load_n(&storage->taken, __ATOMIC_RELAXED))) {
        if (!at_home) Orphans::add(storage);
        __atomic_store_n(&storage->home, nullptr, __ATOMIC_SEQ_CST);
      }
    } while (!__atomic_compare_exchange_n(&storage->dropped, &dropped, dropped + 1, false,
                                          __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
  }

  /// Without a mutable member, GCC keeps a `const` view or expression in memory.
  mutable Storage* storage_ = nullptr;
};

}  // namespace weft::any_target
