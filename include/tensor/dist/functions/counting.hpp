#pragma once

#include <tensor/algorithm/histogram.hpp>
#include <tensor/algorithm/scatter.hpp>
#include <tensor/dist/global/distributed.hpp>

// Sums into bins. The serial function runs on each logical block, and every peer gets the total.

namespace weft::inline WEFT_TARGET {
namespace detail::global {

/// Adds up what `add_block(bins, inputs...)` adds to zeros for each block. Blocks divide one axis
/// of each input, and these have one extent.
template <class T, int R, class AddBlock, class... Nodes>
class BinSummation final : public Summation {
  static constexpr int count = sizeof...(Nodes);

 public:
  BinSummation(Tensor<T, R>& total, const AddBlock& add_block, std::span<Plan*> inputs,
               const std::array<int, count>& axes)
      : Summation(Box(inputs[0]->shape().subspan(axes[0], 1)), 1,
                  tuning::work_per_pass * static_cast<double>(inputs.back()->size())),
        total_(total),
        add_block_(add_block),
        inputs_(inputs),
        axes_(axes) {}

  void needs(const Box& box, Plan::Request visit) const override {
    for (const int i : Below(count)) reach(*inputs_[i], part_of(i, box), visit);
  }

  void fold(const Box& box, std::byte* states, Scratch& scratch) const override {
    std::memset(states, 0, bytes(1));
    [&]<int... I>(Ints<I...>) { add_block_(bins(states), read<Nodes>(I, box, scratch)...); }
    (IntsBelow<count>());
  }

 private:
  Box part_of(int i, const Box& box) const {
    return inputs_[i]->whole().clipped(axes_[i], box.offset[0], box.end(0));
  }

  template <class N>
  View<const ValueOf<N>, N::rank> read(int i, const Box& box, Scratch& scratch) const {
    const Box part = part_of(i, box);
    const Strided memory = part.size() > 0 ? inputs_[i]->read(part, scratch) : Strided();
    Memory<const ValueOf<N>, N::rank> values({}, {},
                                             reinterpret_cast<const ValueOf<N>*>(memory.data));
    for (const int axis : Below(N::rank)) {
      values.shape[axis] = part.extent[axis];
      values.strides[axis] = memory.stride[axis] / Index{sizeof(ValueOf<N>)};
    }
    return Exp(values);
  }

  View<T, R> bins(std::byte* states) const {
    return Exp(Memory<T, R>(total_.shape(), total_.strides(), reinterpret_cast<T*>(states)));
  }

  Index bytes(Index /*results*/) const override { return total_.size() * Index{sizeof(T)}; }
  void merge(const Box& /*box*/, std::byte* left, std::byte* right,
             Scratch& /*scratch*/) const override {
    bins(left) += bins(right);
  }
  void finish(const Box& /*box*/, std::byte* states, Scratch& /*scratch*/) const override {
    total_ = bins(states);
  }

