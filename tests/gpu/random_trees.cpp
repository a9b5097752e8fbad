// Grows trees of every kind of node, runs their kernels on host threads in blocks of several
// shapes, and compares the results with an interpreter that shares no code with the library.
#include <gpu/any_node.hpp>
#include <guarantees/cases.hpp>
#include <guarantees/dice.hpp>

BOOST_AUTO_TEST_SUITE(random_trees)

using namespace weft;
using namespace weft::test;
using plain::Array;
using plain::Int;
using plain::Ints;

struct Tree {
  Exp<AnyNode> formula;
  Array expected;

  Tree(const auto& e, Array values) : formula(AnyNode::of(e.node())), expected(std::move(values)) {
    for (Int& value : expected.values) value = static_cast<Word>(value);
  }
};

Shape<3> shape_of(const Ints& extents) { return {{extents[0], extents[1], extents[2]}}; }

/// Makes trees whose leaves, and destinations, are strided views of one pool, which may overlap.
class Grower {
 public:
  static constexpr Int capacity = 1 << 14;

  explicit Grower(Int seed) : dice(seed), before(sample<Word>({capacity}, seed)), pool(before) {}

  struct Place {
    gpu::View<Word, 3> view;
    Array offsets;
  };

  Place place(const Ints& shape) {
    Ints strides(3);
    Int span = 1, first = 0;
    const Ints order = dice.order(3, 4);
    for (int i = 2; i >= 0; --i) {
      const Int axis = order[i], extent = std::max<Int>(shape[axis], 1);
      const Int step = span * (dice.one_in(10) && span * extent < 200 ? 2 : 1);
      strides[axis] = dice.one_in(8) ? -step : step;
      first += strides[axis] < 0 ? step * (extent - 1) : 0;
      span = step * extent + (dice.one_in(10) && step * extent > 8 ? 1 : 0);
    }
    first += dice.one_in(3) ? 0 : dice.between(0, (capacity - span - 1) / 4) * 4;
    first += dice.one_in(4) ? 1 : 0;
    return {gpu::view(pool.data() + first, shape_of(shape), shape_of(strides)),
            plain::affine(shape, strides, first)};
  }

  Tree leaf(const Place& where) {
    Array values = where.offsets;
    for (Int& value : values.values) value = before.data()[value];
    return {gpu::View<const Word, 3>(where.view), values};
  }

  Tree grow(const Ints& shape, int depth) {
    const bool is_empty = plain::size_of(shape) == 0;
    if (depth == 0 || is_empty || plain::size_of(shape) > 1500) {
      const bool in_place = destination != nullptr && destination->offsets.shape == shape;
      return leaf(in_place && dice.one_in(2) ? *destination : place(shape));
    }
    const std::array kinds{&Grower::map,     &Grower::map,      &Grower::centred,
                           &Grower::centred, &Grower::slice,    &Grower::joined,
                           &Grower::padded,  &Grower::reshaped, &Grower::reduced,
                           &Grower::taken,   &Grower::scanned,  &Grower::differences};
    return (this->*kinds[dice.below(kinds.size())])(shape, depth - 1);
  }

  plain::Dice dice;
  Tensor<Word, 1> before;
  gpu::Tensor<Word, 1> pool;
  const Place* destination = nullptr;

 private:
  static Tree blended(const Ints& shape, const Tree& a, const Tree& b) {
    return {3 * a.formula - b.formula, plain::tabulate(shape, [&](const Ints& at) {
              return plain::blend(a.expected[at], b.expected[at]);
            })};
  }

  Tree map(const Ints& shape, int depth) {
    Ints other = shape;
    for (Int& extent : other) extent = dice.one_in(5) ? 1 : extent;
    const Tree a = grow(shape, depth);
    return blended(shape, a, grow(other, depth));
  }

  /// A row formula, as softmax is.
  Tree centred(const Ints& shape, int depth) {
    const Tree a = grow(shape, depth);
    const Tree x = dice.one_in(2) ? a : Tree(cache(a.formula), a.expected);
    return blended(shape, x, folded(x, {shape[0], shape[1], 1}, 4));
  }

