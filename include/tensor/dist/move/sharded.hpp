#pragma once

#include <tensor/dist/move/arrangements.hpp>
#include <tensor/dist/transfer/outputs.hpp>

#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {

/// One tensor for each vertex that this peer hosts; they may differ in shape, and start empty.
/// `Cage::remap` moves them along with their vertices. A copy is a deep copy.
template <class T, int R>
class Sharded final {
 public:
  using value_type = T;
  static constexpr int rank = R;

  /// Leave `made_at` alone: it lets `remap` see that peers made their objects in different orders.
  explicit Sharded(const Cage& cage, int made_at = __builtin_LINE())
      : data_(std::make_unique<Data>(cage, Parts(cage.hosted().size()), made_at)) {}
  Sharded(const Sharded& other, int made_at = __builtin_LINE())
      : data_(std::make_unique<Data>(other.cage(), other.data().parts, made_at)) {}
  /// Leaves `other` fit only to be assigned to or destroyed.
  Sharded(Sharded&& other) noexcept = default;
  Sharded& operator=(Sharded other) noexcept { return data_.swap(other.data_), *this; }

  /// Throws `IndexError` unless this peer hosts `v`.
  Tensor<T, R>& operator[](Vertex v) { return parts()[cage().slot("Sharded", v)]; }
  const Tensor<T, R>& operator[](Vertex v) const { return parts()[cage().slot("Sharded", v)]; }

  const Cage& cage() const { return data().cage; }

  /// The tensors in the order of `cage().hosted()`.
  std::span<Tensor<T, R>> parts() { return data().parts; }
  std::span<const Tensor<T, R>> parts() const { return data().parts; }

  friend void swap(Sharded& a, Sharded& b) noexcept { a.data_.swap(b.data_); }

 private:
  using Parts = std::vector<Tensor<T, R>>;

  /// The cage lists these in the order they were made, whichever `Sharded` holds each now.
  struct Data final : detail::dist::Resident {
    Data(Cage home, Parts given, int made_at) : cage(std::move(home)), parts(std::move(given)) {
      line = made_at;
      cage.state().residents.push_back(this);
    }
    ~Data() { std::erase(cage.state().residents, static_cast<Resident*>(this)); }

    void fetch(const detail::dist::Placement& next) override {
      detail::dist::Mover migration(detail::dist::Group(cage), {"remap"},
                                    [&](auto& mover) { arrange_remap(mover, next); });
      detail::dist::Workspace& workspace = migration.workspace;
      migration.attempt([&] {
        incoming.resize(next.parts_of_peer[cage.cal().rank()].size());
        const auto plans = workspace.array<detail::Plan*>(parts.size());
        for (std::size_t slot = 0; slot < plans.size(); ++slot)
          plans[slot] = &plan_in_place(parts[slot], workspace);
        migration.bind({detail::dist::tensor_type<T, R>, plans},
                       workspace.hold(detail::dist::TensorOutput<T, R>(incoming)));
      });
      migration.run_to_end();
    }

    void settle(const detail::dist::Placement* next) noexcept override {
      for (std::size_t slot = 0; next != nullptr && slot < parts.size(); ++slot) {
        const Vertex v = cage.hosted()[slot];
        using std::swap;
        if (next->hosts[v] == cage.cal().rank()) swap(incoming[next->slots[v]], parts[slot]);
      }
      if (next != nullptr) parts.swap(incoming);
      incoming.clear();
    }

    Cage cage;
    Parts parts;
    Parts incoming;
  };

  Data& data() const {
    if (!data_) detail::fail<Error>("Sharded: it has been moved from");
    return *data_;
  }

  std::unique_ptr<Data> data_;
};

}  // namespace weft::inline WEFT_TARGET
