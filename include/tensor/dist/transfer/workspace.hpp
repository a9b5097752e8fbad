#pragma once

#include <expr/nodes/statement/assign.hpp>
#include <tensor/dist/cal/terms.hpp>

#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// The scratch of one collective, which also keeps alive the expressions that its plans point into.
class Workspace : public Scratch {
 public:
  Workspace() {}  // NOLINT(modernize-use-equals-default): must not zero the buffer
  ~Workspace() {
    for (; last_ != nullptr;) last_->destroy(std::exchange(last_, last_->previous));
  }

  /// A temporary is moved here; anything else is the caller's to keep.
  template <class T>
  std::remove_reference_t<T>& hold(T&& object) {
    if constexpr (std::is_lvalue_reference_v<T>) {
      return object;
    } else if constexpr (std::is_trivially_destructible_v<T>) {
      return make<T>(std::forward<T>(object));
    } else {
      struct Holder : Held {
        T held;
      };
      const auto destroy = [](Held* self) { static_cast<Holder*>(self)->~Holder(); };
      auto* holder = new (take(sizeof(Holder))) Holder{{destroy, last_}, std::forward<T>(object)};
      last_ = holder;
      return holder->held;
    }
  }

  /// The present values of `plan`, with a copy of its shape.
  Plan& snapshot(Plan& plan) {
    const Box& whole = make<Box>(plan.shape());
    auto& values = make<MemoryPlan>(whole.shape(), take(plan.element(), whole));
    assign_plans(values, plan, *this);
    return values;
  }

  /// A scratch for one thread of a team, which lasts as long as this one.
  Scratch& of_member(std::size_t member) {
    while (members_.size() <= member) members_.push_back(std::make_unique<Scratch>());
    return *members_[member];
  }

  /// Set once the user's outputs may be gone. Each `Writer` then writes nothing.
  bool is_abandoned = false;

 private:
  struct Held {
    void (*destroy)(Held*);
    Held* previous;
  };

  Held* last_ = nullptr;
  std::vector<std::unique_ptr<Scratch>> members_;
};

/// The element type and rank of a tensor, which peers must agree on.
struct TensorType {
  Word name;
  const ErasedElement* element;
  int rank;
};

/// What this peer gives to a collective: a prepared plan for each of its slots, or null where the
/// operand is not used. A reducer of two inputs has two plans for each slot, side by side.
struct Contribution {
  TensorType type;
  std::span<Plan*> plans;
};

/// Of two shapes of one rank. For so few numbers a loop is quicker than the library's `memcmp`.
inline bool same_extents(std::span<const Index> a, std::span<const Index> b) {
  bool same = true;
  for (std::size_t axis = 0; axis < a.size(); ++axis) same &= a[axis] == b[axis];
  return same;
}

/// The first element of a plan that is row-major memory, or else null.
inline std::byte* dense_data(const Plan& plan) {
  if (plan.role() != Plan::Role::memory) return nullptr;
  const Strided& memory = static_cast<const MemoryPlan&>(plan).memory;
  Index stride = plan.element().size;
  for (int axis = plan.rank() - 1; axis >= 0; stride *= plan.shape()[axis--]) {
    if (memory.stride[axis] != stride && plan.shape()[axis] != 1) return nullptr;
  }
  return memory.data;
}

/// Writes a box of `plan` to row-major memory.
inline void read_box(const Plan& plan, const Box& box, std::byte* to, Scratch& scratch) {
  const Scratch::Scope scope(scratch);
  const Strided out = Strided::dense(to, plan.element(), box);
  if (threads_for(plan.work_in(box)) == 1) return plan.fill(box, out, scratch);
  transfer_in_tasks(plan, window_on(plan, box, out), box, true, scratch);
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