  Tree reduced(const Ints& shape, int depth) {
    Ints source = shape;
    detail::AxisSet axes = 0;
    for (const Int axis : dice.order(3)) {
      if (shape[axis] != 1 || dice.one_in(6)) continue;
      source[axis] = dice.extent(1500 / plain::size_of(source));
      axes |= 1U << axis;
    }
    return axes == 0 ? map(shape, depth) : folded(grow(source, depth), shape, axes);
  }

  Tree folded(const Tree& x, const Ints& kept, detail::AxisSet axes) {
    const auto with = [&](auto op, plain::Fold::Kind kind) {
      return Tree(cast<Word>(Exp(detail::make_reduce<0>(op, axes, x.formula.node()))),
                  {kept, plain::reduce(x.expected, kept, kind)});
    };
    if (dice.one_in(3)) return with(Hash(), plain::Fold::hash);
    return dice.one_in(2) ? with(op::sum, plain::Fold::sum) : with(op::argmax, plain::Fold::argmax);
  }

  Tree slice(const Ints& shape, int depth) {
    detail::Restriding<3, 3> how{shape_of(shape)};
    const Ints order = dice.order(3, 3);
    Ints source(3);
    for (int axis = 0; axis < 3; ++axis) {
      const Int step = dice.among({1, 1, 1, 1, -1, 2, 0}), skipped = dice.among({0, 0, 1, 4});
      const Int reach = std::abs(step) * (shape[axis] - 1);
      const bool grows = shape[axis] > 3 || axis == 2;
      source[order[axis]] = reach + 1 + (grows ? skipped : 0);
      how.first[order[axis]] = (step < 0 ? reach : 0) + (grows ? skipped : 0);
      if (step != 0) how.axes[axis] = {static_cast<int>(order[axis]), step};
    }
    if (plain::size_of(source) > 4000) return map(shape, depth);
    const Tree x = grow(source, depth);
    return {Exp(detail::restride(x.formula.node(), how)),
            plain::tabulate(shape, [&](const Ints& at) {
              Ints own(how.first.begin(), how.first.end());
              for (int axis = 0; axis < 3; ++axis)
                own[order[axis]] += how.axes[axis].axis < 0 ? 0 : at[axis] * how.axes[axis].step;
              return x.expected[own];
            })};
  }

  Tree joined(const Ints& shape, int depth) {
    const int axis = dice.below(3), count = dice.one_in(2) ? 2 : dice.between(1, 4);
    std::vector<Tree> pieces;
    std::vector<Exp<AnyNode>> formulas;
    for (Int left = shape[axis]; std::ssize(pieces) < count;) {
      Ints own = shape;
      if (std::ssize(pieces) + 1 < count)
        own[axis] = dice.between(0, left) & (dice.one_in(2) ? ~3 : ~0);
      else
        own[axis] = left;
      left -= own[axis];
      formulas.push_back(pieces.emplace_back(grow(own, depth)).formula);
    }
    const Array values = plain::tabulate(shape, [&](Ints at) {
      auto piece = pieces.begin();
      while (at[axis] >= piece->expected.shape[axis]) at[axis] -= piece++->expected.shape[axis];
      return piece->expected[at];
    });
    if (count == 2) return {concat(axis, formulas[0], formulas[1]), values};
    return {concat(axis, formulas), values};
  }

  Tree padded(const Ints& shape, int depth) {
    const int mode = dice.below(5);
    Ints source = shape;
    std::array<std::array<Index, 2>, 3> widths{};
    for (int axis = 0; axis < 3; ++axis) {
      if (dice.one_in(2)) source[axis] = dice.between(mode == 0 ? 0 : 1, shape[axis]);
      widths[axis][0] = dice.between(0, shape[axis] - source[axis]);
      widths[axis][1] = shape[axis] - source[axis] - widths[axis][0];
    }
    const Tree x = grow(source, depth);
    return {pad(x.formula, widths, static_cast<pad_mode>(mode), 7),
            plain::tabulate(shape, [&](Ints at) {
              for (int axis = 0; axis < 3; ++axis) {
                at[axis] = plain::padded_index(at[axis] - widths[axis][0], source[axis], mode);
                if (at[axis] < 0) return Int{7};
              }
              return x.expected[at];
            })};
  }

