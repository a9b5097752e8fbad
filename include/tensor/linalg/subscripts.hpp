#pragma once

#include <expr/core/shape.hpp>

#include <algorithm>
#include <bit>

namespace weft::inline WEFT_TARGET::detail {

/// A string literal as a template argument.
template <std::size_t N>
struct Literal {
  char text[N]{};

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Literal(const char (&given)[N]) { std::copy_n(given, N, text); }
};

/// A set of `einsum` labels. Those below `max_rank` are the axes of `...`, counted so that its last
/// is always the same one; then come the capitals and the small letters.
using LabelSet = std::uint64_t;

inline constexpr std::string_view label_letters =
    "............ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
static_assert(label_letters.find('A') == max_rank);

constexpr LabelSet label_bit(int label) { return LabelSet{1} << label; }

/// The label of each axis of an operand.
struct AxisLabels {
  int count = 0;
  int at[64]{};

  constexpr void add(int label) { at[count++] = label; }

  constexpr int find(int label) const {
    return static_cast<int>(std::find(at, at + count, label) - at);
  }

  constexpr LabelSet set() const {
    LabelSet all = 0;
    for (int axis = 0; axis < count; ++axis) all |= label_bit(at[axis]);
    return all;
  }

  /// The first axis whose label an earlier one has, or `count`.
  constexpr int repeat() const {
    int axis = 0;
    while (axis < count && find(at[axis]) == axis) ++axis;
    return axis;
  }

  constexpr AxisLabels without(int dropped) const {
    AxisLabels rest;
    for (int axis = 0; axis < count; ++axis) {
      if (axis != dropped) rest.add(at[axis]);
    }
    return rest;
  }

  /// These, and then those of `other` that are `wanted`.
  constexpr AxisLabels followed_by(const AxisLabels& other, LabelSet wanted) const {
    AxisLabels all = *this;
    for (int axis = 0; axis < other.count; ++axis) {
      if ((wanted & label_bit(other.at[axis])) != 0) all.add(other.at[axis]);
    }
    return all;
  }

  /// The `kept` labels of a product with `other`: those of both, then these, then the other's.
  constexpr AxisLabels paired_with(const AxisLabels& other, LabelSet kept) const {
    return AxisLabels()
        .followed_by(*this, kept & other.set())
        .followed_by(*this, kept & ~other.set())
        .followed_by(other, kept & ~set());
  }
};

enum class SubscriptFault {
  none,
  syntax,
  operand_count,
  rank,
  output_repeat,
  output_unknown,
  dots
};

/// The subscripts of an `einsum` of `Count` operands.
template <std::size_t Count>
struct EinsumSubscripts {
  std::array<AxisLabels, Count> operands{};
  AxisLabels result;
  SubscriptFault fault = SubscriptFault::none;

  constexpr EinsumSubscripts(std::string_view text, const std::array<int, Count>& ranks) {
    const std::size_t arrow = text.find("->");
    std::string_view inputs = text.substr(0, arrow);
    require(std::count(inputs.begin(), inputs.end(), ',') + 1 == Count,
            SubscriptFault::operand_count);
    for (std::size_t i = 0; i < Count; ++i) {
      const std::string_view term = inputs.substr(0, inputs.find(','));
      operands[i] = parse(term, ranks[i] - parse(term, 0).count);
      require(operands[i].count == ranks[i], SubscriptFault::rank);
      inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
    }
    if (arrow == std::string_view::npos) {
      imply_result();
    } else {
      parse_result(text.substr(arrow + 2));
    }
  }

  /// The labels of the operands from number `first` on.
  constexpr LabelSet used_from(std::size_t first) const {
    LabelSet used = 0;
    for (std::size_t i = first; i < Count; ++i) used |= operands[i].set();
    return used;
  }

 private:
  static constexpr LabelSet dot_labels = label_bit(max_rank) - 1;

  constexpr void require(bool holds, SubscriptFault otherwise) {
    if (!holds && fault == SubscriptFault::none) fault = otherwise;
  }

  /// `...` stands for `dots` axes.
  constexpr AxisLabels parse(std::string_view term, int dots) {
    AxisLabels labels;
    for (bool dotted = false; !term.empty(); term.remove_prefix(1)) {
      const std::size_t label = label_letters.find(term[0], max_rank);
      if (term.substr(0, 3) == "..." && !dotted) {
        for (int axis = max_rank - dots; axis < max_rank; ++axis) labels.add(axis);
        term.remove_prefix(2);
        dotted = true;
      } else if (label != std::string_view::npos) {
        labels.add(static_cast<int>(label));
      } else {
        require(term[0] == ' ', SubscriptFault::syntax);
      }
    }
    return labels;
  }

  constexpr void parse_result(std::string_view term) {
    const LabelSet dots = used_from(0) & dot_labels;
    result = parse(term, std::popcount(dots));
    require(result.repeat() == result.count, SubscriptFault::output_repeat);
    require((result.set() & ~used_from(0)) == 0, SubscriptFault::output_unknown);
    require((dots & ~result.set()) == 0, SubscriptFault::dots);
  }

  /// NumPy's rule: the dots, then the letters that appear once, in order.
  constexpr void imply_result() {
    for (int label = 0; label < std::ssize(label_letters); ++label) {
      Index uses = 0;
      for (const AxisLabels& each : operands)
        uses += std::count(each.at, each.at + each.count, label);
      if (uses == 1 || (uses > 1 && label < max_rank)) result.add(label);
    }
  }
};

/// Refuses shapes that give a label two extents. Between operands, an extent of 1 broadcasts.
inline void check_labels(std::span<const AxisLabels> labels,
                         std::span<const std::span<const Index>> shapes) {
  for (std::size_t i = 0; i < labels.size(); ++i) {
    for (int axis = 0; axis < labels[i].count; ++axis) {
      for (std::size_t j = 0; j <= i; ++j) {
        const int twin = labels[j].find(labels[i].at[axis]);
        if (twin == labels[j].count) continue;
        const Index one = shapes[j][twin];
        const Index other = shapes[i][axis];
        if (one == other || (i != j && (one == 1 || other == 1))) continue;
        const auto label = static_cast<std::size_t>(labels[i].at[axis]);
        fail<ShapeError>("einsum: '", label < max_rank ? "..." : label_letters.substr(label, 1),
                         "' is ", one, " in shape ", shapes[j], " but ", other, " in shape ",
                         shapes[i]);
      }
    }
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
