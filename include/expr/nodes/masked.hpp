#pragma once

#include <expr/engine/copy/truths.hpp>
#include <expr/nodes/reshape.hpp>
#include <expr/nodes/take.hpp>
#include <expr/ops/arithmetic.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The row-major positions at which a mask was true when this was made. They are listed only if a
/// statement needs them.
template <int M>
struct TruePositions {
  using value_type = Index;
  static constexpr int rank = 1;
  static constexpr Needs needs{};

  Shape<1> shape;
  /// The flags, row-major. If they are few they lie in `few`, and this has no data.
  Memory<bool, M> mask;
  std::array<bool, tuning::held_mask> few;

  template <class N>
  static TruePositions of(const N& node) {
    refuse_distributed<N>();
    TruePositions own{{}, {node.shape, dense_strides(node.shape), nullptr}, {}};
    if (product(node.shape) > tuning::held_mask) own.mask = new_memory<bool>("eval", node.shape);
    assign(Memory<bool, M>(node.shape, own.mask.strides, const_cast<bool*>(own.flags().data())),
           node);
    own.shape[0] = count_true(own.flags());
    return own;
  }

  std::span<const bool> flags() const {
    return {mask.data != nullptr ? mask.data : few.data(),
            static_cast<std::size_t>(product(mask.shape))};
  }

  Plan& plan(Scratch& scratch) const {
    static constexpr Index stride = 1;
    const auto list = scratch.array<Index>(shape[0]);
    find_true(flags(), list);
    return memory_plan(shape, erased<Index>, list.data(), &stride, scratch);
  }

  /// Few of many flags may be true, and plans write one value without listing them.
  bool suits_direct() const { return product(mask.shape) <= tuning::elements_per_call; }

  /// It is only ever an input, so `out` is contiguous.
  void write(const Memory<Index, 1>& out, Frame& /*frame*/) const {
    find_true(flags(), {out.data, static_cast<std::size_t>(shape[0])});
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
      Strided flags{bytes_at(this->indices().flags().data()), &erased<bool>};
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
