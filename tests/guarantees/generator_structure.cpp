// The nodes of a random tree that only move elements.
#include "generator.hpp"

namespace weft::test {

using detail::message;

Branch branch(Kind kind, plain::Array expected, const std::string& name,
              const std::vector<Branch>& children, decltype(Tree::make_plan) make_plan) {
  std::string text = message(element_kind(kind).name, expected.shape, " ", name);
  for (const Branch& child : children) {
    for (const char letter : "\n" + child->text)
      text += letter == '\n' ? "\n  " : std::string{letter};
  }
  return std::make_shared<Tree>(Tree{kind, std::move(expected), text, std::move(make_plan)});
}

std::span<detail::Plan*> plans_of(const std::vector<Branch>& trees, Pools& pools,
                                  detail::Scratch& scratch) {
  const auto plans = scratch.array<detail::Plan*>(trees.size());
  for (std::size_t i = 0; i < trees.size(); ++i) plans[i] = &trees[i]->plan(pools, scratch);
  return plans;
}

Branch Generator::leaf(Kind kind, const Ints& shape) {
  const Place place = random_place(dice_, shape, capacity_, places_[kind]);
  places_[kind].push_back(place);
  plain::Array values = plain::affine(shape, place.strides, place.first);
  const std::string where = message(" at ", place.first, " by ", place.strides);
  if (kind == index_kind && !writing_ && dice_.one_in(4)) {
    return branch(kind, values, "positions" + where, {}, [=](auto& own, auto&, auto& s) -> Plan& {
      const auto inputs = s.template array<Plan*>(1);
      inputs[0] = &memory_plan(own, detail::erased_position, detail::position_address(place.first),
                               place.strides.data(), s);
      return map_plan(own, *element_kind(kind).layout, positions_kernel(), 1, inputs, s);
    });
  }
  for (Int& value : values.values) value = writing_ ? value : initial_value(kind, value);
  return branch(kind, values, "memory" + where, {}, [=](auto& own, auto& pools, auto& s) -> Plan& {
    const detail::ErasedElement& layout = *element_kind(kind).layout;
    auto& memory = s.template make<detail::MemoryPlan>(
        own, layout, pools.data(kind) + place.first * layout.size, place.strides.data());
    return pools.stand_in ? pools.stand_in(memory, s) : memory;
  });
}

Branch Generator::restride(Kind kind, const Ints& shape, int depth) {
  const int rank = static_cast<int>(shape.size());
  const Ints order = dice_.order(std::clamp<Int>(rank + dice_.among({-1, 0, 0, 0, 1}), 0, 5), 2);
  const int sources = static_cast<int>(order.size());
  std::vector<detail::AxisStep> axes(rank);
  Ints first(sources);
  Ints source(sources, 1);
  std::string name = "restride";
  for (int axis = 0, used = 0; axis < rank; ++axis) {
    detail::AxisStep& along = axes[axis];
    const bool window = !writing_ && used > 0 && dice_.one_in(8);
    if (window) along.axis = static_cast<int>(order[dice_.below(used)]);
    if (!window && used < sources && !dice_.one_in(10))
      along.axis = static_cast<int>(order[used++]);
    if (!window && along.axis >= 0 && used < sources && dice_.one_in(8)) {
      along.twin = static_cast<int>(order[used++]);
    }
    if (along.axis < 0 && writing_ && shape[axis] > 1) return nullptr;
    along.step = dice_.among({1, 1, 1, 1, 1, -1, -1, 2, -2, 3, 7});
    const Int reach = std::abs(along.step) * std::max<Int>(shape[axis] - 1, 0);
    for (const int moved : {along.axis, along.twin}) {
      if (moved >= 0) source[moved] += reach;
      if (moved >= 0 && along.step < 0) first[moved] += reach;
    }
    name += message(" ", along.axis, "&", along.twin, "*", along.step);
  }
  for (int axis = 0; axis < sources; ++axis) {
    const Int before = dice_.among({0, 0, 0, 1, 3});
    first[axis] += before;
    source[axis] += before + dice_.among({0, 0, 0, 1, 2});
  }
  if (!fits(source)) return nullptr;
  const Branch child = grow(kind, source, depth);
  Ints at;
  const auto element = [&](const Ints& index) {
    at = first;
    for (int axis = 0; axis < rank; ++axis) {
      for (const int moved : {axes[axis].axis, axes[axis].twin}) {
        if (moved >= 0) at[moved] += index[axis] * axes[axis].step;
      }
    }
    return child->expected[at];
  };
  return branch(kind, plain::tabulate(shape, element), message(name, " from ", first), {child},
                [=](auto& own, auto& pools, Scratch& s) -> Plan& {
                  return s.make<detail::RestridePlan>(own, axes.data(), first.data(),
                                                      child->plan(pools, s));
                });
}

Branch Generator::concat(Kind kind, const Ints& shape, int depth) {
  if (shape.empty()) return nullptr;
  const int axis = dice_.below(shape.size());
  const Int count = dice_.among({1, 2, 2, 2, 3, 3, 4, 11});
  Ints seams = {0, shape[axis]};
  for (Int i = 1; i < count; ++i) seams.push_back(dice_.between(0, shape[axis]));
  std::sort(seams.begin(), seams.end());
  std::vector<Branch> pieces;
  Ints at = shape;
  for (Int i = 0; i < count; ++i) {
    at[axis] = seams[i + 1] - seams[i];
    pieces.push_back(grow(kind, at, count > 4 ? std::min(depth, 1) : depth));
  }
  const auto element = [&](const Ints& index) {
    int piece = 0;
    while (index[axis] >= seams[piece + 1]) ++piece;
    at = index;
    at[axis] -= seams[piece];
    return pieces[piece]->expected[at];
  };
  return branch(kind, plain::tabulate(shape, element), message("concat ", axis), pieces,
                [=](auto& own, auto& pools, Scratch& s) -> Plan& {
                  return concat_plan(own, axis, plans_of(pieces, pools, s), s);
                });
}

Branch Generator::reshape(Kind kind, const Ints& shape, int depth) {
  Int left = plain::size_of(shape);
  Ints source(dice_.between(left == 1 ? 0 : 1, 5), 1);
  // Dealing out the factors in order keeps some boundaries between axes and moves others.
  std::size_t axis = 0;
  for (Int extent : shape) {
    for (Int factor = 2; extent > 1 && left > 0; ++factor) {
      for (; extent % factor == 0; extent /= factor) {
        source[dice_.one_in(8) ? dice_.below(source.size()) : axis] *= factor;
        if (axis + 1 < source.size() && dice_.one_in(3)) ++axis;
      }
    }
    if (axis + 1 < source.size() && dice_.one_in(2)) ++axis;
  }
  if (left == 0) source[dice_.below(source.size())] = 0;
  const Branch child = grow(kind, source, depth);
  return branch(kind, {shape, child->expected.values}, "reshape", {child},
                [=](auto& own, auto& pools, Scratch& s) -> Plan& {
                  return s.make<detail::ReshapePlan>(own, child->plan(pools, s));
                });
}

Branch Generator::pad(Kind kind, const Ints& shape, int depth) {
  const bool rolls = writing_ || dice_.one_in(5);
  const int mode = rolls ? 4 : dice_.below(5);
  Ints source = shape;
  Ints before(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 || dice_.one_in(3)) continue;
    const Int narrow = std::max<Int>(shape[axis] - dice_.between(1, 4), mode == 0 ? 0 : 1);
    if (!rolls) source[axis] = dice_.one_in(2) ? narrow : dice_.extent(shape[axis]);
    before[axis] = dice_.between(0, shape[axis] - (rolls ? 1 : source[axis]));
  }
  const Branch child = grow(kind, source, depth);
  constexpr Int constant = 77;
  Ints at(shape.size());
  const auto element = [&](const Ints& index) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      at[axis] = plain::padded_index(index[axis] - before[axis], source[axis], mode);
      if (at[axis] < 0) return constant;
    }
    return child->expected[at];
  };
  return branch(kind, plain::tabulate(shape, element), message("pad ", mode, " by ", before),
                {child}, [=](auto& own, Pools& pools, Scratch& s) -> Plan& {
                  std::byte* value = s.take(element_kind(kind).layout->size);
                  element_kind(kind).store(value, constant, pools.divisor);
                  return s.make<detail::PadPlan>(own, before.data(), pad_mode(mode), value,
                                                 child->plan(pools, s));
                });
}

