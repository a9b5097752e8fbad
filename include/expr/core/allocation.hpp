#pragma once

#include <expr/core/owner.hpp>
#include <expr/core/tuning.hpp>

#include <cstdlib>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace weft::inline WEFT_TARGET::detail {

inline constexpr Index cache_line = 64;

WEFT_INLINE std::byte* align_up(void* address, Index alignment) {
  return static_cast<std::byte*>(address) +
         (-reinterpret_cast<std::uintptr_t>(address) & static_cast<std::uintptr_t>(alignment - 1));
}

/// Huge pages spare a large buffer most of its page faults and TLB misses.
inline void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] Index bytes) {
#ifdef __linux__
  constexpr Index page = 4096;
  if (bytes >= tuning::huge_paged_bytes) {
    std::byte* first = align_up(data, page);
    madvise(first, (static_cast<std::byte*>(data) + bytes - first) & -page, MADV_HUGEPAGE);
  }
#endif
}

/// glibc gives free memory back to the system once there is twice as much as the largest block that
/// was ever freed. A loop with three temporaries of 400 kB would then fault in every page of them
/// on every turn. Freeing one large block, never touched, raises that limit to about 64 MiB, which
/// is where it settles in any program that has freed a large tensor. `mallopt` overrides this.
inline void keep_freed_pages([[maybe_unused]] Index bytes) {
#ifdef __GLIBC__
  static bool done = false;
  if (bytes < tuning::paged_bytes || __atomic_load_n(&done, __ATOMIC_RELAXED)) return;
  __atomic_store_n(&done, true, __ATOMIC_RELAXED);
  void* volatile block = std::malloc(tuning::largest_kept_block);
  std::free(block);
#endif
}

struct Allocation {
  Owner owner;
  std::byte* data;
};

enum class Contents { unset, zero };

/// Shared memory that starts on a cache line.
WEFT_ENGINE Allocation allocate(Index bytes, Contents contents = Contents::unset) {
  // Small pages at the two ends would be a sixth of the time to first write 64 MiB. Slack that is
  // never touched lets a large buffer be all huge pages.
  constexpr Index huge_page = Index{2} << 20;
  const Index alignment = bytes >= 8 * huge_page ? huge_page : cache_line;
  const Index room = (bytes + alignment - 1) & -alignment;
  const std::size_t total = static_cast<std::size_t>(room) + sizeof(Storage) + alignment;
  keep_freed_pages(bytes);
  Storage* storage = nullptr;
  if (contents == Contents::zero) {
    // calloc hands out untouched pages without writing to them.
    void* block = std::calloc(total, 1);
    if (block == nullptr) throw std::bad_alloc();
    storage = new (block) Storage{[](Storage* head) { std::free(head); }};
  } else {
    storage = new (::operator new(total)) Storage{[](Storage* head) { ::operator delete(head); }};
  }
  std::byte* data = align_up(storage + 1, alignment);
  ask_for_huge_pages(data, room);
  return {Owner(storage), data};
}

}  // namespace weft::inline WEFT_TARGET::detail