  Tree reshaped(const Ints& shape, int depth) {
    Ints source{1, 1, 1};
    for (const Int extent : shape) source[dice.below(3)] *= extent;
    const Tree x = grow(source, depth);
    return {reshape(x.formula, shape_of(shape)), {shape, x.expected.values}};
  }

  Tree taken(const Ints& shape, int depth) {
    const int axis = dice.below(3);
    Ints source = shape, listed = shape;
    const Int extent = source[axis] = dice.between(1, shape[axis] + 1);
    for (int other = 0; other < 3; ++other) {
      if (other != axis && !dice.one_in(4)) listed[other] = 1;
    }
    const Tree table = grow(source, depth), raw = grow(listed, depth / 2);
    const auto indices = raw.formula % (2 * extent) - extent;
    return {take_along_axis(table.formula, indices, axis), plain::tabulate(shape, [&](Ints at) {
              at[axis] = plain::modulo(raw.expected[at], extent);
              return table.expected[at];
            })};
  }

  Tree scanned(const Ints& shape, int depth) {
    const int axis = dice.below(3);
    const bool reverse = dice.one_in(2), shifted = dice.one_in(2),
               grows = shifted && dice.one_in(2);
    Ints source = shape;
    source[axis] -= grows ? 1 : 0;
    const Tree x = grow(source, depth);
    const Array values = plain::scan(x.expected, shape, axis, reverse, shifted, plain::Fold::hash);
    const auto node = x.formula.node();
    if (shifted)
      return {detail::make_scan<true>("scan", Hash(), axis, reverse, grows, node), values};
    return {detail::make_scan<false>("scan", Hash(), axis, reverse, false, node), values};
  }

  Tree differences(const Ints& shape, int depth) {
    const int axis = dice.below(3), order = dice.below(3);
    Ints source = shape;
    source[axis] += order;
    const Tree x = grow(source, depth);
    Array values = x.expected;
    while (source[axis]-- > shape[axis]) {
      values = plain::tabulate(source, [&](Ints at) {
        const Int earlier = values[at];
        ++at[axis];
        return values[at] - earlier;
      });
    }
    return {diff(x.formula, order, axis), values};
  }
};

void check_case(Int seed) {
  Grower grower(seed);
  plain::Dice& dice = grower.dice;
  // Chains of 2 make even these few elements take several launches.
  detail::device::limits.chain = static_cast<int>(dice.among({2, 4, 16}));
  const auto out = grower.place(dice.shape(3, dice.among({1, 8, 60, 400})));
  grower.destination = &out;
  Ints shape = out.offsets.shape;
  if (dice.one_in(8)) shape[dice.below(3)] = 1;
  const Tree tree = grower.grow(shape, dice.between(1, 3));
  if (dice.one_in(2)) {
    out.view(ellipsis) = tree.formula;
  } else {
    out.view(ellipsis) = Exp(RowsFirst{tree.formula.node()});
  }
  Tensor<Word, 1> wanted = grower.before;
  plain::visit(out.offsets.shape, [&](const Ints& at) {
    wanted.data()[out.offsets[at]] = static_cast<Word>(tree.expected[at]);
  });
  const Tensor<Word, 1> got = grower.pool;
  BOOST_TEST_REQUIRE(std::equal(got.begin(), got.end(), wanted.begin()), "seed " << seed);
  hidden_readers.clear();
}

BOOST_AUTO_TEST_CASE(kernels_match_the_interpreter_in_blocks_of_any_shape) {
  const auto [first, end] = seeds(600);
  // Threads in a block and in a warp, and the share of the seeds that they get.
  for (const auto& [threads, warp, every] :
       {std::array{1, 1, 1}, {4, 2, 2}, {8, 8, 5}, {16, 4, 11}, {64, 32, 61}}) {
    const Blocks blocks(threads, warp);
    BOOST_TEST_CONTEXT("blocks of " << threads) {
      for (Int seed = first; seed < end; ++seed) {
        if (seed % every == 0) check_case(seed);
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
