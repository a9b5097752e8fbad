#pragma once

#include <expr/core/function_ref.hpp>
#include <expr/core/overlap.hpp>
#include <expr/engine/copy/copy.hpp>
#include <expr/engine/scratch.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A plan's answer to "is this box already in memory?".
struct Loan {
  bool granted = false;
  /// If not: an axis and an index at which to cut the box so that its parts may be, or -1.
  int axis = -1;
  Index at = 0;
  /// How many parts all such cuts on that axis would make.
  Index parts = 2;

  static Loan whole() { return {true}; }
  static Loan after_cut(int axis, Index at, Index parts = 2) { return {false, axis, at, parts}; }

  bool has_cut() const { return axis >= 0; }
  Box before(const Box& box) const { return box.clipped(axis, box.offset[axis], at); }
  Box after(const Box& box) const { return box.clipped(axis, at, box.end(axis)); }
};

/// How one assignment gets the elements of an expression: it asks for a box, never for one element.
/// A plan overrides `read`, `fill` or both, and the other is derived. Boxes are never empty.
///
/// Plans live in the assignment's scratch and are never destroyed. Several threads use one at once.
class Plan {
 public:
  enum class Role { other, memory, stage };
  /// The classes that a distributed statement must tell apart. `part` is a view of a cut array.
  enum class Family : std::uint8_t { other, stage, reduce, product, scan, take, part };

  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Whether `read(box)` would only point at memory that exists. Destinations are written that way.
  virtual Loan lends(const Box& /*box*/) const { return {}; }

  /// The elements of `box`: lent, or in scratch that lasts until the caller's scope ends.
  WEFT_OUT_OF_LINE virtual Strided read(const Box& box, Scratch& scratch) const {
    const Strided memory = scratch.take(element(), box);
    const Scratch::Scope scope(scratch);
    fill(box, memory, scratch);
    return memory;
  }

  /// Writes the elements of `box` to `out`. The box may be of any size.
  WEFT_OUT_OF_LINE virtual void fill(const Box& box, const Strided& out, Scratch& scratch) const {
    copy(box, out, read(box, scratch));
  }

  /// Whether `fill` leaves some elements as they are, so that `read` is of no use.
  virtual bool skips_elements() const { return false; }

  /// Writes `box` of `source` to this destination, if it knows a quicker way than to lend many
  /// small parts. False, with nothing read or written, if the box should be cut.
  virtual bool receive(const Plan& /*source*/, const Box& /*box*/, Scratch& /*scratch*/) const {
    return false;
  }

  /// Raises `grain` to the extents below which boxes become inefficient. By default, those of the
  /// children that have the same rank.
  WEFT_OUT_OF_LINE virtual void prefer(Dims& grain) const {
    for (const Plan* child = first_child_; child != nullptr; child = child->sibling_) {
      if (child->rank() == rank()) child->prefer(grain);
    }
  }

  using Request = FunctionRef<void(const Plan& child, const Box& box)>;

  /// Names the boxes of its children that it may read to give `box` or a part of that. By default,
  /// the same indices on the axes that they share, and all of the others.
  virtual void ask(const Box& box, Request request) const {
    for (const Plan* child = first_child_; child != nullptr; child = child->sibling_) {
      Box part = child->whole();
      for (const int axis : Below(child->shared_)) {
        part.offset[axis] = box.offset[axis];
        part.extent[axis] = box.extent[axis];
      }
      request(*child, part);
    }
  }

  /// What `explain` calls it.
  virtual const char* name() const { return "operation"; }

  int rank() const { return rank_; }
  std::span<const Index> shape() const { return {shape_, static_cast<std::size_t>(rank_)}; }
  Index size() const { return size_; }
  Box whole() const { return Box(shape()); }
  const ErasedElement& element() const { return *element_; }
  Role role() const { return role_; }
  Family family() const { return family_; }
  /// Whether it may read an array of which this peer holds only a part.
  bool is_cut() const { return is_cut_; }

  /// Roughly how many simple operations all its elements take, without those of stages below.
  double work() const { return work_; }
  double work_in(const Box& box) const {
    return work_ * static_cast<double>(box.size()) / static_cast<double>(size_);
  }

  /// Calls `visit(child, shared)` for each child. To give a box, this plan asks the child only for
  /// the same indices on the first `shared` axes. Overlap and row blocking follow from that alone.
  template <class Visit>
  void for_each_child(const Visit& visit) const {
    for (Plan* child = first_child_; child != nullptr; child = child->sibling_) {
      visit(*child, child->shared_);
    }
  }

 protected:
  /// `shape` must outlive the plan, as an expression's own does.
  Plan(std::span<const Index> shape, const ErasedElement& element, double cost_per_element = 1,
       Role role = Role::other)
      : shape_(shape.data()),
        element_(&element),
        size_(product(shape)),
        work_(cost_per_element * static_cast<double>(size_)),
        rank_(static_cast<int>(shape.size())),
        role_(role) {}
  ~Plan() = default;

