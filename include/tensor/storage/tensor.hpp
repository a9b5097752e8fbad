#pragma once

#include <expr/nodes/exp.hpp>

namespace weft {  // for all targets

/// A row-major array of rank `R` that owns its elements. It is a value: a copy is a deep copy.
/// Views and expressions share its storage, so they can outlive it.
template <class T, int R>
class Tensor {
  static_assert(detail::check_element<T>());
  using Storage = detail::Memory<T, R>;

 public:
  using value_type = T;
  static constexpr int rank = R;
  static constexpr bool is_expression = true;
  static constexpr bool is_dense = true;

  /// No elements; at rank 0, a zero.
  WEFT_PER_TARGET Tensor()
      : memory_(R == 0 ? detail::new_memory<T>("Tensor", Shape<R>{}, detail::Contents::zero)
                       : nothing()) {}

  /// From values in braces, one level for each axis.
  WEFT_PER_TARGET Tensor(detail::Nested<T, R> values)  // NOLINT(google-explicit-constructor)
      : memory_(detail::from_braces<T, R>(values)) {}

  /// Refuses `Tensor<float, 2> w({288, 768})`.
  template <std::size_t N>
  requires(R > 1) explicit Tensor(const detail::Braced<N>& /*shape*/) {
    static_assert(N == 0,
                  "weft: a tensor's braces hold its values; for a shape, use zeros<T>({...}) or "
                  "empty<T>({...})");
  }

  /// Evaluates an expression of the same rank.
  template <Expression E>
  WEFT_PER_TARGET Tensor(const E& source)  // NOLINT(google-explicit-constructor)
      : memory_(values_of(source)) {}

  /// Adopts row-major memory; the factories use it.
  WEFT_PER_TARGET explicit Tensor(Storage memory) : memory_(std::move(memory)) {
    if (memory_.owner.is_empty()) memory_.owner = detail::Owner::nobody();
  }

  WEFT_PER_TARGET Tensor(const Tensor& other) : memory_(detail::evaluate<T>(other.memory_)) {}
  /// Leaves `other` empty; at rank 0, where nothing is empty, it copies.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that copy allocates
  WEFT_PER_TARGET Tensor(Tensor&& other) noexcept(R > 0) : memory_(other.release()) {}
  WEFT_PER_TARGET ~Tensor() = default;

  /// Takes the source's shape and values, in the present storage if the shape is unchanged.
  template <Expression E>
  WEFT_SHARED_INLINE Tensor& operator=(const E& source) {
    if constexpr (check_rank<E>()) {
      // The source may read the old storage, and if it throws nothing has changed.
      Shape<R> wanted = detail::copy_of(source.shape());
      detail::Owner fresh;
      T* data = memory_.data;
      if (__builtin_expect(wanted != shape(), false)) {
        Storage made = detail::allocate_apart<T>("eval", detail::copy_of(wanted));
        fresh = std::move(made.owner);
        data = made.data;
      }
      Storage target(wanted, detail::dense_strides(wanted), data);
      detail::assign<true>(target, detail::source_node<T>(source));
      if (__builtin_expect(!fresh.is_empty(), false))
        memory_ = {wanted, target.strides, target.data, std::move(fresh)};
    }
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): overlap is handled for every source
  WEFT_PER_TARGET Tensor& operator=(const Tensor& other) { return operator=<Tensor>(other); }

  /// Takes over the storage of `other`, unless views of this tensor would then miss the new values.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it may copy
  WEFT_PER_TARGET Tensor& operator=(Tensor&& other) {
    if (other.shape() == shape() && (R == 0 || memory_.owner.is_shared())) return *this = other;
    memory_ = other.release();
    return *this;
  }

  WEFT_PER_TARGET Tensor& operator=(detail::Nested<T, R> values) requires(R > 0) {
    return operator=<Tensor>(Tensor(values));
  }

  /// Fills it.
  template <Element S>
  WEFT_SHARED_INLINE Tensor& operator=(S value) {
    View<T, R>{elements<T>({})} = value;
    return *this;
  }

  WEFT_SHARED_INLINE WEFT_PER_TARGET const Shape<R>& shape() const { return memory_.shape; }
  WEFT_SHARED_INLINE WEFT_PER_TARGET const Shape<R>& strides() const { return memory_.strides; }
  WEFT_SHARED_INLINE WEFT_PER_TARGET Index size() const { return detail::product(memory_.shape); }

  WEFT_SHARED_INLINE WEFT_PER_TARGET T* data() { return memory_.data; }
  WEFT_SHARED_INLINE WEFT_PER_TARGET const T* data() const { return memory_.data; }
  WEFT_PER_TARGET T* begin() { return data(); }
  WEFT_PER_TARGET T* end() { return data() + size(); }
  WEFT_PER_TARGET const T* begin() const { return data(); }
  WEFT_PER_TARGET const T* end() const { return data() + size(); }

