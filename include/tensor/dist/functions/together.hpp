#pragma once

#include <tensor/dist/global/distributed.hpp>
#include <tensor/storage/together.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An array that must change its shape gets its new storage last.
template <class T, int R>
struct JointTarget<Distributed<T, R>> {
  template <class Source>
  JointTarget(Distributed<T, R>& out, const Source& source) : array(out), node(out.node()) {
    if constexpr (is_shaped_by<R, Source>()) {
      if (node.array && source.shape() == out.shape()) return;
      auto fresh = node.array
                       ? Distributed<T, R>(out.cal(), source.shape(), out.cut())
                       : Distributed<T, R>(global::cal_of(source.node(), node), source.shape());
      node = fresh.node();
      is_fresh = true;
    }
  }
  void commit() {
    if (is_fresh) array = Distributed<T, R>(std::move(node.array));
  }

  Distributed<T, R>& array;
  global::ArrayView<T, R, R> node;
  bool is_fresh = false;
};

namespace global {

/// What `together` does if any of its nodes is distributed.
template <class... Outs, class... Sources>
[[gnu::noinline]] void assign_distributed_together(JointResult<Outs, Sources>... results) {
  Statement statement(cal_of(results.out..., results.source...), signature<Outs..., Sources...>(),
                      (... || may_fail<Sources>));
  statement.run([&] {
    if constexpr (SuitOneLoop<largest(Outs::rank...), typename OnSlab<Outs, Sources>::type...>) {
      if (global::assign_in_one_loop(statement, joint_results(results...))) return;
    }
    global::assign_in_turn(statement, results...);
  });
}

}  // namespace global
}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