  /// Makes `child` a child whose indices follow ours on at most `aligned` leading axes.
  void adopt(Plan& child, int aligned) {
    const int most = std::min({aligned, rank_, child.rank_});
    child.shared_ = 0;
    while (child.shared_ < most && child.shape_[child.shared_] == shape_[child.shared_]) {
      ++child.shared_;
    }
    child.sibling_ = std::exchange(first_child_, &child);
    if (role_ != Role::stage) work_ += child.work_;
    is_cut_ |= child.is_cut_;
  }

  void mark_as(Family family) {
    family_ = family;
    is_cut_ |= family == Family::part;
  }

  /// Forgets its role and its children, and has only `child`, which has the same elements.
  void become_alias_of(Plan& child) {
    role_ = Role::other;
    first_child_ = nullptr;
    is_cut_ = false;
    adopt(child, rank_);
  }

  /// For a plan whose work is not in proportion to its own size.
  void add_work(double work) { work_ += work; }

 private:
  const Index* shape_;
  const ErasedElement* element_;
  Plan* first_child_ = nullptr;
  Plan* sibling_ = nullptr;
  Index size_;
  double work_;
  int rank_;
  int shared_ = 0;
  Role role_;
  Family family_ = Family::other;
  bool is_cut_ = false;
};

/// Calls `visit(leaf, shared)` for the memory and the stages that `plan` reads without going
/// through a stage. Their indices follow the plan's on `shared` axes, at most as many as given.
WEFT_ENGINE void for_each_leaf(Plan& plan, int shared, FunctionRef<void(Plan&, int)> visit) {
  if (plan.role() != Plan::Role::other) return visit(plan, shared);
  plan.for_each_child(
      [&](Plan& child, int common) { for_each_leaf(child, std::min(shared, common), visit); });
}

inline bool has_stage(Plan& plan) {
  bool found = false;
  for_each_leaf(plan, 0,
                [&](Plan& leaf, int /*shared*/) { found |= leaf.role() == Plan::Role::stage; });
  return found;
}

/// A grain of `whole_axis` wherever `memory` is contiguous.
inline void prefer_contiguous(const Strided& memory, std::span<const Index> shape, Dims& grain) {
  for (const int axis : Below(shape.size())) {
    if (shape[axis] > 1 && magnitude(memory.stride[axis]) == memory.element->size) {
      grain[axis] = whole_axis;
    }
  }
}

WEFT_INLINE bool is_streamed(Index count, const ErasedElement& element) {
  return std::min(count, tuning::streamed_bytes) * element.size >= tuning::streamed_bytes;
}

/// Elements that are in memory already.
class MemoryPlan final : public Plan {
 public:
  /// `strides` are in elements.
  MemoryPlan(std::span<const Index> shape, const ErasedElement& element, const void* data,
             const Index* strides)
      : Plan(shape, element, 1, Role::memory), memory{bytes_at(data), &element} {
    const Index unit = std::max<Index>(element.size, 1);
    for (const int axis : Below(rank())) memory.stride[axis] = strides[axis] * unit;
    memory.streamed = is_streamed(size(), element);
  }

  MemoryPlan(std::span<const Index> shape, const Strided& all)
      : Plan(shape, *all.element, 1, Role::memory), memory(all) {}

  Loan lends(const Box& /*box*/) const override { return Loan::whole(); }

  Strided read(const Box& box, Scratch& /*scratch*/) const override {
    Strided part = memory;
    for (const int axis : Below(box.rank)) part.data += box.offset[axis] * memory.stride[axis];
    return part;
  }

  void prefer(Dims& grain) const override {
    if (element().size != 0) prefer_contiguous(memory, shape(), grain);
  }

  const char* name() const override { return "memory"; }

  Region region() const { return {memory.data, element().size, 1, shape(), memory.stride.data()}; }

  /// Whether `other` is memory too, and every index names the same bytes in both.
  [[gnu::noinline]] bool same_as(const Plan& other) const {
    return other.role() == Role::memory &&
           region().same_as(static_cast<const MemoryPlan&>(other).region());
  }

  Strided memory;
  /// Whether a kernel holds its address, so that a copy cannot take its place.
  bool is_pinned = false;
};

/// Stands among a kernel's inputs for memory that the kernel reads by itself, at any index, so that
/// overlap with it is seen.
class TablePlan final : public Plan {
 public:
  explicit TablePlan(MemoryPlan& table) : Plan({}, erased_table) {
    table.is_pinned = true;
    adopt(table, 0);
    add_work(-table.work());
  }

  Loan lends(const Box& /*box*/) const override { return Loan::whole(); }
  Strided read(const Box& /*box*/, Scratch& /*scratch*/) const override {
    return {bytes_at(this), &erased_table};
  }
  const char* name() const override { return "gather"; }
};

}  // namespace weft::inline WEFT_TARGET::detail
