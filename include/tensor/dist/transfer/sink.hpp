#pragma once

#include <expr/functions/zip.hpp>
#include <tensor/dist/transfer/bands.hpp>
#include <tensor/dist/transfer/group.hpp>
#include <tensor/dist/transfer/outputs.hpp>

#include <memory>
#include <tuple>
#include <utility>

namespace weft::inline WEFT_TARGET {

template <class T, int R>
class Sharded;

/// Communication that waits for its operand: assign to it. The assignment gives an `Event` if the
/// sink was made with `nonblocking`, else nothing.
template <class Assign>
class [[nodiscard("a sink does nothing until it is assigned to")]] Sink {
 public:
  explicit Sink(Assign assign) : assign_(std::move(assign)) {}

  template <class Source>
  auto operator=(const Source& source) const {  // NOLINT(misc-unconventional-assign-operator)
    return assign_(source);
  }

 private:
  Assign assign_;
};

/// What `per_vertex` returns.
template <class F>
struct PerVertex {
  mutable F f;
};

/// The operand of a collective on a cage: `f(v)` gives an expression, a number or a tuple of them
/// for each hosted vertex. All the calls come first, so each must leave earlier results as they
/// are.
template <std::invocable<Vertex> F>
PerVertex<F> per_vertex(F f) {
  return {std::move(f)};
}

/// What `per_peer` returns.
template <class F>
struct PerPeer {
  mutable F f;
};

/// An operand that `f()` builds inside the collective, so that an error in building it reaches
/// every peer. C++ builds a plain right side before the sink exists.
template <std::invocable F>
PerPeer<F> per_peer(F f) {
  return {std::move(f)};
}

/// Lets each peer merge all its vertices first, which sends less under a scattered mapping. The
/// bits then depend on the mapping, and the reducer must be commutative.
inline constexpr struct Unordered {
} unordered;

/// Those who take part in a collective: the peers of a `Cal`, or the vertices of a `Cage`.
template <class On>
concept Participants =
    std::derived_from<std::remove_cvref_t<On>, Cal> || std::same_as<std::remove_cvref_t<On>, Cage>;

namespace detail::dist {

template <class T>
inline constexpr bool is_sharded = false;
template <class T, int R>
inline constexpr bool is_sharded<Sharded<T, R>> = true;

inline void check_same_cage(const char* operation, const Cage& of_sharded, const Cage& of_call) {
  if (&of_sharded.state() != &of_call.state())
    fail<Error>(operation, ": the Sharded belongs to another cage");
}

template <class On>
inline constexpr bool is_cage = std::same_as<std::remove_cvref_t<On>, Cage>;

template <class Option>
concept ReductionOption = std::same_as<Option, Nonblocking> || std::same_as<Option, Unordered>;

template <class Wanted, class... Options>
inline constexpr bool has_option = (std::same_as<Wanted, Options> || ...);

/// Whether an operand has a value for each vertex.
template <class Source>
inline constexpr bool is_by_vertex = is_sharded<Source>;
template <class F>
inline constexpr bool is_by_vertex<PerVertex<F>> = true;
template <class... Sources>
inline constexpr bool is_by_vertex<std::tuple<Sources...>> =
    (is_by_vertex<std::remove_cvref_t<Sources>> && ...);

/// Whether a collective `On` takes this operand; says why not. With `ReadsRootOnly`, a cage also
/// takes an ordinary expression.
template <class On, class Source, bool ReadsRootOnly = false>
constexpr bool check_source() {
  constexpr bool lacks_cage = !is_cage<On> && is_by_vertex<Source>;
  constexpr bool lacks_parts = is_cage<On> && !is_by_vertex<Source> && !ReadsRootOnly;
  static_assert(!lacks_cage,
                "weft: a Sharded or per_vertex(...) needs a collective on its Cage, not on a Cal");
  static_assert(!lacks_parts, "weft: a collective on a Cage takes a Sharded or per_vertex(...)");
  return !lacks_cage && !lacks_parts;
}

/// What `source` gives for the part in one slot of this peer.
template <class Source>
decltype(auto) part_of(const Source& source, const TensorCollective& job, std::size_t slot) {
  if constexpr (is_sharded<Source>) {
    check_same_cage(job.name(), source.cage(), job.group().cage());
    return source.parts()[slot];
  } else if constexpr (is_tuple<Source>) {
    return with_members(source, [&](const auto&... each) {
      return std::tuple<decltype(part_of(each, job, slot))...>(part_of(each, job, slot)...);
    });
  } else if constexpr (is_by_vertex<Source>) {
    return source.f(job.group().hosted()[slot]);
  } else if constexpr (requires { source.f(); }) {
    return source.f();
  } else {
    return source;
  }
}

template <class X>
inline constexpr int part_rank = 0;
template <Expression X>
inline constexpr int part_rank<X> = rank_of<X>;

/// The plan of a node, which is kept alive. A short formula is evaluated on the spot.
template <class N>
Plan& plan_node(N&& node, Workspace& workspace) {
  using Plain = std::remove_cvref_t<N>;
  if constexpr (is_map<Plain>) {
    using T = ValueOf<N>;
    if (const Index size = product(node.shape);
        size <= tuning::unplanned_bytes / Index{sizeof(T)}) {
      auto* room = reinterpret_cast<T*>(workspace.take(size * sizeof(T)));
      const Memory<T, Plain::rank> values{node.shape, dense_strides(node.shape), room, {}};
      assign(values, node);
      return memory_plan(workspace.make<Shape<Plain::rank>>(node.shape), erased<T>, room,
                         values.strides.data(), workspace);
    }
  }
  return workspace.hold(std::forward<N>(node)).plan(workspace);
}

/// The plan of an expression or number as elements of `T`.
template <class T, int Rank, class X>
Plan& plan_as(X&& x, Workspace& workspace) {
  static_assert(Expression<X> || Element<std::remove_cvref_t<X>>,
                "weft: a sink takes an expression or a number");
  static_assert(part_rank<X> == Rank, "weft: the operand's rank differs from the output's");
  static_assert(
      !is_distributed<decltype(operand_node(x))>,
      "weft: this sink takes a local operand; assign a distributed one to a Tensor, or to "
      "gather(cal, root, out)");
  using Own = ValueOf<decltype(operand_node(x))>;
  static_assert(check_assignable<T, Own>());
  if constexpr (on_gpu<decltype(operand_node(x))>) {
    return plan_node(evaluate<T>(x.node()), workspace);
  } else if constexpr (std::is_lvalue_reference_v<X> && std::same_as<T, Own> &&
                       requires { x.strides(); }) {
    return plan_in_place(x, workspace);
  } else if constexpr (Expression<X> && std::same_as<T, Own>) {
    return plan_node(std::forward<X>(x).node(), workspace);
  } else {
    return plan_node(operand_as<T>(std::forward<X>(x)), workspace);
  }
}

/// A plan that any box can be asked of. An operation that outlives its assignment takes the values.
inline Plan* made_ready(Plan& plan, TensorCollective& job, bool outlives_assignment) {
  if (outlives_assignment) return &job.workspace.snapshot(plan);
  if (plan.role() == Plan::Role::memory) return &plan;
  return &BandPlan::over(plan, job.workspace);
}

/// Makes a `Job` from `arguments`, has `bind` give it its tensors, and runs or starts it.
template <class Job, bool IsNonblocking, class Bind, class... Arguments>
auto run_job(const Bind& bind, const Arguments&... arguments) {
  if constexpr (IsNonblocking) {
    auto job = std::make_unique<Job>(arguments...);
    bind(*job);
    return Job::start(std::move(job));
  } else {
    Job job(arguments...);
    bind(job);
    job.run_to_end();
  }
}

/// An axis counted from the front.
template <int Axis, int Rank>
constexpr int checked_axis() {
  static_assert(Axis >= -Rank && Axis < Rank,
                "weft: the axis is out of range for the output's rank");
  return Axis < 0 ? Axis + Rank : Axis;
}

/// The tensors of a `Sharded` as an output. A remap may come between making a sink and assigning to
/// it, so they are looked up only then.
template <class T, int R>
struct ShardedOutput {
  using value_type = T;
  static constexpr int rank = R;

  Sharded<T, R>* sharded;
};

/// The output of a sink that gives each part a block of its own.
template <class On, class Out>
auto block_output_for(Out&& out) {
  using Plain = std::remove_reference_t<Out>;
  static_assert(is_cage<On> == is_sharded<Plain>,
                "weft: the output is a Sharded on a Cage, and a tensor or view on a Cal");
  if constexpr (is_sharded<Plain>) {
    return ShardedOutput<ValueOf<Plain>, Plain::rank>{&out};
  } else {
    return output_for(std::forward<Out>(out));
  }
}

/// A copy of a sink's output for one assignment.
template <class Out>
Output& hold_output(Out out, TensorCollective& job) {
  return job.workspace.hold(std::move(out));
}
template <class T, int R>
Output& hold_output(ShardedOutput<T, R> out, TensorCollective& job) {
  check_same_cage(job.name(), out.sharded->cage(), job.group().cage());
  return job.workspace.hold(TensorOutput<T, R>(out.sharded->parts()));
}

}  // namespace detail::dist
}  // namespace weft::inline WEFT_TARGET
