#pragma once

#include <expr/engine/schedule/schedule.hpp>
#include <expr/nodes/statement/assign.hpp>
#include <tensor/io/number_format.hpp>

#include <ostream>

namespace weft::any_target {

/// The stream's word that is set while it prints every element.
WEFT_SHARED_INLINE long& unabridged_flag(std::ios_base& stream) {  // NOLINT(google-runtime-int)
  static const int slot = std::ios_base::xalloc();
  return stream.iword(slot);
}

}  // namespace weft::any_target

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The elements of an expression that get printed, and the brackets and lines around them.
class Excerpt {
 public:
  /// Evaluates only those elements, as far as the expression allows. It is not empty.
  Excerpt(Plan& plan, bool whole, Scratch& scratch) : all_(plan.whole()), shown_(all_) {
    Dims corner = all_.extent;
    for (int axis = 0; axis < all_.rank && !whole && all_.size() > threshold; ++axis) {
      if (all_.extent[axis] <= 2 * edge) continue;
      shown_.extent[axis] = 2 * edge;
      corner[axis] = edge;
    }
    check_shape("print", shown_.shape(), 2 * plan.element().size);
    memory_ = scratch.take(plan.element(), shown_);
    Schedule schedule(plan, scratch);
    schedule.begin();
    const Tiling corners(shown_, corner);
    for (Index i = 0; i < corners.size(); ++i) {
      Box box = corners[i];
      const Strided out = memory_.within(shown_, box);
      for (int axis = 0; axis < box.rank; ++axis) {
        if (box.offset[axis] > 0) box.offset[axis] = all_.extent[axis] - edge;
      }
      schedule.write(window_on(plan, box, out), box);
    }
  }

  template <class T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(memory_.data), static_cast<std::size_t>(shown_.size())};
  }

  /// Appends the part from `axis` inwards. Each call of `word` gives the next element.
  void lay_out(std::string& text, int axis, FunctionRef<std::string()> word) const {
    const bool elided = shown_.extent[axis] < all_.extent[axis];
    const int inner_axes = all_.rank - 1 - axis;
    text += '[';
    for (Index i = 0; i < shown_.extent[axis] + (elided ? 1 : 0); ++i) {
      const bool is_gap = elided && i == edge;
      const std::string item = is_gap ? "..." : inner_axes == 0 ? word() : "";
      if (i > 0) separate(text, axis, std::ssize(item));
      text += item;
      if (!is_gap && inner_axes > 0) lay_out(text, axis + 1, word);
    }
    text += ']';
  }

 private:
  static constexpr Index threshold = 1000;
  static constexpr Index edge = 3;
  static constexpr Index line_width = 75;

  void separate(std::string& text, int axis, Index next_width) const {
    int breaks = all_.rank - 1 - axis;
    if (breaks == 0) {
      text += ' ';
      const auto column = static_cast<Index>(text.size() - (text.rfind('\n') + 1));
      if (column + next_width + all_.rank <= line_width) return;
      text.erase(text.find_last_not_of(' ') + 1);
      breaks = 1;
    }
    text.append(breaks, '\n').append(axis + 1, ' ');
  }

  Box all_;
  Box shown_;
  Strided memory_;
};

template <class T>
void print(std::ostream& out, Plan& plan, Scratch& scratch) {
  std::string text;
  if (plan.size() > 0) {
    const Excerpt excerpt(plan, unabridged_flag(out) != 0, scratch);
    NumberFormat<T> format(out);
    for (const T value : excerpt.values<T>()) format.survey(value);
    for (const T value : excerpt.values<T>()) format.measure(value);
    const T* next = excerpt.values<T>().data();
    excerpt.lay_out(text, 0, [&] { return format(*next++); });
  }
  out << (text.empty() ? "[]" : text.c_str());
}

}  // namespace detail

/// Makes the stream print every element of a large expression, until `abridged`.
inline std::ostream& unabridged(std::ostream& out) {
  detail::unabridged_flag(out) = 1;
  return out;
}

inline std::ostream& abridged(std::ostream& out) {
  detail::unabridged_flag(out) = 0;
  return out;
}

/// Prints `e` as NumPy's `print` does, with the stream's precision, `fixed`, `scientific` and
/// `showpos`. Past 1,000 elements only the corners are shown. Rank 0 prints as its C++ scalar.
template <Expression E>
std::ostream& operator<<(std::ostream& out, const E& e) {
  using T = detail::ValueOf<E>;
  const auto& node = e.node();
  if constexpr (E::rank > 0) {
    detail::Scratch scratch;
    detail::print<T>(out, node.plan(scratch), scratch);
  } else if constexpr (detail::Integer<T>) {
    out << +detail::only_element(node);
  } else {
    out << static_cast<detail::Computed<T>>(detail::only_element(node));
  }
  return out;
}

}  // namespace weft::inline WEFT_TARGET
