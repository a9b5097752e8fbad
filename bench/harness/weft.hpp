#pragma once

#include <harness/contender.hpp>
#include <tensor/tensor.hpp>

namespace bench {

using namespace weft;

using V = Tensor<Real, 1>;
using M = Tensor<Real, 2>;
using Indices = Tensor<Index, 1>;

template <class T, int Rank>
struct Array<Tensor<T, Rank>> {
  static Tensor<T, Rank> make(const Extents& shape) {
    return with_extents<Rank>(shape, [](auto... extents) { return empty<T>({extents...}); });
  }
};

}  // namespace bench
