#pragma once

#include <expr/nodes/statement/write_formula.hpp>

// A formula of rolled vectors reads them where they lie, so no roll is copied. It runs from one
// seam, where some roll goes back to the start of its vector, to the next.

namespace weft::inline WEFT_TARGET::detail {

/// A cheap formula of vectors in memory, some of which are rolled.
template <class N>
concept FormulaOfRolls = N::rank == 1 && (needs_of<N>().rolls > 0) &&
                         (needs_of<N>().rolls == needs_of<N>().values) && CheapFormula<N>;

/// Collects the inputs of such a formula. A roll becomes its vector, and the index of its seam.
struct RollCollector {
  ArrayCollector<1> arrays;
  Index* seam;

  template <class N>
  WEFT_INLINE void operator()(const N& node) {
    if constexpr (RolledVector<N>) {
      arrays(child(node));
      *seam++ = node.seam();
    } else if constexpr (N::rank > 0 || is_table<N>) {
      arrays(node);
      *seam++ = 0;
    }
  }
};

/// Writes such a formula; false, with nothing done, unless all is short and contiguous.
template <class T, FormulaOfRolls Source>
WEFT_INLINE bool write_between_seams(const Memory<T, 1>& out, const Source& source) {
  Frame frame(nullptr, nullptr);
  auto formula = source.formula(frame);
  constexpr int inputs = decltype(formula)::inputs;
  const Index count = out.shape[0];
  LoopOperand<1> lines[1 + inputs];
  InlineArray<Index, inputs> seams;
  RollCollector collect{{{lines + 1, frame}}, seams.data()};
  source.for_each_input(collect);
  lines[0].set(out);
  bool fits = usually(count <= tuning::inline_bytes / decltype(formula)::width);
  for_each_axis<1 + inputs>([&](int i) WEFT_INLINE_LAMBDA {
    const Index size = lines[i].element->size;
    fits = fits && usually(lines[i].shape[0] == count) && usually(lines[i].stride[0] == size);
    // Now the loop has constant strides, even if the formula was built out of its sight.
    lines[i].stride[0] = size, lines[i].shape[0] = count;
  });
  if (!fits) return false;
  bool is_safe = true;
  for_each_axis<inputs>([&](int i) WEFT_INLINE_LAMBDA {
    const bool is_apart = !lines[1 + i].region().range().meets(lines[0].region().range());
    is_safe = is_safe && usually(is_apart || (seams[i] == 0 && spares(lines[0], lines[1 + i])));
  });

  InlineLines<inputs> in(lines, count, IntsBelow<inputs>());
  return write_line<T>(lines[0], is_safe, [&](std::byte* to, Index stride) WEFT_INLINE_LAMBDA {
    for (Index done = 0, end = 0; done < count; done = end) {
      end = count;
      InlineLines rest = in.from(done);
      for_each_axis<inputs>([&](int i) WEFT_INLINE_LAMBDA {
        if (done < seams[i]) end = lesser(end, seams[i]);
        rest.at[i] += ((done < seams[i] ? count : 0) - seams[i]) * in.column[i];
      });
      run_line<T>(formula, rest, to + done * stride, stride, end - done);
    }
  });
}

}  // namespace weft::inline WEFT_TARGET::detail
