#pragma once

#include <expr/engine/schedule/stage.hpp>
#include <expr/engine/schedule/write.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Decides when each stage of an expression is computed, and runs the expression.
///
/// A stage that is only ever asked for the rows being written is computed with them, a block at a
/// time while they are in cache: the maximum in `x - max(x, 1, keepdims)`. Any other is computed
/// whole, up front: the mean in `x - mean(x, 0)`.
class Schedule {
 public:
  /// With `root_writes`, a stage at the root writes the destination itself and is not stored. The
  /// destination must then be memory, and be written whole.
  Schedule(Plan& expression, Scratch& scratch, bool root_writes = false)
      : scratch_(scratch),
        root_stage_(root_writes ? as_stage(expression) : nullptr),
        root_(root_stage_ != nullptr ? root_stage_->body : expression) {
    collect(expression);
  }

  /// Decides for each stage. Without `in_blocks`, all are computed up front.
  [[gnu::noinline]] void decide(bool in_blocks) {
    if (head_ == nullptr) return;
    blocks_ = nullptr;
    for (Stage* stage = head_; stage != nullptr; stage = stage->next) {
      stage->user = nullptr;
      stage->blocks = nullptr;
      stage->shared = max_rank;
    }
    mark(root_, blocks_, root_stage_ != nullptr ? root_stage_->divisible : root_.rank());
    for (Stage* stage = head_; stage != nullptr; stage = stage->next) {
      if (stage == root_stage_) continue;
      stage->shared = std::min(stage->shared, stage->divisible);
      stage->blockwise = in_blocks && stage->shared > 0 && stage->size() > 0 &&
                         work_per_row(*stage) <= tuning::most_work_per_row;
      if (stage->blockwise) {
        stage->next_in_blocks = std::exchange(*stage->user, stage);
        mark(stage->body, *stage->user, stage->shared);
      } else {
        mark(stage->body, stage->blocks, stage->divisible);
      }
    }
  }

  /// The plan that writes the destination.
  Plan& root() const { return root_; }
  bool has_stages() const { return head_ != nullptr; }
  bool has_blocks() const { return blocks_ != nullptr; }

  /// The first of the equal parts of the root that `write` can compute each by itself.
  Box first_block() const {
    const Box all = root_.whole();
    if (!has_blocks()) return Tiling(all, tile_extents(all, Dims{}, tuning::block_elements))[0];
    const Box rows(root_.shape().first(block_axes(blocks_)));
    return all.within(Tiling(rows, block_extents(root_, root_stage_, blocks_, rows))[0]);
  }

  /// The work of writing all of the root.
  double work() const {
    double all = root_.work();
    for (const Stage* stage = blocks_; stage != nullptr; stage = stage->next_in_blocks)
      all += stage->body.work();
    return all;
  }

  /// From now on, `write` computes blockwise stages for no rows but those of its box. Returns how
  /// many leading axes make a row.
  int keep_to_rows() {
    keeps_to_rows_ = true;
    return block_axes(blocks_);
  }

  /// Computes the stages that are not blockwise.
  [[gnu::noinline]] void compute_up_front() {
    for (Stage* stage = tail_; stage != nullptr; stage = stage->previous) {
      if (stage->blockwise || stage == root_stage_) continue;
      const Box all = stage->whole();
      stage->result = {all, scratch_.take(stage->element(), all)};
      if (stage->size() == 0) continue;
      run(stage->body, stage, stage->blocks, MemoryPlan(stage->shape(), stage->result.memory), all,
          true);
    }
  }

  /// Gets ready to `write` to memory that the expression does not read.
  void begin() {
    decide(true);
    compute_up_front();
  }

  /// Writes a box of the expression to `destination`, after `compute_up_front`. A block of rows
  /// that two boxes share is computed for each.
  void write(const Plan& destination, const Box& box, bool threaded = true) {
    run(root_, root_stage_, blocks_, destination, box, threaded);
  }

  /// Calls `visit(memory, in_step, in_stage)` for the memory that `write` reads. It is `in_step` if
  /// each part of it is read before the same indices of the destination are written, and not after.
  [[gnu::noinline]] void for_each_read(FunctionRef<void(MemoryPlan&, bool, bool)> visit) const {
    const auto reads = [&](Plan& plan, int shared, int needed, bool in_stage) {
      for_each_leaf(plan, shared, [&](Plan& leaf, int common) {
        if (leaf.role() != Plan::Role::memory) return;
        visit(static_cast<MemoryPlan&>(leaf), common >= needed, in_stage);
      });
    };
    reads(root_, root_.rank(), root_.rank(), false);
    const int axes = block_axes(blocks_);
    for (Stage* stage = blocks_; stage != nullptr; stage = stage->next_in_blocks) {
      reads(stage->body, stage->shared, axes, true);
    }
  }

 private:
  static Stage* as_stage(Plan& plan) {
    return plan.role() == Plan::Role::stage ? static_cast<Stage*>(&plan) : nullptr;
  }

