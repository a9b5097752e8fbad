#pragma once

#include <tensor/dist/transfer/workspace.hpp>

#include <span>

namespace weft::detail::dist {

/// Where a result goes, with its type taken out: one tensor or writable expression for each slot.
class Output {
 public:
  /// A plan of this shape to write to. Nothing of the user's changes until it is written.
  virtual Plan& open(const char* operation, int slot, std::span<const Index> shape,
                     Workspace& workspace) = 0;

  /// Gives a tensor its new storage, if it needed any.
  virtual void commit() {}

  virtual int slots() const { return 1; }

  /// Whether `open` takes any shape.
  virtual bool is_resizable() const { return false; }

 protected:
  ~Output() = default;
};

/// Writes an `Output` box by box, through a temporary where it is also an operand.
class Writer {
 public:
  Writer(Output& output, Workspace& workspace)
      : output_(&output), workspace_(&workspace), slots_(workspace.array<Slot>(output.slots())) {
    for (Slot& slot : slots_) slot = {};
  }

  int slots() const { return static_cast<int>(slots_.size()); }
  bool is_resizable() const { return output_->is_resizable(); }

  void open(const char* operation, int slot, std::span<const Index> shape) {
    if (workspace_->is_abandoned) return;
    slots_[slot].target = &output_->open(operation, slot, shape, *workspace_);
  }

  /// Keeps `operand` from seeing what is written. If `in_step`, each of its boxes is read before
  /// the same box of the output is written, and not after.
  void protect(const Operand& operand, bool in_step) {
    if (is_deferred_ || workspace_->is_abandoned) return;
    const auto targets = workspace_->array<Plan*>(slots_.size());
    std::size_t count = 0;
    for (const Slot& slot : slots_) {
      if (slot.target != nullptr) targets[count++] = slot.target;
    }
    Destinations written(targets.first(count), *workspace_);
    for (Plan* part : operand.parts) {
      is_deferred_ = is_deferred_ ||
                     (part != nullptr && written.endanger_any_of(*part, in_step && slots() == 1));
    }
    for (Slot& slot : slots_) {
      if (!is_deferred_ || slot.target == nullptr) continue;
      slot.deferred = slot.target;
      slot.target = &workspace_->room(slot.target->shape(), slot.target->element());
    }
  }

  /// Writes the box `from` of `source` to the box `to`, which has the same extents.
  void write(int slot, const Box& to, const Plan& source, const Box& from) const {
    if (workspace_->is_abandoned) return;
    transfer(Moved(source, from, to), *slots_[slot].target, to, *workspace_);
  }

  /// Writes row-major bytes to the box `to`.
  void write(int slot, const Box& to, const std::byte* values) const {
    if (workspace_->is_abandoned) return;
    const MemoryPlan source = dense_plan(to.shape(), slots_[slot].target->element(), values);
    write(slot, to, source, source.whole());
  }

  /// The memory of a slot if it is row-major, or else null.
  std::byte* dense(int slot) const {
    return workspace_->is_abandoned ? nullptr : dense_data(*slots_[slot].target);
  }

  void write_whole(int slot, const std::byte* values) const {
    if (workspace_->is_abandoned) return;
    const Plan& target = *slots_[slot].target;
    if (target.size() == 0) return;
    if (std::byte* memory = dense(slot)) {
      std::memcpy(memory, values, target.size() * target.element().size);
      return;
    }
    transfer(dense_plan(target.shape(), target.element(), values), target, target.whole(),
             *workspace_);
  }

  void commit() const {
    if (workspace_->is_abandoned) return;
    for (const Slot& slot : slots_) {
      if (slot.deferred != nullptr) assign_plans(*slot.deferred, *slot.target, *workspace_);
    }
    output_->commit();
  }

 private:
  struct Slot {
    Plan* target;
    Plan* deferred;
  };

  /// A plan whose box `from` appears at `to`.
  class Moved final : public Plan {
   public:
    Moved(const Plan& source, const Box& from, const Box& to)
        : Plan(source.shape(), source.element()), source_(source), from_(from), to_(to) {}

    void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
      Box part = box;
      for (int axis = 0; axis < box.rank; ++axis)
        part.offset[axis] += from_.offset[axis] - to_.offset[axis];
      source_.fill(part, out, scratch);
    }

   private:
    const Plan& source_;
    const Box& from_;
    const Box& to_;
  };

  Output* output_;
  Workspace* workspace_;
  std::span<Slot> slots_;
  bool is_deferred_ = false;
};

}  // namespace weft::detail::dist
