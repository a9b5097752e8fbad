#pragma once

#include <expr/core/error.hpp>
#include <expr/core/function_ref.hpp>
#include <expr/engine/scratch.hpp>

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

#include <cfenv>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif
#endif

namespace weft::inline WEFT_TARGET::detail {

#ifdef _OPENMP
/// In the child of a process that had threads, GCC's runtime would wait for ever for the team of
/// the parent. That team may be the program's own, so forks are watched from start-up on.
struct Forks {
  static inline bool parent_had_threads = true;
  static inline bool lost_threads = false;

  static void before() {
#if __has_include(<sys/single_threaded.h>)
    __atomic_store_n(&parent_had_threads, __libc_single_threaded == 0, __ATOMIC_RELAXED);
#endif
  }
  static void in_child() { lost_threads |= parent_had_threads; }

  static inline const int watched = pthread_atfork(before, nullptr, in_child);
};

/// Gives a worker the rounding and denormal modes of the thread that it works for, for a while.
class BorrowedModes {
 public:
  explicit BorrowedModes(const std::fenv_t& callers) {
    std::fegetenv(&own_);
    std::fesetenv(&callers);
  }
  BorrowedModes(const BorrowedModes&) = delete;
  BorrowedModes& operator=(const BorrowedModes&) = delete;
  ~BorrowedModes() { std::fesetenv(&own_); }

 private:
  std::fenv_t own_;
};
#endif

/// How many threads a job of this size should use: one inside another parallel region.
inline int threads_for([[maybe_unused]] double work) {
#ifdef _OPENMP
  if (work >= tuning::parallel_work && !Forks::lost_threads && omp_get_level() == 0) {
    return static_cast<int>(
        std::min<double>(omp_get_max_threads(), 2 * work / tuning::parallel_work));
  }
#endif
  return 1;
}

/// The threads for `count` tasks that could each use a team of their own: one, if the tasks are too
/// few to keep a team evenly busy and long enough to occupy it alone.
inline int threads_across(Index count, double work) {
  const int threads = threads_for(work);
  const bool uneven = count % threads != 0 && count < tuning::tasks_per_thread * threads;
  return uneven && threads_for(work / static_cast<double>(count)) == threads ? 1 : threads;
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
WEFT_ENGINE void parallel_for(Index count, [[maybe_unused]] double work, Scratch& scratch,
                              Task task) {
#ifdef _OPENMP
  if (const int threads = static_cast<int>(std::min<Index>(threads_for(work), count));
      threads > 1) {
    std::exception_ptr failure;
    std::string mistake;  // one that a worker has counted, and the caller must
    Index failed_at = count;
    std::fenv_t modes;
    std::fegetenv(&modes);
#pragma omp parallel num_threads(threads)
    {
      const Index team = omp_get_num_threads();
      const Index member = omp_get_thread_num();
      const Index begin = count * member / team;
      const Index mistakes_before = mistakes.count;
      try {
        const BorrowedModes borrowed(modes);
        Scratch own;
        own.memos = scratch.memos;
        run_tasks(begin, count * (member + 1) / team, own, task);
      } catch (...) {
#pragma omp critical(weft_failure)
        if (begin < failed_at) {
          failed_at = begin;
          failure = std::current_exception();
          mistake = member > 0 && mistakes.count != mistakes_before ? mistakes.latest : "";
        }
      }
    }
    if (!mistake.empty()) note_mistake(mistake);
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  run_tasks(0, count, scratch, task);
}

/// `parallel_for` for tasks that call it themselves. The team goes where it is of more use.
inline void share_out(Index count, double work, Scratch& scratch, Task task) {
  parallel_for(count, threads_across(count, work) > 1 ? work : 0, scratch, task);
}

}  // namespace weft::inline WEFT_TARGET::detail
