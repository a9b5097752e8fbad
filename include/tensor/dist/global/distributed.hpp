#pragma once

#include <tensor/dist/global/updates.hpp>
#include <tensor/dist/transfer/sink.hpp>

namespace weft::inline WEFT_TARGET {

/// The axes on which a `Distributed` is divided among the peers. With none, each holds all of it.
class cut {  // NOLINT(readability-identifier-naming): reads like a keyword argument
 public:
  cut(std::initializer_list<Index> axes) : axes_(axes) {}
  cut() = default;
  explicit cut(std::vector<Index> axes) : axes_(std::move(axes)) {}

  const std::vector<Index>& axes() const { return axes_; }
  bool operator==(const cut&) const = default;

 private:
  std::vector<Index> axes_;
};

/// An expression that reads a `Distributed`.
template <class E>
concept DistributedExpression =
    Expression<E> && detail::is_distributed < detail::OwnNode < const std::remove_cvref_t<E>
& >> ;

/// Elements of a `Distributed` that are on this peer, and the global index of the first.
template <class T, int R>
struct LocalBlock {
  Shape<R> offset;
  View<T, R> values;
};

/// One array of which each peer holds a part. It is a value, as a `Tensor` is. Making, copying and
/// assigning it are collective, as is any statement that reads it.
template <class T, int R>
class Distributed {
  static_assert(Element<T>, "weft: a Distributed holds the same types of element as a Tensor");
  using Array = detail::global::Array;
  using Partition = detail::global::Partition;
  static constexpr detail::AxisSet first_axis = R > 0 ? 1 : 0;

 public:
  using value_type = T;
  static constexpr int rank = R;
  static constexpr bool is_expression = true;

  /// No peers and no elements, until a distributed expression is assigned to it.
  Distributed() = default;

  /// Zeros, cut evenly on axis 0 or on `axes`.
  Distributed(Cal& cal, const Shape<R>& shape,
              const weft::cut& axes = R > 0 ? weft::cut{0} : weft::cut{})
      : Distributed(made(cal, [&] {
          detail::check_shape("Distributed", shape, 2 * sizeof(T));
          return Partition::even(detail::Box(shape), detail::axis_set("cut", axes.axes(), R), cal);
        })) {}

  /// Zeros, with a `block_of` axis 0 for each vertex, on the peer that hosts it now.
  Distributed(const Cage& cage, const Shape<R>& shape) requires(R > 0)
      : Distributed(made(cage.cal(), [&] {
          detail::check_shape("Distributed", shape, 2 * sizeof(T));
          Partition partition{detail::Box(shape), first_axis, {}, cage.state().placement->hosts};
          if (cage.size() == 0) detail::fail<ShapeError>("Distributed: the cage has no vertices");
          for (Index v = 0; v <= cage.size(); ++v)
            partition.seams[0].push_back(detail::part_start(shape[0], cage.size(), v));
          return partition;
        })) {}

  /// Evaluates an expression, which gives it its peers and its cut.
  template <DistributedExpression E>
  Distributed(const E& source) {  // NOLINT(google-explicit-constructor)
    static_assert(E::rank == R, "weft: the expression's rank differs from the array's");
    const auto node = converted(source);
    const Array& like = *detail::global::first_array(node);
    const bool stays_whole = source.size() <= std::max(detail::tuning::replicated_elements,
                                                       like.cut == 0 ? like.whole.size() : 0);
    adopt(detail::global::evaluate_distributed(*like.cal, node, stays_whole ? 0 : first_axis));
  }

  /// Adopts an array; the library's own functions use it.
  explicit Distributed(detail::global::SharedArray array) { adopt(std::move(array)); }

  Distributed(const Distributed& other) {
    if (other.array_)
      adopt(made(
          other.cal(), [&] { return Partition(*other.array_); }, &*other.array_));
  }
  Distributed(Distributed&& other) noexcept
      : shape_(std::exchange(other.shape_, {})), array_(std::move(other.array_)) {}
  ~Distributed() = default;

  /// Takes the source's shape and values. It keeps its storage and its cut if the shape is
  /// unchanged.
  template <Expression E>
  Distributed& operator=(const E& source) {
    static_assert(E::rank == R, "weft: the expression's rank differs from the array's");
    if (array_ && source.shape() == shape_) {
      detail::assign(node(), source.node());
    } else if constexpr (DistributedExpression<E>) {
      adopt(Distributed(source).array_);
    } else {
      adopt(
          detail::global::evaluate_distributed(cal(), converted(source), array_ ? array_->cut : 0));
    }
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): overlap is handled for every source
  Distributed& operator=(const Distributed& other) {
    return other.array_ ? operator=<Distributed>(other) : *this = Distributed();
  }

  /// Takes over the storage of `other`, unless views of this array would then miss the new values.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it may copy
  Distributed& operator=(Distributed&& other) {
    if (other.array_ && other.shape_ == shape_ && is_viewed()) return operator=<Distributed>(other);
    shape_ = std::exchange(other.shape_, {});
    array_ = std::move(other.array_);
    return *this;
  }

  /// Fills it.
  template <Element S>
  Distributed& operator=(S value) {
    Exp{node()} = value;
    return *this;
  }

  const Shape<R>& shape() const { return shape_; }
  Index size() const { return detail::product(shape_); }
  Cal& cal() const { return *node().held().cal; }