  Tensor<T, R>& total_;
  const AddBlock& add_block_;
  std::span<Plan*> inputs_;
  std::array<int, count> axes_;
};

/// See `BinSummation`. With `is_cut`, the caller holds only a part of the bins.
template <class T, int R, class AddBlock, class... Nodes>
Tensor<T, R> sum_bins(Cal& cal, const Shape<R>& shape, bool is_cut,
                      const std::array<int, sizeof...(Nodes)>& axes, const AddBlock& add_block,
                      const Nodes&... nodes) {
  Statement statement(cal, signature<T, Nodes...>(), true);
  Tensor<T, R> total;
  statement.run([&] {
    statement.agree_on(Box(shape));
    std::array inputs{&statement.open(nodes)...};
    if (is_cut) check_room(statement, product(shape) * Index{sizeof(T)});
    total = zeros<T>(shape);
    for (Plan* input : inputs)
      open_parts(prepared(*input, statement.scratch), PartPlan::Mode::steady);
    BinSummation<T, R, AddBlock, Nodes...> sum(total, add_block, inputs, axes);
    const Lead lead = statement.lead_of(
        [&](const Box& box, Plan::Request visit) { sum.needs(box, visit); }, sum.space);
    if (total.size() > 0)
      lead ? sum.run(statement, 1, lead)
           : sum.fold(sum.space, bytes_at(total.data()), statement.scratch);
    statement.round();
  });
  return total;
}

/// `e`, with an axis if it has none.
template <class E>
auto with_an_axis(const E& e) {
  if constexpr (E::rank == 0) {
    return reshape(e, {1}).node();
  } else {
    return e.node();
  }
}

/// The bins that labels need; fewer if one is negative, which `bincount` then refuses.
template <class E>
Index bins_for(const E& labels, Index least) {
  if (least < 0) fail<ShapeError>("bincount: the least length cannot be ", least);
  const auto largest =
      static_cast<Index>(labels.size() == 0 ? -1 : max(cast<Index>(labels)).item());
  if (largest >= Index{1} << 48) fail<IndexError>("bincount: label ", largest, " is too large");
  return std::max(least, largest + 1);
}

}  // namespace detail::global

/// `scatter_add`, where any of the three may be distributed. Rows of a large distributed `out` go
/// to their holders; in any other case every peer makes room for all of it.
template <Expression Out, Expression Indices, Operand Values>
requires DistributedExpression<Out> || DistributedExpression<Indices> ||
    DistributedExpression<Values>
void scatter_add(Out&& out, const Indices& indices, const Values& values, Index axis = 0) {
  using namespace detail;
  using T = ValueOf<Out>;
  constexpr int rank = rank_of<Out>;
  static_assert(Integer<ValueOf<Indices>>, "weft: indices must be integers");
  static_assert(check_assignable<T, ValueOf<decltype(operand_node(values))>>());
  const auto source = Exp(operand_as<T>(values));
  if constexpr (rank == 1 && Indices::rank != 1) {
    scatter_add(std::forward<Out>(out), reshape(indices, {-1}),
                reshape(broadcast_to(source, indices.shape()), {-1}), axis);
  } else {
    static_assert(rank > 0 && (Indices::rank == 1 || Indices::rank == rank),
                  "weft: a scatter takes indices of rank 1, or of the rank of its output");
    const int along = wrap_axis("scatter_add", axis, rank), listed = Indices::rank == 1 ? 0 : along;
    if constexpr (DistributedExpression<Out> && Indices::rank == 1) {
      if (along == 0 && out.size() > tuning::replicated_elements) {
        // Always by way of a copy, since the choice would else depend on the peers, and the bits
        // with it.
        const auto add = [](const auto& own, const auto& at, const auto& added) {
          Updates<Index, 1, T, rank_of<Out>>{"scatter_add", 0, at, added}
              .template apply_to_copy<op::Add>(own);
        };
        return global::update_rows_at(
            {"scatter_add", 0, out.shape()[0], std::is_signed_v<ValueOf<Indices>>}, out.node(),
            convert_node<Index>(indices.node()), source.node(), add);
      }
    }
    Shape<rank> shape = out.shape();
    shape[along] = indices.shape()[listed];
    const auto amounts = broadcast_to(source, shape).node();
    const auto add_block = [&](const auto& bins, const auto& some, const auto& added) {
      scatter_add(bins, some, added, along);
    };
    const Tensor<T, rank> total = global::sum_bins<T>(
        global::cal_of(indices.node(), amounts, out.node()), out.shape(),
        DistributedExpression<Out>, {listed, along}, add_block, indices.node(), amounts);
    std::forward<Out>(out) += total;
  }
}

/// `bincount` of distributed labels, on every peer.
template <Expression E>
requires DistributedExpression<E> Tensor<Index, 1> bincount(const E& labels,
                                                            Index least_length = 0) {
  using namespace detail::global;
  const Index length = bins_for(labels, least_length);
  const auto add_block = [&](const auto& bins, const auto& some) {
    bins += bincount(some, length);
  };
  return sum_bins<Index>(cal_of(labels.node()), Shape<1>{length}, false, {0}, add_block,
                         with_an_axis(labels));
}

template <Expression E, Expression A>
requires DistributedExpression<E> || DistributedExpression<A> Tensor<double, 1> bincount(
    const E& labels, const A& amounts, Index least_length = 0) {
  using namespace detail::global;
  detail::check_same_shape("bincount", labels.shape(), amounts.shape());
  const Index length = bins_for(labels, least_length);
  const auto add_block = [&](const auto& bins, const auto& some, const auto& added) {
    bins += bincount(some, added, length);
  };
  return sum_bins<double>(cal_of(labels.node(), amounts.node()), Shape<1>{length}, false, {0, 0},
                          add_block, with_an_axis(labels), with_an_axis(amounts));
}

/// `histogram` of a distributed expression, on every peer.
template <Expression E, class How = int>
requires DistributedExpression<E> Histogram<Index> histogram(const E& e, const How& bins = 10) {
  using namespace detail::global;
  if constexpr (std::integral<How>) {
    if (e.size() == 0) return histogram(e, Bins{static_cast<Index>(bins), 0, 1});
    return histogram(e, Bins{static_cast<Index>(bins), min(cast<double>(e)).item(),
                             max(cast<double>(e)).item()});
  } else {
    static_assert(!DistributedExpression<How>, "weft: the edges of a histogram must be local");
    Histogram<Index> all = histogram(Tensor<detail::ValueOf<E>, 1>(), bins);
    const auto add_block = [&](const auto& counts, const auto& some) {
      counts += histogram(some, bins).counts;
    };
    all.counts = sum_bins<Index>(cal_of(e.node()), all.counts.shape(), false, {0}, add_block,
                                 with_an_axis(e));
    return all;
  }
}

}  // namespace weft::inline WEFT_TARGET