  /// The first stage that was made from the same expression. It is found in a tree that branches on
  /// the bits of the identity, since a concat may hold thousands of reductions.
  Stage* first_like(Stage& stage) {
    Stage** link = &known_;
    for (Index bits = stage.identity.number(); *link != nullptr; bits >>= 1) {
      if ((*link)->identity == stage.identity) return *link;
      link = &(*link)->branches[bits & 1];
    }
    stage.branches[0] = stage.branches[1] = stage.previous = nullptr;  // of an earlier schedule
    return *link = &stage;
  }

  [[gnu::noinline]] void collect(Plan& plan) {
    Stage* const stage = as_stage(plan);
    if (stage != nullptr && (stage->first = first_like(*stage)) != stage) return;
    plan.for_each_child([&](Plan& child, int /*shared*/) {
      if (child.role() != Plan::Role::memory) collect(child);
    });
    if (stage == nullptr) return;
    stage->slot = count_++;
    stage->next = std::exchange(head_, stage);
    (stage->next != nullptr ? stage->next->previous : tail_) = stage;
  }

  /// Tells the stages that `plan` reads on how many axes it follows them. A stage with two users
  /// cannot follow both.
  static void mark(Plan& plan, Stage*& user, int shared) {
    for_each_leaf(plan, shared, [&](Plan& leaf, int common) {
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

  /// Writes a box of `plan`, the body of `owner` if there is one, along with its blockwise stages.
  void run(const Plan& plan, const Stage* owner, const Stage* stages, const Plan& destination,
           const Box& box, bool threaded) {
    if (stages != nullptr) return run_blocks(plan, owner, stages, destination, box, threaded);
    if (owner != nullptr && owner->self_threaded) return transfer(plan, destination, box, scratch_);
    transfer_in_tasks(plan, destination, box, threaded, scratch_);
  }

  /// The extents of a block of `rows`. They depend on shapes and strides alone, since the order of
  /// a fold can depend on its box.
  static Dims block_extents(const Plan& plan, const Stage* owner, const Stage* stages,
                            const Box& rows) {
    const auto least_for = [&](const Stage* stage) {
      return stage != nullptr && stage->divisible == rows.rank ? stage->least_rows : 1;
    };
    Index elements = plan.size(), least = least_for(owner);
    for (; stages != nullptr; stages = stages->next_in_blocks) {
      least = std::max(least, least_for(stages));
      elements = std::max(elements, stages->size());
      for_each_leaf(stages->body, 0, [&](Plan& leaf, int /*shared*/) {
        elements = std::max(elements, leaf.size());
      });
    }
    if (elements <= tuning::block_elements) return rows.extent;
    // A transposed operand wants 16 rows at a time, to use whole cache lines.
    Dims grain{};
    plan.prefer(grain);
    Index wanted = 1;
    for (const int axis : Below(rows.rank)) wanted = std::max(wanted, grain[axis]);
    const Index per_row = ceil_div(elements, rows.size());
    least = std::max(least, std::min({wanted, tuning::reuse_rows,
                                      ceil_div(32 * tuning::block_elements, per_row)}));
    return tile_extents(rows, Dims{}, std::max(tuning::block_elements / per_row, least));
  }

  [[gnu::noinline]] void run_blocks(const Plan& plan, const Stage* owner, const Stage* stages,
                                    const Plan& destination, const Box& wanted, bool threaded) {
    Box rows(plan.shape().first(block_axes(stages)));
    const Dims block = block_extents(plan, owner, stages, rows);
    for (const int axis : Below(rows.rank)) {
      const Index step = keeps_to_rows_ ? 1 : block[axis];
      rows =
          rows.clipped(axis, wanted.offset[axis] / step * step, round_up(wanted.end(axis), step));
    }
    double work = plan.work_in(wanted);
    for (const Stage* stage = stages; stage != nullptr; stage = stage->next_in_blocks) {
      work += stage->body.work_in(stage->whole().within(rows));
    }
    const Tiling blocks(rows, block);
    parallel_for(blocks.size(), threaded ? work : 0, scratch_, [&](Index i, Scratch& scratch) {
      const Box part = blocks[i];
      scratch.memos = scratch.array<Memo>(count_);
      for (const Stage* stage = stages; stage != nullptr; stage = stage->next_in_blocks) {
        Memo& memo = scratch.memos[stage->slot];
        memo.box = stage->whole().within(part);
        memo.memory = scratch.take(stage->element(), memo.box);
        const Scratch::Scope scope(scratch);
        stage->body.fill(memo.box, memo.memory, scratch);
      }
      transfer(plan, destination, wanted.within(part), scratch);
    });
  }

  Scratch& scratch_;
  Stage* root_stage_;
  Plan& root_;
  Stage* head_ = nullptr;
  Stage* tail_ = nullptr;
  Stage* known_ = nullptr;
  /// The stages that are computed with the root's blocks.
  Stage* blocks_ = nullptr;
  int count_ = 0;
  bool keeps_to_rows_ = false;
};

/// Computes every stage of `plan` into `scratch`. After that any thread may ask it for any box,
/// with a scratch of its own.
WEFT_ENGINE Plan& prepared(Plan& plan, Scratch& scratch) {
  Schedule schedule(plan, scratch);
  schedule.decide(false);
  schedule.compute_up_front();
  return plan;
}

}  // namespace weft::inline WEFT_TARGET::detail
