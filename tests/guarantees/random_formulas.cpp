// Set formulas through the public interface, on random views. Small ones run without plans.
#include <support/check.hpp>
#include <tensor/linalg/products.hpp>

#include <boost/test/unit_test.hpp>

#include "cases.hpp"

BOOST_AUTO_TEST_SUITE(random_formulas)

using namespace weft;
using namespace weft::test;

/// Random views of one pool, and a check of what is assigned to them.
class Trial {
 public:
  Trial(Int seed, Pools& pools) : dice(seed), seed_(seed), pools_(pools) {}

  template <class T, int R>
  struct Operand {
    View<T, R> view;
    Kind kind;
    plain::Array offsets;
    Int operator[](const Ints& index) const { return initial_value(kind, offsets[index]); }
  };

  template <class T, int R>
  Operand<T, R> operand(const Ints& shape) {
    const Kind kind = sizeof(T) == 1 ? uint8_kind : sizeof(T) == 4 ? float_kind : index_kind;
    const Place place = places_.emplace_back(random_place(dice, shape, pools_.capacity, places_));
    std::array<Index, R> extents{};
    std::array<Index, R> strides{};
    std::copy_n(shape.begin(), R, extents.begin());
    std::copy_n(place.strides.begin(), R, strides.begin());
    return {view(reinterpret_cast<T*>(pools_.data(kind)) + place.first, extents, strides), kind,
            plain::affine(shape, place.strides, place.first)};
  }

  /// A shape that broadcasts to `shape`.
  Ints stretched(Ints shape) {
    for (Int& extent : shape) extent = dice.one_in(5) ? 1 : extent;
    return shape;
  }

  void check(const char* formula, const auto& to, Ints values) {
    for (Int& value : values) value = element_kind(to.kind).wrap(value);
    const std::string fault = difference(pools_, to.kind, to.offsets.values, values, false);
    BOOST_REQUIRE_MESSAGE(fault.empty(), "WEFT_SEED=" << seed_ << ", " << formula << ": " << fault);
  }

  plain::Dice dice;

 private:
  Int seed_;
  Pools& pools_;
  std::vector<Place> places_;
};

template <class T, int R>
void try_maps(Trial& trial, const Ints& shape) {
  const Ints stretched = trial.stretched(shape);
  const auto to = trial.operand<T, R>(shape);
  const auto a = trial.operand<T, R>(shape);
  const auto b = trial.operand<T, R>(stretched);
  const auto check = [&](const char* formula, const std::function<Int(const Ints&)>& element) {
    trial.check(formula, to, plain::tabulate(shape, element).values);
  };
  to.view = a.view;
  check("a", [&](const Ints& i) { return a[i]; });
  to.view = a.view - b.view;
  check("a - b", [&](const Ints& i) { return a[i] - b[i]; });
  to.view -= b.view;
  check("-= b", [&](const Ints& i) { return to[i] - b[i]; });
  to.view = where(a.view > b.view, a.view + 2, to.view - b.view);
  check("where", [&](const Ints& i) { return a[i] > b[i] ? a[i] + 2 : to[i] - b[i]; });
  if constexpr (R > 0) {
    const auto row = trial.operand<T, 1>({stretched.back()});
    to.view = flip(a.view - row.view, -1);
    check("flip(a - row)", [&](Ints i) {
      i.back() = shape.back() - 1 - i.back();
      return a[i] - row[i];
    });
  }
}

template <int R>
void try_reductions(Trial& trial, const Ints& shape) {
  const int axis = trial.dice.below(R);
  Ints kept = shape;
  kept[axis] = 1;
  const Ints stretched = trial.stretched(shape);
  const auto to = trial.operand<float, R>(kept);
  const auto a = trial.operand<float, R>(shape);
  const auto b = trial.operand<float, R>(stretched);
  const auto differences = plain::tabulate(shape, [&](const Ints& i) { return a[i] - b[i]; });
  to.view = sum(a.view - b.view, axis, keepdims);
  const plain::Array sums{kept, plain::reduce(differences, kept, plain::Fold::sum)};
  trial.check("sum(a - b)", to, sums.values);
  a.view -= sum(a.view - b.view, axis, keepdims);
  trial.check("a -= sum(a - b)", a,
              plain::tabulate(shape, [&](const Ints& i) { return a[i] - sums[i]; }).values);
  if (shape[axis] == 0) return;
  const auto where = trial.operand<Index, R>(kept);
  where.view = argmax(a.view, axis, keepdims);
  const auto elements = plain::tabulate(shape, [&](const Ints& i) { return a[i]; });
  trial.check("argmax(a)", where, plain::reduce(elements, kept, plain::Fold::argmax));
}

