#pragma once

#include <expr/nodes/statement/survey.hpp>
#include <expr/nodes/statement/write_formula.hpp>

// A small statement is compiled into its caller, with the loops of its lines and calls of any
// others. Its nodes then stay in registers, where the checks meet constants and mostly vanish.

namespace weft::inline WEFT_TARGET::detail {

/// Whether a node's own loop sees to it that nothing is overwritten before it is read.
template <class N>
concept GuardsItself = N::guards_itself || requires(const N& node) {
  node.loop_shape();
};

/// Whether writing a source straight to `out` might change what it has yet to read.
template <class N>
WEFT_INLINE bool may_spoil([[maybe_unused]] const auto& out, [[maybe_unused]] const N& source) {
  if constexpr (GuardsItself<N>) {
    return false;
  } else {
    return may_meet<Test::ranges>(out, source);
  }
}

/// What it takes to write a source to a destination of rank `R`.
template <int R, class Source>
inline constexpr Needs needs_at_rank = Leaf<Source> || Source::rank < R ? needs_as_input<Source>
                                                                        : needs_of<Source>();

/// Where a result is written first: its destination, or scratch if it has to wait.
template <class T, int R>
struct Target {
  Memory<T, R> memory;
  bool waits = false;

  WEFT_INLINE explicit Target(const Memory<T, R>& out) : memory(out.shape, out.strides, out.data) {}
  WEFT_INLINE_VALUE(Target);

  WEFT_INLINE void wait(const Shape<R>& shape, ThreadRoom<Scratch>& scratch) {
    if (scratch.held == nullptr) scratch.take();
    memory.shape = copy_of(shape);
    memory.strides = dense_strides(shape);
    memory.data = scratch.held->array<T>(product(shape)).data();
    waits = true;
  }

  WEFT_INLINE void deliver(const Memory<T, R>& out) const {
    if (waits) copy_directly(for_call(out), borrowed(memory), true);
  }
};

/// Writes a source, which `fits` the destination or else broadcasts to it, and may overlap it.
template <bool InLine, class T, int R, class Source>
WEFT_INLINE void write_result(const Memory<T, R>& out, const Source& source, bool fits,
                              Frame& frame, ThreadRoom<Scratch>& scratch) {
  if constexpr (R == 0) {
    *out.data = value_of(source, frame);
  } else if constexpr (Leaf<Source> || Source::rank == 0 || (Fusable<Source> && R == 1)) {
    write_formula<InLine>(out, source, frame, fits);
  } else if constexpr (Source::rank < R || !WritesItself<Source>) {
    copy_directly(for_call(out), lend(source, frame));
  } else {
    Target target(out);
    if (!fits || may_spoil(out, source)) {
      if (product(out.shape) == 0) return;
      target.wait(source.shape, scratch);
    }
    if constexpr (Fusable<Source>) {
      write_formula<InLine>(target.memory, source, frame);
    } else {
      source.write(target.memory, frame);
    }
    target.deliver(out);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
