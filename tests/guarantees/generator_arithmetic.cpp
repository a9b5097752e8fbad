// The nodes of a random tree that compute.
#include "generator.hpp"

namespace weft::test {

using detail::message;

namespace {

Branch looping(Kind kind, plain::Array expected, const std::string& name,
               const std::vector<Branch>& inputs, const detail::Kernel& kernel, int cost) {
  return branch(kind, std::move(expected), message(name, " cost ", cost), inputs,
                [=](auto& own, auto& pools, auto& s) -> detail::Plan& {
                  return map_plan(own, *element_kind(kind).layout, kernel, cost,
                                  plans_of(inputs, pools, s), s);
                });
}

plain::Array blended(const Ints& shape, const std::vector<Branch>& inputs) {
  return plain::tabulate(shape, [&, wrap = element_kind(inputs[0]->kind).wrap](const Ints& index) {
    return wrap(plain::blend(inputs[0]->expected[index], inputs[1]->expected[index]));
  });
}

class CountingPlan final : public detail::Plan {
 public:
  CountingPlan(Plan& child, std::atomic<Int>& reads)
      : Plan(child.shape(), child.element()), child_(child), reads_(reads) {
    adopt(child, rank());
  }

  void fill(const detail::Box& box, const detail::Strided& out,
            detail::Scratch& scratch) const override {
    reads_ += box.size();
    child_.fill(box, out, scratch);
  }