  weft::cut cut() const {
    std::vector<Index> axes;
    for (int axis = 0; array_ && axis < R; ++axis) {
      if (detail::contains(array_->cut, axis)) axes.push_back(axis);
    }
    return weft::cut(std::move(axes));
  }

  /// This peer's blocks, none of which is empty. Using them involves no other peer.
  std::vector<LocalBlock<T, R>> blocks() { return blocks_as<T>(); }
  std::vector<LocalBlock<const T, R>> blocks() const { return blocks_as<const T>(); }

  /// A view, as in NumPy. An integer for every axis gives one of rank 0, which converts to a
  /// number.
  template <class... Subscripts>
  WEFT_INLINE auto operator()(const Subscripts&... subscripts) {
    return Exp{node()}(subscripts...);
  }
  template <class... Subscripts>
  WEFT_INLINE auto operator()(const Subscripts&... subscripts) const {
    return Exp{node()}(subscripts...);
  }

  /// The value of an array of one element.
  T item() const { return detail::only_element(node()); }
  // NOLINTNEXTLINE(google-explicit-constructor): rank 0 converts to its scalar
  operator T() const requires(R == 0) { return item(); }

  WEFT_INLINE auto node() & { return detail::global::ArrayView<T, R, R>::of(shape_, array_); }
  WEFT_INLINE auto node() const& {
    return detail::global::ArrayView<const T, R, R>::of(shape_, array_);
  }

  /// Exchanges the storage, unless views of either array would then follow the other.
  friend void swap(Distributed& a, Distributed& b) {
    if (a.array_ && b.array_ && a.shape_ == b.shape_ && (a.is_viewed() || b.is_viewed())) {
      const Distributed kept = a;
      a = b;
      b = kept;
    } else {
      std::swap(a.shape_, b.shape_);
      std::swap(a.array_, b.array_);
    }
  }

 private:
  static detail::global::SharedArray made(Cal& cal, detail::FunctionRef<Partition()> partition,
                                          const Array* values = nullptr) {
    return detail::global::new_array(cal, partition, detail::erased<T>,
                                     detail::global::signature<Distributed>(), values);
  }

  template <class E>
  static auto converted(const E& source) {
    detail::check_assignable<T, detail::ValueOf<E>>();
    return detail::convert_node<T>(source.node());
  }

  void adopt(detail::global::SharedArray array) {
    for (int axis = 0; axis < R; ++axis) shape_[axis] = array->whole.extent[axis];
    array_ = std::move(array);
  }

  bool is_viewed() const { return array_.is_shared(); }

  template <class U>
  std::vector<LocalBlock<U, R>> blocks_as() const {
    std::vector<LocalBlock<U, R>> all;
    if (!array_) return all;
    for (const auto& [box, memory, owner] : array_->slabs) {
      Shape<R> offset{}, extent{};
      for (int axis = 0; axis < R; ++axis)
        offset[axis] = box.offset[axis], extent[axis] = box.extent[axis];
      all.push_back({offset, View<U, R>({extent, detail::dense_strides(extent),
                                         reinterpret_cast<U*>(memory.data), owner})});
    }
    return all;
  }

  Shape<R> shape_{};
  detail::global::SharedArray array_;
};

template <DistributedExpression E>
Distributed(const E&) -> Distributed<typename E::value_type, E::rank>;

/// The values of `e`, now, in a new distributed array.
template <Expression E>
requires DistributedExpression<E> Distributed<typename E::value_type, E::rank> eval(const E& e) {
  return e;
}

/// A sink that gives `out`, on peer `root` alone, all of a distributed expression.
template <class T, int R>
auto gather(Cal& cal, int root, Tensor<T, R>& out) {
  return Sink([&cal, root, &out]<class E>(const E& source) {
    static_assert(
        DistributedExpression<E> && E::rank == R,
        "weft: gather without an axis takes a distributed expression of the output's rank");
    using namespace detail;
    check_assignable<T, ValueOf<E>>();
    const auto node = convert_node<T>(source.node());
    Memory<T, R> values(node.shape, {}, nullptr);
    global::Statement statement(cal, global::signature<E>() + root, true);
    statement.run([&] {
      if (root < 0 || root >= cal.size())
        fail<IndexError>("gather: the root is peer ", root, ", but there are only ", cal.size());
      if (cal.rank() == root) values = new_memory<T>("gather", node.shape);
      statement.assign(values.plan(statement.scratch), node.plan(statement.scratch), root);
    });
    if (cal.rank() == root) out = Tensor<T, R>(std::move(values));
  });
}

/// Says what `destination = source` would move, as this peer sees it. It is not collective.
template <Expression Destination, Expression Source>
requires DistributedExpression<Destination> || DistributedExpression<Source> std::string explain(
    const Destination& destination, const Source& source) {
  using T = detail::ValueOf<Destination>;
  static_assert(!detail::PuttingNode<detail::OwnNode<const Destination&>>,
                "weft: explain cannot tell where indices would write");
  std::string text =
      detail::message("assigns ", detail::type_name<T>(), " ", destination.shape(), "\n");
  detail::global::assign_distributed(destination.node(), detail::convert_node<T>(source.node()),
                                     &text);
  return text;
}

}  // namespace weft::inline WEFT_TARGET

namespace std {

/// The general one would move each array's storage, and its views with it, to the other.
template <class T, int R>
void swap(weft::Distributed<T, R>& a, weft::Distributed<T, R>& b) {
  swap(a, b);
}

}  // namespace std
