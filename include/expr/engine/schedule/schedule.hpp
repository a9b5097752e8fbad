#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/engine/threads.hpp>

namespace weft::detail {

/// Writes a box of `source` to the same box of `destination`, cutting it until that lends memory.
[[gnu::noinline]] inline void transfer(const Plan& source, const Plan& destination, const Box& box,
                                       Scratch& scratch) {
  const Scratch::Scope scope(scratch);
  const Loan loan = destination.lends(box);
  if (loan.granted) return source.fill(box, destination.read(box, scratch), scratch);
  transfer(source, destination, loan.before(box), scratch);
  transfer(source, destination, loan.after(box), scratch);
}

/// Decides when each stage of an expression is computed, and runs the expression.
///
/// A stage that is only ever asked for the rows being written is computed with them, a block at a
/// time while they are in cache. Any other is computed whole, up front.
class Schedule {
 public:
  Schedule(Plan& expression, Scratch& scratch) : scratch_(scratch), expression_(expression) {
    collect(expression);
  }

  /// Decides for each stage. A stage at the root is left to write the destination itself.
  void decide(bool in_blocks) {
    blocks_ = nullptr;
    for (Stage* stage = head_; stage != nullptr; stage = stage->next) {
      stage->user = nullptr;
      stage->blocks = nullptr;
      stage->shared = max_rank;
    }
    mark(root(), blocks_, root_stage() != nullptr ? root_stage()->divisible : root().rank());
    for (Stage* stage = head_; stage != nullptr; stage = stage->next) {
      if (stage == &expression_) continue;
      stage->shared = std::min(stage->shared, stage->divisible);
      stage->blockwise = in_blocks && stage->shared > 0 && stage->size() > 0 &&
                         work_per_row(*stage) <= most_work_per_row;
      if (stage->blockwise) {
        stage->next_in_blocks = std::exchange(*stage->user, stage);
        mark(stage->body, *stage->user, stage->shared);
      } else {
        mark(stage->body, stage->blocks, stage->divisible);
      }
    }
  }

  /// The plan that writes the destination.
  Plan& root() const { return root_stage() != nullptr ? root_stage()->body : expression_; }

  /// Computes the stages that are not blockwise. With `root_too`, even one at the root.
  void compute_up_front(bool root_too = false) {
    for (Stage* stage = tail_; stage != nullptr; stage = stage->previous) {
      if (stage->blockwise || (stage == &expression_ && !root_too)) continue;
      stage->result.box = stage->whole();
      stage->result.memory = scratch_.take(stage->element(), stage->result.box);
      if (stage->size() == 0) continue;
      run(stage->body, stage, MemoryPlan(stage->shape(), stage->result.memory), stage->result.box,
          true);
    }
  }

  /// Writes the expression to `destination`, after `compute_up_front`.
  void write(const Plan& destination, bool threaded) {
    run(root(), root_stage(), destination, root().whole(), threaded);
  }

  /// Writes one box of an expression that has no stage at its root.
  void write_box(const Plan& destination, const Box& box) {
    run(expression_, nullptr, destination, box, true);
  }

  /// Calls `visit(memory, in_step, in_stage)` for the memory that `write` reads. It is `in_step` if
  /// each part of it is read before the same indices of the destination are written, and not after.
  [[gnu::noinline]] void for_each_read(FunctionRef<void(MemoryPlan&, bool, bool)> visit) const {
    const auto reads = [&](Plan& plan, int shared, int needed, bool in_stage) {
      descend(plan, shared, [&](Plan& leaf, int common) {
        if (leaf.role() != Plan::Role::memory) return;
        visit(static_cast<MemoryPlan&>(leaf), common >= needed, in_stage);
      });
    };
    reads(root(), root().rank(), root().rank(), false);
    const int axes = block_axes(blocks_);
    for (Stage* stage = blocks_; stage != nullptr; stage = stage->next_in_blocks) {
      reads(stage->body, stage->shared, axes, true);
    }
  }

  bool has_stages() const { return head_ != nullptr; }

 private:
  /// A row with more work than this would not stay in cache, and would starve the other threads.
  static constexpr double most_work_per_row = 4 << 20;
  static constexpr Index block_elements = 32 << 10;

  Stage* root_stage() const {
    return expression_.role() == Plan::Role::stage ? static_cast<Stage*>(&expression_) : nullptr;
  }

  /// A list of many reductions would make a search from end to end quadratic.
  Stage* first_like(Stage& stage) {
    Stage** link = &known_;
    for (Index bits = stage.identity.number(); *link != nullptr; bits >>= 1) {
      if ((*link)->identity == stage.identity) return *link;
      link = &(*link)->branches[bits & 1];
    }
    return *link = &stage;
  }

  [[gnu::noinline]] void collect(Plan& plan) {
    Stage* const stage = plan.role() == Plan::Role::stage ? static_cast<Stage*>(&plan) : nullptr;
    if (stage != nullptr && (stage->first = first_like(*stage)) != stage) return;
    plan.for_each_child([&](Plan& child, int /*shared*/) {
      if (child.role() != Plan::Role::memory) collect(child);
    });
    if (stage == nullptr) return;
    stage->slot = count_++;
    stage->next = std::exchange(head_, stage);
    (stage->next != nullptr ? stage->next->previous : tail_) = stage;
  }

