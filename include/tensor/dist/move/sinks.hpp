#pragma once

#include <tensor/dist/move/arrangements.hpp>
#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/transfer/sink.hpp>

#include <concepts>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

template <class Out, class Source>
void bind_mover(Mover& mover, const Out& out, const Source& source, bool is_nonblocking) {
  const Group& group = mover.group();
  Workspace& workspace = mover.workspace;
  const std::span<Plan*> plans = workspace.array<Plan*>(group.hosted().size());
  for (std::size_t slot = 0; slot < plans.size(); ++slot) {
    plans[slot] = nullptr;
    if (!mover.uses(group.hosted()[slot])) continue;
    Plan& plan = plan_as<ValueOf<Out>, Out::rank>(part_of(source, mover, slot), workspace);
    plans[slot] = made_ready(plan, mover, is_nonblocking);
  }
  mover.bind({tensor_type<ValueOf<Out>, Out::rank>, plans}, hold_output(out, mover));
}

template <void Arrange(Mover&), bool IsFromRoot, class... Options, class On, class Out>
auto moving_sink(On& on, Call call, Out out, std::vector<Index> extents = {}) {
  call.is_from_root = IsFromRoot;
  return Sink([group = Group(on), call, out = std::move(out),
               extents = std::move(extents)]<class Source>(const Source& source) {
    constexpr bool is_nonblocking = sizeof...(Options) > 0;
    const auto bind = [&](Mover& mover) {
      if constexpr (check_source<On, Source, IsFromRoot>())
        mover.attempt([&] { bind_mover(mover, out, source, is_nonblocking); });
    };
    return run_job<Mover, is_nonblocking>(bind, group, call, Arrange, extents);
  });
}

template <int Axis, class... Options, class On, class Out>
auto gathering_sink(On& on, Call call, Out out) {
  call.axis = checked_axis<Axis, Out::rank>();
  return moving_sink<arrange_gather, false, Options...>(on, call, std::move(out));
}

}  // namespace detail::dist

/// A sink that gives `out`, on every peer, `concat<Axis>` of the operands of all parts in id order.
/// Their extents on that axis may differ, or be 0.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto all_gather(On& on, Out&& out, Options... /*options*/) {
  return detail::dist::gathering_sink<Axis, Options...>(
      on, {"all_gather"}, detail::dist::output_for(std::forward<Out>(out)));
}

/// Like `all_gather`, but only the peer of `root` writes its `out`.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto gather(On& on, int root, Out&& out, Options... /*options*/) {
  return detail::dist::gathering_sink<Axis, Options...>(
      on, {"gather", root}, detail::dist::output_for(std::forward<Out>(out)));
}

/// A sink that gives `out`, on every peer, the operand of `root`. No other operand is evaluated.
template <Participants On, class Out, std::same_as<Nonblocking>... Options>
auto broadcast(On& on, int root, Out&& out, Options... /*options*/) {
  return detail::dist::moving_sink<detail::dist::arrange_broadcast, true, Options...>(
      on, {"broadcast", root}, detail::dist::output_for(std::forward<Out>(out)));
}

/// A sink that cuts every operand along `Axis`, as `block_of` does. Part `i` gets `concat<Axis>` of
/// block `i` of them all.
template <int Axis = 0, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto all_to_all(On& on, Out&& out, Options... /*options*/) {
  auto output = detail::dist::block_output_for<On>(std::forward<Out>(out));
  constexpr int axis = detail::dist::checked_axis<Axis, decltype(output)::rank>();
  return detail::dist::moving_sink<detail::dist::arrange_all_to_all, false, Options...>(
      on, {"all_to_all", {}, axis}, std::move(output));
}

/// A sink that cuts the operand of `root` along `Axis`, and gives each part its block.
/// Only the root's `extents` count; if there are none, the cuts are those of `block_of`.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto scatter(On& on, int root, Out&& out, std::vector<Index> extents, Options... /*options*/) {
  auto output = detail::dist::block_output_for<On>(std::forward<Out>(out));
  constexpr int axis = detail::dist::checked_axis<Axis, decltype(output)::rank>();
  return detail::dist::moving_sink<detail::dist::arrange_scatter, true, Options...>(
      on, {"scatter", root, axis}, std::move(output), std::move(extents));
}

template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto scatter(On& on, int root, Out&& out, Options... options) {
  return scatter<Axis>(on, root, std::forward<Out>(out), std::vector<Index>(), options...);
}

}  // namespace weft::inline WEFT_TARGET
