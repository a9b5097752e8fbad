// The nodes of a random tree that have loops of their own.
#include <tensor/linalg/gemm/plan.hpp>
#include <tensor/nn/overlap_add.hpp>

#include "generator.hpp"

namespace weft::test {

using detail::message;

Branch Generator::product(Kind kind, const Ints& shape, int depth) {
  const int rank = static_cast<int>(shape.size());
  if (kind != float_kind || rank == 0) return nullptr;
  Ints space = shape;
  space.push_back(dice_.extent(std::min<Int>(8 * room(shape), 2000)));
  if (dice_.one_in(5)) space.push_back(dice_.between(1, 3));
  std::array<std::vector<int>, 2> axes;
  std::array<Ints, 2> shapes;
  // Each axis belongs to the left operand, the right or both; the other may broadcast it.
  for (const Int axis : dice_.order(space.size(), 3)) {
    const int owner =
        axis >= rank && !dice_.one_in(12) ? 2 : static_cast<int>(dice_.among({0, 0, 1, 1, 2}));
    for (const int side : {0, 1}) {
      if (owner == 1 - side && !dice_.one_in(6)) continue;
      axes[side].push_back(static_cast<int>(axis));
      shapes[side].push_back(owner == 1 - side ? 1 : space[axis]);
    }
  }
  for (const Ints& each : shapes) {
    if (each.empty() || each.size() > 5 || !fits(each)) return nullptr;
  }
  const std::vector<Branch> inputs = {grow(kind, shapes[0], depth), grow(kind, shapes[1], depth)};
  static constexpr float factors[] = {1, 1, 2};
  const float* factor = &factors[dice_.below(std::size(factors))];
  Ints at;
  const auto terms = plain::tabulate(space, [&](const Ints& index) {
    Int term = static_cast<Int>(*factor);
    for (const int side : {0, 1}) {
      at.clear();
      for (const int axis : axes[side]) at.push_back(index[axis]);
      term *= inputs[side]->expected[at];
    }
    return term;
  });
  Ints kept = shape;
  kept.resize(space.size(), 1);
  plain::Array magnitudes = terms;
  for (Int& value : magnitudes.values) value = std::abs(value);
  if (!is_exact({shape, plain::reduce(magnitudes, kept, plain::Fold::sum)}, false)) return nullptr;
  const auto name = message("product of axes ", Ints(axes[0].begin(), axes[0].end()), " and ",
                            Ints(axes[1].begin(), axes[1].end()), " times ", *factor);
  return staged(
      branch(kind, {shape, plain::reduce(terms, kept, plain::Fold::sum)}, name, inputs,
             [=, identity = detail::Identity()](auto& own, auto& pools, Scratch& s) -> Plan& {
               return detail::product_plan(own, std::span(space).subspan(rank),
                                           {&inputs[0]->plan(pools, s), axes[0].data()},
                                           {&inputs[1]->plan(pools, s), axes[1].data()}, nullptr,
                                           detail::product_kernels<float>, factor, identity, s);
             }));
}

Branch Generator::diff(Kind kind, const Ints& shape, int depth) {
  if (shape.empty()) return nullptr;
  const int axis = dice_.below(shape.size());
  Ints source = shape;
  source[axis] += dice_.among({0, 1, 1, 1, 2, 3});
  if (!fits(source)) return nullptr;
  const Branch child = grow(kind, source, depth);
  plain::Array values = child->expected;
  while (values.shape[axis] > shape[axis]) {
    if (element_kind(kind).rounds && !is_exact(values, false)) return nullptr;
    --source[axis];
    values = plain::tabulate(source, [&](Ints index) {
      const Int earlier = values[index];
      ++index[axis];
      return element_kind(kind).wrap(plain::blend(values[index], earlier));
    });
  }
  return branch(kind, values, message("diff ", axis), {child},
                [=](auto& own, auto& pools, Scratch& s) -> Plan& {
                  return s.make<detail::DiffPlan>(own, axis, element_kind(kind).blend,
                                                  child->plan(pools, s));
                });
}

Branch Generator::overlap_add(Kind kind, const Ints& shape, int depth) {
  const int rank = static_cast<int>(shape.size());
  if (rank == 0 || rank == 5 || plain::size_of(shape) == 0) return nullptr;
  const int count = rank == 1 || rank == 4 ? 1 : 1 + dice_.below(2);
  std::vector<detail::Slide> slides;
  Ints source = shape;
  std::string name = "overlap_add";
  for (int axis = dice_.below(rank - count + 1); std::ssize(slides) < count; ++axis) {
    const detail::Slide slide{axis, dice_.between(1, 3), dice_.between(1, 3), dice_.between(0, 2),
                              dice_.between(1, 2)};
    const Int spare = shape[axis] + 2 * slide.padding - (slide.size - 1) * slide.dilation;
    if (spare < 1) return nullptr;
    source[axis] = (spare - 1) / slide.stride + 1;
    source.push_back(slide.size);
    slides.push_back(slide);
    name += message(" ", Ints{axis, slide.size, slide.stride, slide.padding, slide.dilation});
  }
  if (!fits(source)) return nullptr;
  const Branch child = grow(kind, source, depth);
  plain::Array sums{shape, Ints(plain::size_of(shape))};
  plain::visit(source, [&](const Ints& index) {
    Ints to(index.begin(), index.begin() + rank);
    for (int i = 0; i < count; ++i) {
      const detail::Slide& slide = slides[i];
      Int& place = to[slide.axis];
      place = place * slide.stride + index[rank + i] * slide.dilation - slide.padding;
      if (place < 0 || place >= shape[slide.axis]) return;
    }
    Int& sum = sums.values[sums.place(to)];
    sum = element_kind(kind).wrap(plain::add(sum, child->expected[index]));
  });
  return branch(kind, sums, name, {child}, [=](auto& own, auto& pools, Scratch& s) -> Plan& {
    return s.make<detail::OverlapAddPlan>(own, slides, element_kind(kind).add,
                                          child->plan(pools, s));
  });
}

/// What a serial reduction needs of a stepper, with a result that depends on the order.
struct InOrderHash {
  using State = std::uint64_t;
  using Result = Index;
  static constexpr int inputs = 1;

  static void take(State& state, Index /*seen*/, const std::byte* const* arrays, Index i) {
    state = 31 * state + detail::load_element<Index>(arrays[0] + 8 * i);
  }
  static Result finish(State state, Index /*count*/) { return static_cast<Result>(state); }
};

Branch Generator::serial_reduce(Kind kind, const Ints& shape, int depth) {
  if (kind != index_kind || shape.size() == 5) return nullptr;
  const int axis = dice_.below(shape.size() + 1);
  Ints source = shape;
  source.insert(source.begin() + axis, dice_.extent(room(shape)));
  const Branch child = counted(kind, source, depth);
  source[axis] = 1;
  using Hashing = detail::SerialReducePlan<InOrderHash>;
  return staged(
      branch(kind, {shape, plain::reduce(child->expected, source, plain::Fold::hash)},
             message("serial hash on ", axis), {child},
             [=, identity = detail::Identity()](auto& own, auto& pools, Scratch& s) -> Plan& {
               const detail::Inputs inputs(child->expected.shape, plans_of({child}, pools, s));
               return s.make<detail::Stage>(s.make<Hashing>(own, InOrderHash(), inputs, 1U << axis),
                                            identity);
             }));
}

}  // namespace weft::test
