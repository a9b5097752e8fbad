#pragma once

#include <tensor/dist/move/arrangements.hpp>
#include <tensor/dist/transfer/outputs.hpp>

#include <span>
#include <utility>
#include <vector>

namespace weft {

/// One tensor for each vertex that this peer hosts; they may differ in shape, and start empty.
/// `Cage::remap` moves them along with their vertices. A copy is a deep copy.
template <class T, int R>
class Sharded final : private detail::dist::Resident {
 public:
  using value_type = T;
  static constexpr int rank = R;

  /// Leave `made_at` alone: it lets `remap` see that peers made their objects in different orders.
  explicit Sharded(const Cage& cage, int made_at = __builtin_LINE())
      : Sharded(cage, Parts(cage.hosted().size()), made_at) {}
  Sharded(const Sharded& other, int made_at = __builtin_LINE())
      : Sharded(other.cage_, other.parts_, made_at) {}
  /// Leaves `other` fit only to be assigned to or destroyed.
  // NOLINTNEXTLINE(performance-move-constructor-init): its destructor still needs the cage
  Sharded(Sharded&& other) noexcept : cage_(other.cage_) { swap(*this, other); }
  Sharded& operator=(Sharded other) noexcept {
    swap(*this, other);
    return *this;
  }
  ~Sharded() { std::erase(cage_.state().residents, static_cast<Resident*>(this)); }

  /// Throws `IndexError` unless this peer hosts `v`.
  Tensor<T, R>& operator[](Vertex v) { return parts_.at(cage_.slot("Sharded", v)); }
  const Tensor<T, R>& operator[](Vertex v) const { return parts_.at(cage_.slot("Sharded", v)); }

  const Cage& cage() const { return cage_; }

  /// The tensors in the order of `cage().hosted()`.
  std::span<Tensor<T, R>> parts() { return parts_; }
  std::span<const Tensor<T, R>> parts() const { return parts_; }

  friend void swap(Sharded& a, Sharded& b) noexcept {
    a.trade_places(a.cage_, b);
    if (&a.cage_.state() != &b.cage_.state()) a.trade_places(b.cage_, b);
    std::swap(a.cage_, b.cage_);
    std::swap(a.line, b.line);
    a.parts_.swap(b.parts_);
  }

 private:
  using Parts = std::vector<Tensor<T, R>>;

  Sharded(const Cage& cage, Parts parts, int made_at) : cage_(cage), parts_(std::move(parts)) {
    line = made_at;
    cage_.state().residents.push_back(this);
  }

  /// The cage lists data in the order it was made, whichever object holds it now.
  void trade_places(const Cage& cage, Sharded& other) {
    Resident* const ours = this;
    Resident* const theirs = &other;
    for (Resident*& entry : cage.state().residents)
      entry = entry == ours ? theirs : entry == theirs ? ours : entry;
  }

  void fetch(const detail::dist::Placement& next) override {
    detail::dist::Mover migration(detail::dist::Group(cage_), {"remap"},
                                  [&](auto& mover) { arrange_remap(mover, next); });
    detail::dist::Workspace& workspace = migration.workspace;
    migration.attempt([&] {
      incoming_.resize(next.parts_of_peer[cage_.cal().rank()].size());
      const auto plans = workspace.array<detail::Plan*>(parts_.size());
      for (std::size_t slot = 0; slot < plans.size(); ++slot)
        plans[slot] = &parts_[slot].node().plan(workspace);
      migration.bind({detail::dist::tensor_type<T, R>, plans},
                     workspace.hold(detail::dist::TensorOutput<T, R>(incoming_)));
    });
    migration.run_to_end();
  }

  void settle(const detail::dist::Placement* next) noexcept override {
    for (std::size_t slot = 0; next != nullptr && slot < parts_.size(); ++slot) {
      const Vertex v = cage_.hosted()[slot];
      using std::swap;
      if (next->hosts[v] == cage_.cal().rank()) swap(incoming_[next->slots[v]], parts_[slot]);
    }
    if (next != nullptr) parts_.swap(incoming_);
    incoming_.clear();
  }

  Cage cage_;
  Parts parts_;
  Parts incoming_;
};

}  // namespace weft
