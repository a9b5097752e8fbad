#pragma once

#include <expr/engine/copy/truths.hpp>
#include <expr/nodes/reshape.hpp>
#include <expr/nodes/take.hpp>
#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The row-major positions at which a mask was true when this was made. They are listed only if a
/// plan needs them.
template <int M>
struct TruePositions {
  using value_type = Index;
  static constexpr int rank = 1;

  Shape<1> shape;
  Memory<const bool, M> mask;

  template <class N>
  static TruePositions of(const N& node) {
    TruePositions positions{{}, read_only(evaluate<bool>(node))};
    positions.shape[0] = count_true(positions.flags());
    return positions;
  }

  std::span<const bool> flags() const {
    return {mask.data, static_cast<std::size_t>(product(mask.shape))};
  }

  Plan& plan(Scratch& scratch) const {
    static constexpr Index stride = 1;
    const auto list = scratch.array<Index>(shape[0]);
    find_true(flags(), list);
    return memory_plan(shape, erased<Index>, list.data(), &stride, scratch);
  }
};

/// The elements that a mask of rank `M` selects: a `Take` from those axes made into one.
template <int M, class Taken>
struct Masked : Taken {
  auto with(auto... others) const {
    return Masked<M, decltype(Taken::with(others...))>{Taken::with(std::move(others)...)};
  }

  template <class Source>
  void put(const Source& source) const {
    if constexpr (Source::rank == 0) {
      // One value needs no positions.
      const ValueOf<Taken> value = only_element(source);
      const auto& mask = this->indices().mask;
      Strided flags{bytes_at(mask.data), &erased<bool>};
      std::copy_n(mask.strides.begin(), M, flags.stride.begin() + this->how.axis);
      Scratch scratch;
      write_flagged(unmerged().plan(scratch), {bytes_at(&value), &erased<ValueOf<Taken>>}, flags,
                    scratch);
    } else {
      Taken::put(source);
    }
  }

 private:
  const auto& unmerged() const {
    if constexpr (M == 1) {
      return this->table();
    } else {
      return child(this->table());
    }
  }
};

/// Selects from the axes of `node` that start at `axis`.
template <class N, class Mask>
auto make_masked(const char* operation, N node, const Mask& mask, int axis) {
  const auto extents = std::span<const Index>(node.shape).subspan(axis, Mask::rank);
  if (!std::equal(extents.begin(), extents.end(), mask.shape.begin())) {
    fail<ShapeError>(operation, ": a mask of shape ", mask.shape, " does not fit shape ",
                     node.shape, " at axis ", axis);
  }
  auto gather = make_take<false>(operation, merge_axes<Mask::rank>(std::move(node), axis),
                                 TruePositions<Mask::rank>::of(mask), axis);
  gather.how.valid = true;
  return Masked<Mask::rank, decltype(gather)>{std::move(gather)};
}

}  // namespace weft::inline WEFT_TARGET::detail
