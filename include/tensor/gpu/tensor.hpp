#pragma once

#include <tensor/gpu/assign.hpp>
#include <tensor/storage/view.hpp>

namespace weft::inline WEFT_TARGET {

/// A base of `gpu::Tensor`, which lets `sum(a)` on one find `weft::sum`.
struct GpuTag {};

namespace gpu {

/// Strided memory on the GPU. It shares ownership of a tensor's storage; `const T` is read-only.
template <class T, int R>
using View = Exp<detail::GpuMemory<T, R>>;

/// A row-major array in the GPU's memory. As a `weft::Tensor` is, it is a value: a copy is a deep
/// copy, and views and expressions share its storage.
template <class T, int R>
class Tensor : public GpuTag {
  static_assert(detail::check_element<T>());
  using Storage = detail::GpuMemory<T, R>;

 public:
  using value_type = T;
  static constexpr int rank = R;
  static constexpr bool is_expression = true;

  /// No elements; at rank 0, a zero.
  Tensor() {
    if constexpr (R == 0) memory_ = evaluate(detail::Scalar<T>{});
  }

  /// From values in braces, one level for each axis.
  Tensor(detail::Nested<T, R> values)  // NOLINT(google-explicit-constructor)
      : Tensor(weft::Tensor<T, R>(values)) {}

  /// Evaluates an expression of the same rank. One of host memory is uploaded.
  template <Expression E>
  Tensor(const E& source) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::same_as<E, weft::Tensor<T, R>>) {
      // It has no gaps to close, so the file is spared compiling the CPU's engine.
      memory_ = detail::device::new_memory<T>("eval", source.shape());
      if (size() > 0) detail::device::upload_dense(memory_, source.data());
    } else if constexpr (check_rank<E>()) {
      memory_ = evaluate(source.node());
    }
  }

  /// Adopts row-major memory; the factories use it.
  explicit Tensor(Storage memory) : memory_(std::move(memory)) {}

  Tensor(const Tensor& other) : GpuTag(), memory_(evaluate(other.node())) {}
  /// Leaves `other` empty; at rank 0, where nothing is empty, it copies.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that copy allocates
  Tensor(Tensor&& other) noexcept(R > 0) : memory_(other.release()) {}
  ~Tensor() = default;

  /// Takes the source's shape and values, in the present storage if the shape is unchanged.
  template <Expression E>
  Tensor& operator=(const E& source) {
    if constexpr (check_rank<E>()) {
      if (source.shape() == shape()) {
        detail::assign(memory_, source.node());
      } else {
        memory_ = evaluate(source.node());
      }
    }
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): overlap is handled for every source
  Tensor& operator=(const Tensor& other) { return operator=<Tensor>(other); }

  /// Takes over the storage of `other`, unless views of this tensor would then miss the new values.
  Tensor& operator=(Tensor&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (other.shape() == shape() && (R == 0 || memory_.owner.is_shared())) return *this = other;
    memory_ = other.release();
    return *this;
  }

  Tensor& operator=(detail::Nested<T, R> values) requires(R > 0) {
    return *this = weft::Tensor<T, R>(values);
  }

  /// Fills it.
  template <Element S>
  Tensor& operator=(S value) {
    View<T, R>{memory_} = value;
    return *this;
  }

  const Shape<R>& shape() const { return memory_.shape; }
  const Shape<R>& strides() const { return memory_.strides; }
  Index size() const { return detail::product(memory_.shape); }

  /// A pointer for the GPU, which the host must not follow.
  T* data() { return memory_.data; }
  const T* data() const { return memory_.data; }

  /// A view, as in NumPy. An integer for every axis gives one of rank 0, which can be read and
  /// assigned.
  decltype(auto) operator()(const auto&... subscripts) { return Exp(node())(subscripts...); }
  decltype(auto) operator()(const auto&... subscripts) const { return Exp(node())(subscripts...); }

  /// The value of a tensor of one element. It waits.
  T item() const { return detail::only_element(node()); }
  // NOLINTNEXTLINE(google-explicit-constructor): rank 0 converts to its scalar
  operator T() const requires(R == 0) { return item(); }

  Storage node() & { return memory_; }
  detail::GpuMemory<const T, R> node() const& { return memory_.read_only(); }

  /// Exchanges the storage, unless views of either tensor would then follow the other.
  friend void swap(Tensor& a, Tensor& b) {
    if (a.shape() == b.shape() && (a.memory_.owner.is_shared() || b.memory_.owner.is_shared())) {
      const Tensor kept = a;
      a = b;
      b = kept;
    } else {
      std::swap(a.memory_, b.memory_);
    }
  }

 private:
  template <class E>
  static constexpr bool check_rank() {
    static_assert(E::rank == R, "weft: the expression's rank differs from the tensor's");
    return E::rank == R;
  }

  static Storage evaluate(const auto& source) {
    Storage made = detail::device::new_memory<T>("eval", source.shape);
    detail::assign(made, source);
    return made;
  }

  Storage release() {
    if constexpr (R == 0) {
      return evaluate(memory_.read_only());
    } else {
      return std::exchange(memory_, Storage{});
    }
  }

  Storage memory_;
};

template <Expression E>
Tensor(const E&) -> Tensor<typename E::value_type, E::rank>;

}  // namespace gpu

/// The values of an expression on the GPU, in a new tensor there.
template <Expression E>
requires detail::on_gpu<detail::OwnNode<const E&>> gpu::Tensor<typename E::value_type, E::rank>
eval(const E& e) {
  return e;
}

}  // namespace weft::inline WEFT_TARGET

namespace std {

/// The general one would move each tensor's storage, and its views with it, to the other.
template <class T, int R>
void swap(weft::gpu::Tensor<T, R>& a, weft::gpu::Tensor<T, R>& b) {
  swap(a, b);
}

}  // namespace std
