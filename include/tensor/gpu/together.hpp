#pragma once

#include <tensor/gpu/tensor.hpp>
#include <tensor/storage/together.hpp>

#include <optional>

// Several results of one assignment. Each has launches of its own, and they share their stages.

namespace weft::inline WEFT_TARGET::detail {

template <class E>
requires on_gpu<OwnNode<const E&>>
struct Evaluated<E> {
  using type = gpu::Tensor<ValueOf<E>, E::rank>;
};

/// A tensor that must change its shape gets its new storage last.
template <class T, int R>
struct JointTarget<gpu::Tensor<T, R>> {
  template <class Source>
  JointTarget(gpu::Tensor<T, R>& out, const Source& source) : tensor(out), node(out.node()) {
    if constexpr (is_shaped_by<R, Source>()) {
      if (source.shape() != out.shape()) node = device::new_memory<T>("together", source.shape());
    }
  }
  void commit() {
    if (node.shape != tensor.shape()) tensor = gpu::Tensor<T, R>(std::move(node));
  }

  gpu::Tensor<T, R>& tensor;
  GpuMemory<T, R> node;
};

namespace device {

/// Writes one result now if that is safe. Else it returns the values, to be assigned later.
template <class Out, class Source>
auto start_result(const Out& out, const Source& source, bool waits, Statement& statement) {
  std::optional<GpuMemory<ValueOf<Out>, Source::rank>> waiting;
  if (product(out.shape) == 0) return waiting;
  if constexpr (GpuLeaf<Out> && !reads_host<Source>()) {
    if (!waits) return write(out, source, statement), waiting;
  }
  waiting = statement.room<ValueOf<Out>>(source.shape);
  if constexpr (reads_host<Source>()) {
    assign(*waiting, source);
  } else {
    write(*waiting, source, statement);
  }
  return waiting;
}

}  // namespace device

/// What `together` does if any side is on the GPU.
template <int... I, class... Outs, class... Sources>
void assign_together_on_gpu(Ints<I...> /*each*/, JointResult<Outs, Sources>... results) {
  (check_fit(results.source.shape, results.out.shape), ...);
  if (destinations_meet(results...)) fail<Error>("together: the destinations overlap");
  device::Statement statement;
  // Braces go from left to right.
  const std::tuple waiting{device::start_result(results.out, results.source,
                                                is_read_later<I>(results...), statement)...};
  ((std::get<I>(waiting) ? assign(results.out, std::get<I>(waiting)->read_only()) : void()), ...);
}

}  // namespace weft::inline WEFT_TARGET::detail
