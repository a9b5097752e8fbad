#pragma once

#include <tensor/dist/transfer/strip.hpp>

#include <algorithm>
#include <span>

namespace weft::inline WEFT_TARGET::detail::dist {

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
      : output_(&output), workspace_(&workspace), targets_(workspace.array<Plan*>(output.slots())) {
    std::ranges::fill(targets_, nullptr);
  }

  int slots() const { return static_cast<int>(targets_.size()); }
  bool is_resizable() const { return output_->is_resizable(); }

  void open(const char* operation, int slot, std::span<const Index> shape) {
    if (workspace_->is_abandoned) return;
    targets_[slot] = &output_->open(operation, slot, shape, *workspace_);
  }

  /// Keeps `operand` from seeing what is written. If `in_step`, each of its boxes is read before
  /// the same box of the output is written, and not after.
  void protect(const Contribution& operand, bool in_step) {
    if (!deferred_.empty() || workspace_->is_abandoned) return;
    const auto room = workspace_->array<Plan*>(targets_.size());
    const std::span opened(room.begin(),
                           std::ranges::remove_copy(targets_, room.begin(), nullptr).out);
    Destinations written(opened, *workspace_);
    const auto is_endangered = [&](Plan* plan) {
      return plan != nullptr && written.endanger_any_of(*plan, in_step && slots() == 1);
    };
    if (std::ranges::none_of(operand.plans, is_endangered)) return;
    deferred_ = opened;
    for (Plan*& target : targets_) {
      if (target != nullptr) target = &room_like(*target, *workspace_);
    }
  }

  /// `work`, or 0 if threads might write one element together.
  double shared_work(double work) const {
    const auto is_plain = [](const Plan* target) {
      return target == nullptr || (target->role() == Plan::Role::memory &&
                                   !static_cast<const MemoryPlan*>(target)->region().may_repeat());
    };
    const bool is_shared = threads_for(work) > 1 && !workspace_->is_abandoned &&
                           std::ranges::all_of(targets_, is_plain);
    return is_shared ? work : 0;
  }

  /// Writes `box` of an operand, which lies within the shipment's, to where that goes.
  void write(const Shipment& shipment, const Box& box, const Plan& operand,
             Scratch& scratch) const {
    if (workspace_->is_abandoned) return;
    const Scratch::Scope scope(scratch);
    const Plan& target = *targets_[shipment.to_slot];
    const Box to = box.shifted(shipment.axis, shipment.shift);
    if (target.lends(to).granted) return operand.fill(box, target.read(to, scratch), scratch);
    transfer(window_on(target, to, operand.read(box, scratch)), target, to, scratch);
  }

  /// Writes the elements of a stretch, which lie side by side at `values`.
  void write(const Stretch& stretch, const ErasedElement& element, const std::byte* values,
             Scratch& scratch) const {
    if (workspace_->is_abandoned || stretch.count == 0) return;
    if (std::byte* to = place_of(stretch))
      return place_at(to, values, stretch.count * element.size);
    stretch.for_each(targets_[0], [&](const Shipment& shipment, const Box& box, Index at) {
      const Strided memory = Strided::dense(bytes_at(values + at * element.size), element, box);
      write(shipment, box, window_on(*targets_[shipment.to_slot], box, memory), scratch);
    });
  }

  /// Where the output has the elements of a stretch side by side, or else null.
  std::byte* place_of(const Stretch& stretch) const {
    if (workspace_->is_abandoned || stretch.strip != nullptr) return nullptr;
    std::byte* dense = dense_data(*targets_[0]);
    return dense == nullptr ? nullptr : dense + stretch.first * targets_[0]->element().size;
  }

  void commit() const {
    if (workspace_->is_abandoned) return;
    for (std::size_t slot = 0, next = 0; next < deferred_.size(); ++slot) {
      if (targets_[slot] != nullptr) assign_plans(*deferred_[next++], *targets_[slot], *workspace_);
    }
    output_->commit();
  }

 private:
  Output* output_;
  Workspace* workspace_;
  /// What each slot writes to, or null if it is not open.
  std::span<Plan*> targets_;
  /// The outputs of the open slots, if temporaries stand in for them until the end.
  std::span<Plan*> deferred_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
