#pragma once

#include <tensor/dist/move/arrangements.hpp>
#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/transfer/sink.hpp>

#include <concepts>
#include <utility>
#include <vector>

namespace weft {
namespace detail::dist {

template <class Out, class Source>
void bind_movement(Movement& movement, const char* name, const Out& out, const Source& source,
                   bool is_nonblocking) {
  const Group& group = movement.group();
  Workspace& workspace = movement.workspace;
  const std::span<Plan*> plans = workspace.array<Plan*>(group.hosted().size());
  for (std::size_t slot = 0; slot < plans.size(); ++slot) {
    const int part = group.hosted()[slot];
    plans[slot] = nullptr;
    if (!movement.uses(part)) continue;
    Plan& plan = plan_as<ValueOf<Out>, Out::rank>(part_of(source, name, group, part), workspace);
    plans[slot] = made_ready(plan, workspace, is_nonblocking);
  }
  movement.bind({tensor_type<ValueOf<Out>, Out::rank>, plans}, hold_output(out, name, movement));
}

template <class Job, bool IsNonblocking, class On, class Out, class... Extras>
auto movement_sink(On& on, const Call& call, Out out, Extras... extras) {
  return Sink([group = Group(on), call, out = std::move(out),
               extras...]<class Source>(const Source& source) {
    const auto bind = [&](Movement& movement) {
      if constexpr (check_source<On, Source, !std::same_as<Job, Gathering>>()) {
        movement.attempt(
            [&] { bind_movement(movement, call.name.text, out, source, IsNonblocking); });
      }
    };
    return run_job<Job, IsNonblocking>(bind, group, call, extras...);
  });
}

template <int Axis, bool IsNonblocking, class On, class Out>
auto gathering_sink(On& on, Call call, Out out) {
  call.axis = checked_axis<Axis, Out::rank>();
  return movement_sink<Gathering, IsNonblocking>(on, call, std::move(out));
}

}  // namespace detail::dist

/// A sink that gives `out`, on every peer, `concat<Axis>` of the operands of all parts in id order.
/// Their extents on that axis may differ, or be 0.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto all_gather(On& on, Out&& out, Options... /*options*/) {
  return detail::dist::gathering_sink<Axis, (sizeof...(Options) > 0)>(
      on, {"all_gather"}, detail::dist::output_for(std::forward<Out>(out)));
}

/// Like `all_gather`, but only the peer of `root` writes its `out`.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto gather(On& on, int root, Out&& out, Options... /*options*/) {
  return detail::dist::gathering_sink<Axis, (sizeof...(Options) > 0)>(
      on, {"gather", root}, detail::dist::output_for(std::forward<Out>(out)));
}

/// A sink that gives `out`, on every peer, the operand of `root`. No other operand is evaluated.
template <Participants On, class Out, std::same_as<Nonblocking>... Options>
auto broadcast(On& on, int root, Out&& out, Options... /*options*/) {
  return detail::dist::movement_sink<detail::dist::Broadcasting, (sizeof...(Options) > 0)>(
      on, {"broadcast", root}, detail::dist::output_for(std::forward<Out>(out)));
}

/// A sink that cuts the operand of `root` along `Axis`, and gives each part its block.
/// Only the root's `extents` count; if there are none, the cuts are those of `block_of`.
template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto scatter(On& on, int root, Out&& out, std::vector<Index> extents, Options... /*options*/) {
  auto output = detail::dist::block_output_for<On>(std::forward<Out>(out));
  constexpr int axis = detail::dist::checked_axis<Axis, decltype(output)::rank>();
  return detail::dist::movement_sink<detail::dist::Scattering, (sizeof...(Options) > 0)>(
      on, {"scatter", root, axis}, std::move(output), std::move(extents));
}

template <int Axis, Participants On, class Out, std::same_as<Nonblocking>... Options>
auto scatter(On& on, int root, Out&& out, Options... options) {
  return scatter<Axis>(on, root, std::forward<Out>(out), std::vector<Index>(), options...);
}

}  // namespace weft