  /// Calls `visit(leaf, shared)` for the memory and the stages that `plan` reads directly.
  [[gnu::noinline]] static void descend(Plan& plan, int shared,
                                        FunctionRef<void(Plan&, int)> visit) {
    if (plan.role() != Plan::Role::other) return visit(plan, shared);
    plan.for_each_child(
        [&](Plan& child, int common) { descend(child, std::min(shared, common), visit); });
  }

  void mark(Plan& plan, Stage*& user, int shared) const {
    if (head_ == nullptr) return;
    descend(plan, shared, [&](Plan& leaf, int common) {
      if (leaf.role() != Plan::Role::stage) return;
      Stage& stage = *static_cast<Stage&>(leaf).first;
      const bool one_user = stage.user == nullptr || stage.user == &user;
      stage.shared = one_user ? std::min(stage.shared, common) : 0;
      stage.user = &user;
    });
  }

  static double work_per_row(const Stage& stage) {
    return stage.body.work() / static_cast<double>(product(stage.shape().first(stage.shared)));
  }

  /// How many leading axes the blocks of a list of stages divide.
  static int block_axes(const Stage* stages) {
    int axes = max_rank;
    for (; stages != nullptr; stages = stages->next_in_blocks)
      axes = std::min(axes, stages->shared);
    return axes;
  }

  [[gnu::noinline]] void run(const Plan& plan, const Stage* owner, const Plan& destination,
                             const Box& all, bool threaded) {
    const double share =
        threaded ? static_cast<double>(all.size()) / static_cast<double>(plan.size()) : 0;
    const double work = share * plan.work();
    if (const Stage* stages = owner == nullptr || owner == &expression_ ? blocks_ : owner->blocks) {
      return run_blocks(plan, stages, destination, all, share);
    }
    const int threads = threads_for(work);
    if ((owner != nullptr && owner->self_threaded) || (threads == 1 && all.size() <= task_box)) {
      return transfer(plan, destination, all, scratch_);
    }
    // Elementwise results do not depend on the tiles, so these may depend on the thread count.
    Dims grain{};
    plan.prefer(grain);
    destination.prefer(grain);
    const Index share_of_one = threads == 1 ? all.size() : all.size() / (Index{4} * threads);
    const Tiling tasks(all,
                       tile_extents(all, grain, std::clamp<Index>(share_of_one, 1, 4 * task_box)));
    parallel_for(tasks.size(), work, scratch_, [&](Index i, Scratch& scratch) {
      transfer(plan, destination, tasks[i], scratch);
    });
  }

  /// The most elements that `plan` or anything it reads directly has.
  static Index widest(Plan& plan) {
    Index most = plan.size();
    descend(plan, 0, [&](Plan& leaf, int /*shared*/) { most = std::max(most, leaf.size()); });
    return most;
  }

  /// Blocks depend on shapes and strides alone, since the order of a fold can depend on its box.
  /// Threads may divide `share` of the plan's work.
  void run_blocks(const Plan& plan, const Stage* stages, const Plan& destination, const Box& wanted,
                  double share) {
    const int axes = block_axes(stages);
    Box rows(plan.shape().first(axes));
    double work = plan.work();
    Index elements = plan.size();
    for (const Stage* stage = stages; stage != nullptr; stage = stage->next_in_blocks) {
      work += stage->body.work();
      elements = std::max(elements, widest(stage->body));
    }
    Box block = rows;
    if (elements > block_elements) {
      Dims grain{};
      plan.prefer(grain);
      Index least = 1;
      for (const int axis : Below(axes)) least = std::max(least, grain[axis]);
      const Index per_row = ceil_div(elements, rows.size());
      const Index enough = std::min({least, Index{16}, ceil_div(32 * block_elements, per_row)});
      block.extent = tile_extents(rows, Dims{}, std::max(block_elements / per_row, enough));
    }
    for (const int axis : Below(axes)) {
      const Index step = block.extent[axis];
      rows =
          rows.clipped(axis, wanted.offset[axis] / step * step, round_up(wanted.end(axis), step));
    }
    const Tiling blocks(rows, block.extent);
    parallel_for(blocks.size(), share * work, scratch_, [&](Index i, Scratch& scratch) {
      const Box part = blocks[i];
      const auto box_of = [&](const Plan& whole) {
        Box box = whole.whole();
        std::copy_n(part.offset.begin(), axes, box.offset.begin());
        std::copy_n(part.extent.begin(), axes, box.extent.begin());
        return box;
      };
      scratch.memos = scratch.array<Memo>(count_);
      for (const Stage* stage = stages; stage != nullptr; stage = stage->next_in_blocks) {
        Memo& memo = scratch.memos[stage->slot];
        memo.box = box_of(*stage);
        memo.memory = scratch.take(stage->element(), memo.box);
        const Scratch::Scope scope(scratch);
        stage->body.fill(memo.box, memo.memory, scratch);
      }
      Box box = wanted;
      for (const int axis : Below(axes)) box = box.clipped(axis, part.offset[axis], part.end(axis));
      transfer(plan, destination, box, scratch);
    });
  }

  Scratch& scratch_;
  Plan& expression_;
  Stage* head_ = nullptr;
  Stage* tail_ = nullptr;
  Stage* known_ = nullptr;
  /// The stages that are computed with the root's blocks.
  Stage* blocks_ = nullptr;
  int count_ = 0;
};

}  // namespace weft::detail