Generator::Choice Generator::choice(const Ints& shape) {
  const int rank = static_cast<int>(shape.size());
  const bool along = rank > 0 && dice_.one_in(2);
  const int span = along ? 1 : static_cast<int>(dice_.between(rank == 5, std::min(rank, 2)));
  const int axis = dice_.below(rank - span + 1);
  Choice made{{{"take", axis, 0, true}, span, along ? 0 : axis}, shape, shape};
  made.table.erase(made.table.begin() + axis, made.table.begin() + axis + span);
  made.how.extent = dice_.extent(room(made.table));
  made.table.insert(made.table.begin() + axis, made.how.extent);
  if (!along) made.indices.assign(shape.begin() + axis, shape.begin() + axis + span);
  for (int other = 0; along && other < rank; ++other) {
    if (other != axis && dice_.one_in(4)) (dice_.one_in(2) ? made.table : made.indices)[other] = 1;
  }
  return made;
}

plain::Array Generator::Choice::of(const Ints& shape, const plain::Array& source,
                                   const plain::Array& at) const {
  Ints part;
  return plain::tabulate(shape, [&](const Ints& index) {
    part.assign(index.begin() + how.first, index.begin() + how.first + std::ssize(indices));
    const Int chosen = plain::modulo(at[part], how.extent);
    part.assign(index.begin(), index.begin() + how.axis);
    part.push_back(chosen);
    part.insert(part.end(), index.begin() + how.axis + how.span, index.end());
    return source[part];
  });
}

Branch Generator::gather(Kind kind, const Ints& shape, int depth) {
  const Choice chosen = choice(shape);
  const Branch table = grow(kind, chosen.table, depth);
  const Branch at = indices(chosen.indices, chosen.how.extent, depth);
  return branch(kind, chosen.of(shape, table->expected, at->expected),
                message("gather ", chosen.how.axis, " first ", chosen.how.first), {table, at},
                [=, identity = detail::Identity()](auto& own, auto& pools, Scratch& s) -> Plan& {
                  return take_plan(own, chosen.how, element_kind(kind).gather,
                                   table->plan(pools, s), at->plan(pools, s), identity, s);
                });
}

}  // namespace weft::test