 private:
  const Plan& child_;
  std::atomic<Int>& reads_;
};

}  // namespace

Branch Generator::counted(Kind kind, const Ints& shape, int depth) {
  const Branch child = grow(kind, shape, depth);
  if (!dice_.one_in(4)) return child;
  Counter* counter = &counters_.emplace_back();
  counter->most = plain::size_of(shape);
  return branch(kind, child->expected, "counted", {child},
                [=](auto&, auto& pools, Scratch& s) -> Plan& {
                  return s.make<CountingPlan>(child->plan(pools, s), counter->reads);
                });
}

bool Generator::recomputed() {
  bool twice = false;
  for (Counter& counter : counters_) twice |= counter.reads.exchange(0) > counter.most;
  return twice;
}

bool Generator::is_exact(const plain::Array& array, bool summed) {
  double total = 0;
  for (const Int value : array.values) {
    const double magnitude = std::abs(static_cast<double>(value));
    total = summed ? total + magnitude : std::max(total, 8 * magnitude);
  }
  return total <= 1 << 24;
}

Branch Generator::map(Kind kind, const Ints& shape, int depth) {
  mapped_.push_back(shape);
  std::vector<Branch> inputs = {grow(kind, operand_shape(shape), dice_.one_in(2) ? 0 : depth),
                                grow(kind, operand_shape(shape), depth)};
  if (dice_.one_in(2)) std::swap(inputs[0], inputs[1]);
  const bool scalar = dice_.one_in(5);
  return looping(kind, blended(shape, inputs), scalar ? "scalar map" : "map", inputs,
                 scalar ? element_kind(kind).scalar_blend : element_kind(kind).blend, cost());
}

Branch Generator::cast(Kind kind, const Ints& shape, int depth) {
  if (kind == complex_kind) return nullptr;
  const Kind from = kind == index_kind ? Kind(dice_.below(index_kind)) : index_kind;
  const Branch child = grow(from, shape, depth + dice_.below(2));
  plain::Array values = child->expected;
  for (Int& value : values.values) value = element_kind(kind).wrap(value);
  return looping(kind, values, "cast", {child},
                 kind == index_kind ? element_kind(from).to_index : element_kind(kind).from_index,
                 cost());
}

Branch Generator::indices(const Ints& shape, Int extent, int depth) {
  const Branch child = grow(index_kind, shape, depth);
  const auto confine = [extent](Index any) { return any % extent; };
  plain::Array values = child->expected;
  for (Int& value : values.values) value = confine(value);
  if (dice_.one_in(2)) {
    return branch(index_kind, values, "indices", {}, [=](auto& own, auto&, Scratch& s) -> Plan& {
      const auto memory = detail::Strided::dense(detail::bytes_at(values.values.data()),
                                                 detail::erased<Index>, detail::Box(own));
      return s.make<detail::MemoryPlan>(own, memory);
    });
  }
  return branch(
      index_kind, values, "remainder", {child}, [=](auto& own, auto& pools, Scratch& s) -> Plan& {
        return map_plan(own, detail::erased<Index>, detail::element_kernel<Index, Index>(confine),
                        32, plans_of({child}, pools, s), s);
      });
}

Branch Generator::reduce(Kind kind, const Ints& shape, int depth) {
  std::vector<const ReducerKind*> fitting;
  for (const ReducerKind& each : reducer_kinds()) {
    if (each.to == kind) fitting.push_back(&each);
  }
  if (fitting.empty()) return nullptr;
  const ReducerKind* op = fitting[dice_.below(fitting.size())];

  const bool keeps =
      shape.size() == 5 || (std::count(shape.begin(), shape.end(), 1) > 0 && !dice_.one_in(4));
  Ints kept = shape;
  for (Int added = keeps ? 0 : dice_.between(1, std::min<Int>(3, 5 - std::ssize(shape))); added > 0;
       --added) {
    kept.insert(kept.begin() + (dice_.one_in(2) ? kept.size() : dice_.below(kept.size() + 1)), -1);
  }
  const bool familiar =
      !mapped_.empty() && mapped_.back().size() == kept.size() && !dice_.one_in(4);
  Ints source = kept;
  detail::AxisSet axes = 0;
  Int count = 1;
  for (const Int axis : dice_.order(kept.size())) {
    if (kept[axis] != (keeps ? 1 : -1)) continue;
    const Int most = std::max<Int>(room(shape) / count, 1);
    source[axis] = familiar ? std::clamp<Int>(mapped_.back()[axis], 1, most) : dice_.extent(most);
    kept[axis] = 1;
    axes |= 1U << axis;
    count *= source[axis];
  }

  std::vector<Branch> inputs = {counted(op->from, source, depth)};
  if (op->inputs == 2) inputs.push_back(grow(op->from, operand_shape(source), depth / 2));
  const plain::Array folded = op->inputs == 2 ? blended(source, inputs) : inputs[0]->expected;
  if (element_kind(kind).rounds && !is_exact(folded, true)) return nullptr;
  const int work = cost();
  return staged(branch(
      kind, {shape, plain::reduce(folded, kept, op->meaning)},
      message(op->name, " of axis bits ", axes, " cost ", work), inputs,
      [=, identity = detail::Identity()](auto& own, auto& pools, Scratch& s) -> Plan& {
        const auto& reducer = s.keep([&] {
          return detail::PlannedReducer{op->reducer(count, s), op->kernels(s)};
        });
        const bool positional = op->meaning == plain::Fold::argmax;
        return reduce_plan(own, *element_kind(kind).layout, {&reducer, 1}, work,
                           reduced_inputs(source, axes, positional, plans_of(inputs, pools, s), s),
                           axes, identity, s);
      }));
}

Branch Generator::scan(Kind kind, const Ints& shape, int depth) {
  const auto op = std::ranges::find(scan_kinds(), kind, &ScanKind::type);
  if (op == scan_kinds().end() || shape.empty()) return nullptr;
  static constexpr Index zero = 0;
  const detail::ScanOrder order{dice_.below(shape.size()), dice_.one_in(3),
                                dice_.one_in(3) ? &zero : nullptr};
  const bool shifted = order.initial != nullptr;
  Ints source = shape;
  if (shifted && source[order.axis] > 0) source[order.axis] -= dice_.below(2);
  const Branch child = counted(kind, source, depth);
  if (element_kind(kind).rounds && !is_exact(child->expected, true)) return nullptr;
  const int work = cost();
  return staged(branch(
      kind, plain::scan(child->expected, shape, order.axis, order.reverse, shifted, op->meaning),
      message("running ", op->name, " on ", order.axis, order.reverse ? " reversed" : "",
              shifted ? " shifted" : "", " cost ", work),
      {child}, [=, identity = detail::Identity()](auto& own, auto& pools, Scratch& s) -> Plan& {
        return scan_plan(own, *element_kind(kind).layout, op->kernels, work, source,
                         plans_of({child}, pools, s), order, identity, s);
      }));
}

Branch Generator::cache(Kind kind, const Ints& shape, int depth) {
  const Branch child = counted(kind, shape, depth);
  return staged(branch(kind, child->expected, "cache", {child},
                       [=, identity = detail::Identity()](auto&, auto& pools, Scratch& s) -> Plan& {
                         return s.make<detail::Stage>(child->plan(pools, s), identity);
                       }));
}

Branch Generator::reuse(Kind kind, const Ints& shape, int /*depth*/) {
  for (const Int i : dice_.order(stages_.size())) {
    if (stages_[i]->kind == kind && stages_[i]->expected.shape == shape) return stages_[i];
  }
  return nullptr;
}

}  // namespace weft::test