  /// One element, given an integer for every axis; else a view, as in NumPy.
  template <class... Subscripts>
  WEFT_SHARED_INLINE decltype(auto) operator()(const Subscripts&... subscripts) {
    return subscript(*this, subscripts...);
  }
  template <class... Subscripts>
  WEFT_SHARED_INLINE decltype(auto) operator()(const Subscripts&... subscripts) const {
    return subscript(*this, subscripts...);
  }

  /// One element, with no wrapping and no check.
  WEFT_PER_TARGET T& unchecked(std::integral auto... indices) {
    return data()[offset<false>(indices...)];
  }
  WEFT_PER_TARGET const T& unchecked(std::integral auto... indices) const {
    return data()[offset<false>(indices...)];
  }

  /// The value of a tensor of one element.
  WEFT_PER_TARGET T item() const { return detail::only_element(memory_); }
  // NOLINTNEXTLINE(google-explicit-constructor): rank 0 converts to its scalar
  WEFT_PER_TARGET operator T() const requires(R == 0) { return item(); }

  WEFT_SHARED_INLINE WEFT_PER_TARGET Storage node() & { return elements<T>(share()); }
  WEFT_SHARED_INLINE WEFT_PER_TARGET detail::Memory<const T, R> node() const& {
    return elements<const T>(share());
  }

  /// The same without a share in the storage, for a statement that writes the tensor.
  WEFT_SHARED_INLINE WEFT_PER_TARGET Storage borrowed_node() { return elements<T>({}); }
  WEFT_SHARED_INLINE WEFT_PER_TARGET detail::Memory<const T, R> borrowed_node() const {
    return elements<const T>({});
  }

  /// Exchanges the storage, unless views of either tensor would then follow the other.
  WEFT_PER_TARGET friend void swap(Tensor& a, Tensor& b) noexcept {
    if (a.shape() == b.shape() && (a.memory_.owner.is_shared() || b.memory_.owner.is_shared())) {
      std::swap_ranges(a.begin(), a.end(), b.begin());
    } else {
      std::swap(a.memory_, b.memory_);
    }
  }

 private:
  template <class E>
  WEFT_PER_TARGET static constexpr bool check_rank() {
    static_assert(E::rank == R, "weft: the expression's rank differs from the tensor's");
    return E::rank == R;
  }

  template <class E>
  WEFT_SHARED_INLINE static Storage values_of(const E& source) {
    if constexpr (check_rank<E>()) {
      return detail::evaluate<T, true>(source.node());
    } else {
      return nothing();
    }
  }

  WEFT_SHARED_INLINE WEFT_PER_TARGET static Storage nothing() {
    return {{}, {}, nullptr, detail::Owner::nobody()};
  }

  /// A tensor always has an owner, which spares each of its views two tests.
  WEFT_SHARED_INLINE WEFT_PER_TARGET detail::Owner share() const {
    if (memory_.owner.is_empty()) __builtin_unreachable();
    return memory_.owner;
  }

  WEFT_PER_TARGET Storage release() {
    if constexpr (R == 0) {
      return detail::evaluate<T>(memory_);
    } else {
      return std::exchange(memory_, nothing());
    }
  }

  /// The last two strides are spelled out, so that loops and checks are compiled for them.
  template <class U>
  WEFT_SHARED_INLINE detail::Memory<U, R> elements(detail::Owner owner) const {
    Shape<R> steps = detail::copy_of(strides());
    if constexpr (R > 0) steps[R - 1] = 1;
    if constexpr (R > 1) steps[R - 2] = shape()[R - 1];
    return {shape(), steps, memory_.data, std::move(owner)};
  }

  template <bool Checked>
  WEFT_SHARED_INLINE Index offset(const auto&... indices) const {
    return detail::element_offset<Checked>(shape(), elements<T>({}).strides, indices...);
  }

  template <class... Subscripts>
  WEFT_SHARED_INLINE static decltype(auto) subscript(auto& self, const Subscripts&... subscripts) {
    if constexpr (detail::Subscripting<R, Subscripts...>::picks_element) {
      return self.data()[self.template offset<true>(subscripts...)];
    } else {
      return Exp(detail::subscript(self.node(), subscripts...));
    }
  }

  Storage memory_;
};

template <Expression E>
Tensor(const E&) -> Tensor<typename E::value_type, E::rank>;

}  // namespace weft

namespace weft::inline WEFT_TARGET {

/// The values of `e`, now, in a new tensor.
template <Expression E>
Tensor<typename E::value_type, E::rank> eval(const E& e) {
  return e;
}

}  // namespace weft::inline WEFT_TARGET

namespace std {

/// The general one would move each tensor's storage, and its views with it, to the other.
template <class T, int R>
WEFT_PER_TARGET void swap(weft::Tensor<T, R>& a, weft::Tensor<T, R>& b) noexcept {
  swap(a, b);
}

}  // namespace std
