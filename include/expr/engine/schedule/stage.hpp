#pragma once

#include <expr/core/owner.hpp>
#include <expr/engine/plan.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Tells copies of one expression from other expressions of its type.
class Identity {
 public:
  WEFT_INLINE Identity() : counter_(&counter()), number_(next_number()) {}

  bool operator==(const Identity&) const = default;
  Index number() const { return number_; }

  /// What tells it from others, as plain numbers that need no drawing.
  struct Key {
    const Index* counter;
    Index number;
  };
  WEFT_INLINE void get(Key& key) const { key.counter = counter_, key.number = number_; }
  WEFT_INLINE bool has(const Key& key) const {
    return key.number == number_ && key.counter == counter_;
  }

 private:
  WEFT_INLINE static Index& counter() {
    static Index made = 0;
    return made;
  }

  /// A thread reserves many numbers at once, since an atomic step would take longer than a short
  /// sum.
  WEFT_INLINE static Index next_number() {
    constexpr Index reserved = 1 << 16;
    // Unlike an `Index`, this type cannot be an extent, which the statement would load again.
    static thread_local constinit long long next = 0;
    Index own = next;
    if (!usually(own % reserved != 0)) {
#ifdef WEFT_COUNTS_IN_ASSEMBLY
      own = reserved;
      asm volatile("lock xadd {%0, %1|%1, %0}" : "+r"(own) : "m"(counter()) : "cc");
#else
      own = __atomic_fetch_add(&counter(), reserved, __ATOMIC_RELAXED);
#endif
    }
    next = own + 1;
    return own;
  }

  /// Each shared library may have a counter of its own.
  Index* counter_;
  Index number_;
};

/// A plan whose elements must be computed once, however often they are asked for: a reduction, a
/// scan, a product or a `cache`. The schedule computes it, either whole before the assignment or a
/// block of rows at a time, and it then lends the result.
class Stage final : public Plan {
 public:
  /// Over any plan. The schedule cuts it into tasks.
  Stage(Plan& computes, const Identity& of) : Stage(computes, of, computes.rank()) {
    self_threaded = false;
  }

  /// Over a plan that divides its own work among threads. A block is a part of its first
  /// `row_axes` axes and all of the others.
  Stage(Plan& computes, const Identity& of, int row_axes)
      : Plan(computes.shape(), computes.element(), 1, Role::stage),
        body(computes),
        identity(of),
        divisible(row_axes) {
    mark_as(Family::stage);
    adopt(computes, rank());
  }

  /// Makes it no stage any more: its elements have been computed by others, and `plan` has them.
  void replace_by(Plan& plan) { become_alias_of(*(stand_in = &plan)); }

  Loan lends(const Box& box) const override {
    return stand_in != nullptr ? stand_in->lends(box) : Loan::whole();
  }

  Strided read(const Box& box, Scratch& scratch) const override {
    if (stand_in != nullptr) return stand_in->read(box, scratch);
    const Memo& memo = first->blockwise ? scratch.memos[first->slot] : first->result;
    return memo.memory.within(memo.box, box);
  }

  void prefer(Dims& grain) const override {
    if (stand_in != nullptr) return stand_in->prefer(grain);
    if (first->blockwise) return first->body.prefer(grain);
    if (first->result.memory.element != nullptr) {
      prefer_contiguous(first->result.memory, shape(), grain);
    }
  }

  const char* name() const override { return "stage"; }

  Plan& body;
  Plan* stand_in = nullptr;
  Identity identity;
  int divisible;
  bool self_threaded = true;
  /// A block that divides all `divisible` axes should have this many rows.
  Index least_rows = 1;

  // The rest belongs to the schedule.

  /// The first plan made from the same expression; only that one is computed.
  Stage* first = this;
  /// All the stages of an assignment form a list in which users come before what they use.
  Stage* next = nullptr;
  Stage* previous = nullptr;
  /// They also form a tree that branches on the bits of their identities.
  Stage* branches[2] = {};
  /// The stages that are computed with this one's blocks, each before its users.
  Stage* blocks = nullptr;
  Stage* next_in_blocks = nullptr;
  /// That list of the plan which asks for this one, and on how many leading axes they agree.
  Stage** user = nullptr;
  int shared = max_rank;
  bool blockwise = false;
  int slot = 0;
  Memo result;
};

WEFT_ENGINE Plan& stage_plan(Plan& computes, const Identity& of, Scratch& scratch) {
  return scratch.make<Stage>(computes, of);
}

}  // namespace weft::inline WEFT_TARGET::detail
