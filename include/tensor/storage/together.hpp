#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Out>
constexpr void check_destination() {
  if constexpr (Expression<Out>) check_writable<Out>();
}

/// Where one result of `together` is written.
template <class Out>
struct JointTarget {
  template <class Source>
  JointTarget(const Out& out, const Source& /*source*/) : node(out.node()) {
    static_assert(Writable<Out>, "weft: this expression is read-only and cannot be assigned to");
  }
  void commit() {}

  NodeOf<Out> node;
};

/// A tensor that must change its shape gets its new storage last.
template <class T, int R>
struct JointTarget<Tensor<T, R>> {
  template <class Source>
  JointTarget(Tensor<T, R>& out, const Source& source) : tensor(out), node(out.node()) {
    static_assert(Source::rank == R || Source::rank == 0,
                  "weft: the expression's rank differs from the tensor's");
    if constexpr (Source::rank == R) {
      if (source.shape() != out.shape()) node = new_memory<T>("together", source.shape());
    }
  }
  void commit() {
    if (node.data == tensor.data()) return;
    Tensor<T, R> fresh(std::move(node));
    swap(tensor, fresh);
  }

  Tensor<T, R>& tensor;
  Memory<T, R> node;
};

template <Element T>
struct JointTarget<T> {
  template <class Source>
  JointTarget(T& out, const Source& /*source*/) : node{{}, {}, &out, {}} {}
  void commit() {}

  Memory<T, 0> node;
};

template <class Target, class Source>
auto node_for(const Target& target, const Source& source) {
  using T = ValueOf<decltype(target.node)>;
  static_assert(check_assignable<T, ValueOf<Source>>());
  return operand_as<T>(source);
}

template <class... Targets, class... Sources>
void assign_together(std::tuple<Targets...> targets, const Sources&... sources) {
  std::apply(
      [&](Targets&... each) {
        Scratch scratch;
        assign_jointly(plans_of(scratch, each.node...),
                       plans_of(scratch, node_for(each, sources)...), scratch);
        (each.commit(), ...);
      },
      targets);
}

}  // namespace detail

/// What `together` returns. `Outs` are references, or writable expressions.
template <class... Outs>
class [[nodiscard("together(...) does nothing until it is assigned to")]] Together {
 public:
  explicit Together(Outs && ... outs) : outs_(std::forward<Outs>(outs)...) {}

  template <class... Sources>
  void operator=(
      const std::tuple<Sources...>& sources) {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(sizeof...(Sources) == sizeof...(Outs),
                  "weft: together takes a zip with one expression for each destination");
    assign(sources, std::index_sequence_for<Outs...>());
  }

 private:
  template <std::size_t... I>
  void assign(const auto& given, std::index_sequence<I...> /*each*/) {
    const auto sources = zip(std::get<I>(given)...);
    detail::assign_together(std::tuple(detail::JointTarget<std::remove_cvref_t<Outs>>(
                                std::get<I>(outs_), std::get<I>(sources))...),
                            std::get<I>(sources)...);
  }

  std::tuple<Outs...> outs_;
};

/// Several destinations for one assignment: `together(u, v) = zip(a + b, a - b)`. It makes one
/// pass, and acts as if all the right sides were evaluated first. They must not overlap each other.
template <class... Outs>
Together<Outs...> together(Outs&&... outs) {
  (detail::check_destination<Outs>(), ...);
  return Together<Outs...>(std::forward<Outs>(outs)...);
}

/// The values of several expressions, from one pass, as a tuple of tensors.
template <Expression... Es>
requires(sizeof...(Es) > 1) auto eval(const Es&... es) {
  std::tuple<Tensor<typename Es::value_type, Es::rank>...> results;
  std::apply([&](auto&... each) { together(each...) = zip(es...); }, results);
  return results;
}

}  // namespace weft::inline WEFT_TARGET
