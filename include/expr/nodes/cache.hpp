#pragma once

#include <expr/engine/schedule/stage.hpp>
#include <expr/nodes/elementwise.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Child>
struct Cache {
  using value_type = ValueOf<Child>;
  static constexpr int rank = Child::rank;
  static constexpr bool summary = Summary<Child>;
  static constexpr bool passes_on = true;
  static constexpr bool takes_any_size = true;

  Shape<rank> shape;
  Children<Child> children;
  Identity identity;

  WEFT_INLINE explicit Cache(Child&& cached, Identity original = {})
      : shape(copy_of(cached.shape)), children(std::move(cached)), identity(original) {}
  WEFT_INLINE_VALUE(Cache);

  template <class Other>
  Cache<Other> with(Other other) const {
    return Cache<Other>(std::move(other), identity);
  }

  void write(const Memory<value_type, rank>& out, Frame& frame) const {
    write_part(child(*this), out, frame);
  }

  Plan& plan(Scratch& scratch) const {
    // A product or a reduction is kept already, and a second stage would only copy it.
    Plan& body = child(*this).plan(scratch);
    return body.role() == Plan::Role::stage ? body : stage_plan(body, identity, scratch);
  }
};

}  // namespace detail

/// `e`, computed once in each assignment however often the result is used in it: a block of rows at
/// a time if all its uses are row by row, else whole.
template <Expression E>
WEFT_INLINE auto cache(E&& e) {
  auto node = detail::operand_node(std::forward<E>(e));
  return Exp(detail::Cache<decltype(node)>(std::move(node)));
}

}  // namespace weft::inline WEFT_TARGET
