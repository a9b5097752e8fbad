#pragma once

#include <expr/nodes/node.hpp>

namespace weft::any_target {

/// Strided memory, and a share in whatever owns it. `T` is const if it is read-only.
template <class T, int R>
struct Memory {
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = R;
  static constexpr bool writable = !std::is_const_v<T>;
  using Mutable = Memory<value_type, R>;

  Shape<R> shape;
  /// In elements.
  Shape<R> strides;
  T* data;
  Owner owner;

  // Not an aggregate, or braces that were meant as a shape could fill it.
  WEFT_PER_TARGET Memory() : shape{}, strides{}, data(nullptr) {}
  WEFT_SHARED_INLINE Memory(const Shape<R>& extents, const Shape<R>& steps, T* first,
                            Owner share = {})
      : shape(copy_of(extents)), strides(copy_of(steps)), data(first), owner(std::move(share)) {}

  WEFT_VALUE_WITH(WEFT_SHARED_INLINE, Memory);

  WEFT_PER_TARGET Plan& plan(Scratch& scratch) const {
    return memory_plan(shape, erased<T>, data, strides.data(), scratch);
  }

  WEFT_SHARED_INLINE Region region() const {
    return {data, sizeof(T), sizeof(T), shape, strides.data()};
  }

  /// Whether it is row-major without gaps.
  WEFT_PER_TARGET bool is_dense() const {
    Index expected = 1;
    for (int axis = R - 1; axis >= 0; expected *= shape[axis--]) {
      if (strides[axis] != expected && shape[axis] != 1) return false;
    }
    return true;
  }
};

}  // namespace weft::any_target

namespace weft::inline WEFT_TARGET::detail {

template <class N>
inline constexpr bool is_memory = false;
template <class T, int R>
inline constexpr bool is_memory<Memory<T, R>> = true;

/// New row-major memory.
template <class T, int R>
Memory<T, R> new_memory(const char* operation, const Shape<R>& shape,
                        Contents contents = Contents::unset) {
  check_shape(operation, shape, 2 * sizeof(T));
  auto [owner, data] = allocate(product(shape) * Index{sizeof(T)}, contents);
  return {shape, dense_strides(shape), reinterpret_cast<T*>(data), std::move(owner)};
}

/// The same from a small statement, whose shape can then stay in registers.
template <class T, int R>
[[gnu::noinline]] Memory<T, R> allocate_apart(const char* operation, Shape<R> shape) {
  return new_memory<T>(operation, shape);
}

template <class T>
struct Scalar {
  using value_type = T;
  static constexpr int rank = 0;
  static constexpr Shape<0> shape{};

  T value;

  Plan& plan(Scratch& scratch) const { return constant_plan(shape, value, scratch); }
};

template <class N>
inline constexpr bool is_scalar = false;
template <class T>
inline constexpr bool is_scalar<Scalar<T>> = true;

/// `first + strides · index`: the stuff of `arange`, `eye`, `tril` and random numbers. Only a
/// vectorised `Map` can read it, so get one through `positions`.
template <int R>
struct Positions {
  using value_type = Index;
  static constexpr int rank = R;

  Shape<R> shape;
  Shape<R> strides;
  Index first;

  Plan& plan(Scratch& scratch) const {
    return memory_plan(shape, erased_position, position_address(first), strides.data(), scratch);
  }
};

template <class N>
inline constexpr bool is_positions = false;
template <int R>
inline constexpr bool is_positions<Positions<R>> = true;

/// The input that stands for the table of a `Lookup`.
template <class T>
struct TableInput {
  using value_type = T;
  static constexpr int rank = 0;
  static constexpr Shape<0> shape{};

  const T* data;
  Index extent, stride;

  Plan& plan(Scratch& scratch) const {
    return scratch.make<TablePlan>(scratch.make<MemoryPlan>(
        std::span(&scratch.make<Index>(extent), 1), erased<T>, data, &stride));
  }
};

template <class N>
inline constexpr bool is_table = false;
template <class T>
inline constexpr bool is_table<TableInput<T>> = true;

/// It takes copies, so that the originals can stay in registers.
template <class A, class B>
[[gnu::noinline]] bool may_share_a_byte(A a, B b) {
  if (static_cast<const void*>(a.data) == b.data)
    return product(a.shape) > 0 && product(b.shape) > 0;
  return may_overlap(a.region(), b.region());
}

/// How hard to look for a shared byte. Two columns of one matrix have ranges that meet.
enum class Test { ranges, bytes };

/// Whether any memory in one node, here or on a GPU, may share a byte with any in another.
template <Test How = Test::bytes, class A, class B>
WEFT_INLINE bool may_meet(const A& a, const B& b) {
  bool found = false;
  if constexpr (!is_memory<A> && !GpuLeaf<A>) {
    for_each_child(
        a, [&](const auto& each) WEFT_INLINE_LAMBDA { found = found || may_meet<How>(each, b); });
  } else if constexpr (!is_memory<B> && !GpuLeaf<B>) {
    for_each_child(
        b, [&](const auto& each) WEFT_INLINE_LAMBDA { found = found || may_meet<How>(a, each); });
  } else {
    found = !usually(!a.region().range().meets(b.region().range()));
    if constexpr (How == Test::bytes) {
      found =
          found && may_share_a_byte(Memory<const ValueOf<A>, A::rank>(a.shape, a.strides, a.data),
                                    Memory<const ValueOf<B>, B::rank>(b.shape, b.strides, b.data));
    }
  }
  return found;
}

template <class N>
WEFT_INLINE auto read_only(N node) {
  if constexpr (is_memory<N>) {
    return Memory<const ValueOf<N>, N::rank>{node.shape, node.strides, node.data,
                                             std::move(node.owner)};
  } else if constexpr (GpuLeaf<N> || DistributedLeaf<N>) {
    return node.read_only();
  } else if constexpr (WritableNode<N> || PuttingNode<N>) {
    return ReadOnly<N>{std::move(node)};
  } else {
    return node;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
