#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/scans.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {

template <class E>
struct Weights {
  E values;
};

/// Marks an expression as the weights of another: how often each of its elements counts.
template <Expression E>
auto weights(E&& e) {
  auto values = Exp(detail::operand_node(std::forward<E>(e)));
  return Weights<decltype(values)>{std::move(values)};
}

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_weight(const char* operation,
                                                               double weight) {
  fail<Error>(operation, ": a weight is ", weight, ", but weights cannot be negative or NaN");
}

/// The elements of `e` as `T`, in memory with any strides: its own if they are there already.
template <class T, class E>
Memory<const T, rank_of<E>> in_memory(const E& e) {
  auto node = operand_as<T>(e);
  if constexpr (is_memory<decltype(node)>) {
    return node;
  } else {
    return read_only(evaluate<T>(node));
  }
}

/// The same, row-major without gaps.
template <class T, class E>
Memory<const T, rank_of<E>> in_dense_memory(const E& e) {
  auto memory = in_memory<T>(e);
  return memory.is_dense() ? memory : read_only(evaluate<T>(memory));
}

/// The first `size` elements of `tensor`, in a tensor of their own.
template <class T>
Tensor<T, 1> first_of(const Tensor<T, 1>& tensor, Index size) {
  return tensor(range(0, size));
}

inline void check_same_shape(const char* operation, std::span<const Index> a,
                             std::span<const Index> b) {
  if (std::equal(a.begin(), a.end(), b.begin(), b.end())) return;
  fail<ShapeError>(operation, ": shapes ", a, " and ", b, " must be equal");
}

/// Gives runs of an expression's elements, in row-major order, to any thread.
template <class T>
class FlatReader {
 public:
  Index size() const { return plan_->size(); }

  /// `count` elements from number `first` on. They last until the caller's scope ends.
  const T* read(Index first, Index count, Scratch& scratch) const {
    const Box box = plan_->whole().clipped(0, first, first + count);
    Strided memory = plan_->read(box, scratch);
    if (memory.stride[0] != sizeof(T)) {
      const Strided packed = scratch.take(erased<T>, box);
      copy(box, packed, std::exchange(memory, packed));
    }
    return reinterpret_cast<const T*>(memory.data);
  }

 protected:
  const Plan* plan_ = nullptr;
};

/// A reader, with the node and the plan behind it.
template <class N>
class NodeReader : public FlatReader<ValueOf<N>> {
 public:
  explicit NodeReader(N node) : node_(std::move(node)) {
    this->plan_ = &prepared(node_.plan(scratch_), scratch_);
  }

 private:
  N node_;
  Scratch scratch_;
};

template <class N>
auto reading(N node) {
  return NodeReader(ravel(Exp(std::move(node))).node());
}

/// A reader of `node`, broadcast to `shape`.
template <class N, int R>
auto reading(N node, const Shape<R>& shape) {
  return NodeReader(flat_node(std::move(node), shape));
}

template <class T, Expression E>
auto reading_as(const E& e) {
  return reading(operand_as<T>(e));
}

/// Calls `visit(first, count, scratch)` for consecutive chunks of `begin` to `end`.
inline void for_each_chunk(Index begin, Index end, Index chunk, Scratch& scratch,
                           FunctionRef<void(Index, Index, Scratch&)> visit) {
  for (Index first = begin; first < end; first += chunk) {
    const Scratch::Scope scope(scratch);
    visit(first, std::min(chunk, end - first), scratch);
  }
}

/// `size` items, each `width` elements, cut into parts for threads. Each part may keep `states`
/// partial results. The cuts depend on these numbers alone, and so do the results.
class Parts {
 public:
  Parts(Index size, Index states, Index width = 1)
      : size_(size),
        width_(std::max<Index>(width, 1)),
        count_(std::clamp<Index>(size / std::max(ceil_div(4 * tuning::task_box, width_),
                                                 tuning::elements_per_bin * states),
                                 1, tuning::most_parts)) {}

  Index count() const { return count_; }

  /// Calls `visit(part, first, count, scratch)` for the chunks of each part, in order.
  void for_each(FunctionRef<void(Index, Index, Index, Scratch&)> visit) const {
    Scratch scratch;
    const Index each = ceil_div(size_, count_);
    const double work = 8 * static_cast<double>(size_) * static_cast<double>(width_);
    parallel_for(count_, work, scratch, [&](Index part, Scratch& own) {
      for_each_chunk(
          part * each, std::min(size_, (part + 1) * each), ceil_div(tuning::buffered_box, width_),
          own, [&](Index first, Index count, Scratch& inner) { visit(part, first, count, inner); });
    });
  }

 private:
  Index size_, width_, count_;
};

/// Labels as indices. Unsigned ones too large for an `Index` stay too large.
template <Expression E>
auto reading_labels(const E& labels) {
  static_assert(std::integral<ValueOf<E>>, "weft: labels must be integers; use cast<T>(...)");
  if constexpr (std::is_unsigned_v<ValueOf<E>> && sizeof(ValueOf<E>) == sizeof(Index)) {
    const auto capped = [](auto x) { return simd::smaller(x, decltype(x)(INT64_MAX)); };
    return reading_as<Index>(map(capped, labels));
  } else {
    return reading_as<Index>(labels);
  }
}

/// One more than the largest label. A negative one is an error.
inline Index label_count(const char* operation, const FlatReader<Index>& labels) {
  Index counts[tuning::most_parts] = {};
  Parts(labels.size(), 1).for_each([&](Index part, Index first, Index count, Scratch& scratch) {
    const Index* chunk = labels.read(first, count, scratch);
    const auto [low, high] = extremes(chunk, count);
    if (low < 0) {
      const Index* bad = std::find_if(chunk, chunk + count, [](Index x) { return x < 0; });
      fail<IndexError>(operation, ": label ", *bad, " at position ", first + (bad - chunk),
                       " is negative");
    }
    if (high >> 48 != 0) fail<IndexError>(operation, ": label ", high, " is too large");
    counts[part] = std::max(counts[part], high + 1);
  });
  return *std::max_element(std::begin(counts), std::end(counts));
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
