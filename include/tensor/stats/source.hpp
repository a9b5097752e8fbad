#pragma once

#include <expr/functions/reductions.hpp>

namespace weft::inline WEFT_TARGET {

/// Data that is no expression but that a reducer can fold: records, groups of them, or what is
/// spread over peers. It has `fold(reducer, options...)`, and says whether it `has_records`.
template <class S>
concept Aggregable = requires {
  std::remove_cvref_t<S>::has_records;
};

/// Folds `source` with a reducer. Records are three inputs: value, other and weight.
template <Aggregable Source, class Op, class... Options>
auto reduce(const Source& source, Op op, const Options&... options) {
  return source.fold(std::move(op), options...);
}

namespace detail {

/// `op` with its options, for a source that has no axes.
template <class Op, class... Options>
Op configured(Op op, const Options&... options) {
  static_assert((... && (std::same_as<Options, Ddof> && OptionOf<Options, Op>)),
                "weft: this aggregate has no axes; var, stddev and cov take ddof(n)");
  ReduceOptions<Op> parsed{std::move(op), 0};
  (parsed.take(options), ...);
  return parsed.op;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