/// The nodes that rearrange, over a formula, so that each has its typed part run.
template <int R>
void try_structure(Trial& trial, const Ints& shape) {
  const int axis = trial.dice.below(R);
  const int other = trial.dice.below(R);
  const Int extent = shape[axis];
  Ints swapped = shape;
  std::swap(swapped[axis], swapped[other]);
  const auto to = trial.operand<float, R>(shape);
  const auto a = trial.operand<float, R>(shape);
  const auto b = trial.operand<float, R>(swapped);
  const auto e = a.view - swapaxes(b.view, axis, other);
  const auto check = [&](const char* formula, const std::function<Int(Int)>& source) {
    const auto element = [&](Ints i) {
      i[axis] = source(i[axis]);
      const Int first = a[i];
      std::swap(i[axis], i[other]);
      return first - b[i];
    };
    trial.check(formula, to, plain::tabulate(shape, element).values);
  };
  const Int cut = trial.dice.between(0, extent);
  const auto [head, tail] = split(e, {cut}, axis);
  to.view = concat(axis, tail, head);
  check("concat", [&](Int i) { return (i + cut) % extent; });
  to.view = roll(e, cut, axis);
  check("roll", [&](Int i) { return plain::modulo(i - cut, extent); });
  to.view = reshape(ravel(flip(e, axis)), e.shape());
  check("reshape", [&](Int i) { return extent - 1 - i; });
  if (extent == 0) return;
  to.view = take(e, -1 - arange(extent), axis);
  check("take", [&](Int i) { return extent - 1 - i; });
  to.view = cumsum(a.view, axis);
  const auto elements = plain::tabulate(shape, [&](const Ints& i) { return a[i]; });
  trial.check("cumsum", to,
              plain::scan(elements, shape, axis, false, false, plain::Fold::sum).values);
}

void try_products(Trial& trial, const Ints& shape) {
  const Int m = shape[0], k = shape[1], n = shape[2];
  if (std::max({m * n, m * k, k * n}) > 2500) return;
  const auto to = trial.operand<float, 2>({m, n});
  const auto a = trial.operand<float, 2>({m, k});
  const auto b = trial.operand<float, 2>({k, n});
  const auto terms = plain::tabulate(shape, [&](const Ints& i) {
    return a[{i[0], i[1]}] * b[{i[1], i[2]}];
  });
  const plain::Array product{{m, n}, plain::reduce(terms, {m, 1, n}, plain::Fold::sum)};
  to.view = matmul(a.view, b.view);
  trial.check("matmul", to, product.values);
  to.view -= 2 * matmul(a.view, b.view);
  trial.check("-= 2 * matmul", to, plain::tabulate({m, n}, [&](const Ints& i) {
                                     return to[i] - 2 * product[i];
                                   }).values);
}

/// `Fixed` operands beside random views, which may be broadcast and overlap the destination.
template <Index Rows, Index Columns>
void try_fixed(Trial& trial, const Ints& /*any*/) {
  const Ints shape = {Rows, Columns}, line = {Columns};
  const auto to = trial.operand<float, 2>(shape);
  const auto a = trial.operand<float, 2>(shape);
  const auto b = trial.operand<float, 2>(trial.stretched(shape));
  const auto to_line = trial.operand<float, 1>(line);
  const auto c = trial.operand<float, 1>(line);
  const auto d = trial.operand<float, 1>(trial.stretched(line));
  const auto check = [&](const char* formula, const auto& written,
                         const std::function<Int(const Ints&)>& element) {
    trial.check(formula, written, plain::tabulate(written.offsets.shape, element).values);
  };
  Fixed<float, Rows, Columns> m = a.view;
  const Fixed<float, Columns> u = c.view - d.view;
  to.view = m - u + b.view;
  check("m - u + b", to, [&](const Ints& i) { return a[i] - c[i] + d[i] + b[i]; });
  to_line.view -= u - d.view;
  check("-= u - d", to_line, [&](const Ints& i) { return to_line[i] - c[i] + 2 * d[i]; });
  const Int row = trial.dice.below(Rows);
  m(row) += flip(m(row)) - d.view;
  to.view = m;
  check("m(row) +=", to, [&](const Ints& i) {
    return a[i] + (i[0] == row ? a[{row, Columns - 1 - i[1]}] - d[i] : 0);
  });
}

BOOST_AUTO_TEST_CASE(small_formulas_on_any_views_give_what_plain_loops_do) {
  static constexpr std::pair<int, void (*)(Trial&, const Ints&)> kinds[] = {
      {0, try_maps<float, 0>},        {1, try_maps<float, 1>}, {2, try_maps<float, 2>},
      {3, try_maps<float, 3>},        {1, try_reductions<1>},  {2, try_reductions<2>},
      {2, try_maps<std::uint8_t, 2>}, {3, try_reductions<3>},  {4, try_maps<float, 4>},
      {5, try_reductions<5>},         {5, try_structure<5>},   {3, try_products},
      {2, try_fixed<3, 3>},           {2, try_fixed<2, 19>}};
  Pools pools(8192, 1, 0);
  for (auto [seed, end] = seeds(7000); seed < end; ++seed) {
    BOOST_TEST_CHECKPOINT("WEFT_SEED=" << seed);
    Trial trial(seed, pools);
    const auto [rank, run] = kinds[seed % std::ssize(kinds)];
    run(trial, trial.dice.shape(rank, trial.dice.among({20, 70, 300, 2500})));
  }
}

BOOST_AUTO_TEST_SUITE_END()
