#pragma once

#include <expr/core/function_ref.hpp>
#include <expr/engine/scratch.hpp>

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace weft::detail {

/// Work is counted in simple operations on one element, such as loading it or adding it. Below this
/// much, waking a team and moving the data to its caches costs more than the team saves.
inline constexpr double parallel_work = 1 << 20;

#ifdef _OPENMP
/// False inside any parallel region, and in a forked child, where GCC's runtime would wait for ever
/// for the threads of its parent.
[[gnu::noinline]] inline bool may_start_team() {
  static bool forked = false;
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return !forked && omp_get_level() == 0;
}
#endif

/// How many threads a job of this size should use: one inside another parallel region.
inline int threads_for([[maybe_unused]] double work) {
#ifdef _OPENMP
  if (work >= parallel_work && may_start_team()) {
    return static_cast<int>(std::min<double>(omp_get_max_threads(), 2 * work / parallel_work));
  }
#endif
  return 1;
}

using Task = FunctionRef<void(Index, Scratch&)>;

inline void run_tasks(Index begin, Index end, Scratch& scratch, Task task) {
  for (Index i = begin; i < end; ++i) {
    const Scratch::Scope scope(scratch);
    task(i, scratch);
  }
}

/// Calls `task(i, scratch)` for each `i` below `count`, on several threads if `work` is worth it.
/// If tasks throw, the caller gets the exception of the first, as it would on one thread.
[[gnu::noinline]] inline void parallel_for(Index count, [[maybe_unused]] double work,
                                           Scratch& scratch, Task task) {
#ifdef _OPENMP
  if (const int threads = static_cast<int>(std::min<Index>(threads_for(work), count));
      threads > 1) {
    std::exception_ptr failure;
    Index failed_at = count;
#pragma omp parallel num_threads(threads)
    {
      const Index team = omp_get_num_threads();
      const Index member = omp_get_thread_num();
      const Index begin = count * member / team;
      try {
        Scratch own;
        own.memos = scratch.memos;
        run_tasks(begin, count * (member + 1) / team, own, task);
      } catch (...) {
#pragma omp critical(weft_failure)
        if (begin < failed_at) {
          failed_at = begin;
          failure = std::current_exception();
        }
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  run_tasks(0, count, scratch, task);
}

}  // namespace weft::detail
