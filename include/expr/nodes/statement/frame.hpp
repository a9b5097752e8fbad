#pragma once

#include <expr/direct/map_line.hpp>
#include <expr/engine/schedule/stage.hpp>
#include <expr/nodes/leaves.hpp>

// A small statement makes no plans. Each node writes its own elements to memory, after it has had
// its inputs lent: as they are if they are memory, or else computed into the statement's frame.

namespace weft::inline WEFT_TARGET::detail {

/// What running a node directly takes, as far as its type tells.
struct Needs {
  /// Whether it and all below it can run directly.
  bool direct = true;
  /// How many nodes below it may be computed into the frame, and whether any of them is an array.
  int values = 0;
  bool room = false;
  /// Whether each of those arrays is written by a node that is compiled into its statement.
  bool in_line = true;
  /// How many of the values are rolls of vectors in memory.
  int rolls = 0;

  constexpr Needs operator+(const Needs& other) const {
    return {direct && other.direct, values + other.values, room || other.room,
            in_line && other.in_line, rolls + other.rolls};
  }
};

/// Elements that are somewhere already, and a node that can show its own without computing them.
template <class N>
concept Leaf = is_memory<N> || is_scalar<N> || is_positions<N> || is_table<N> || N::holds_elements;

template <class N>
concept Staged = requires(const N& node) {
  node.identity;
};

/// A node whose `write` is a line's loop or a call, and is compiled into its statement.
template <class N>
concept WritesInLine = N::in_line;

/// A roll of a vector in memory.
template <class N>
concept RolledVector = N::is_rolled_vector;

class Frame;

template <class N>
concept LendsItself = requires(const N& node, Frame& frame) {
  node.lend(frame);
};

template <class N>
concept WritesItself = requires(const N& node, const Memory<ValueOf<N>, N::rank>& out,
                                Frame& frame) {
  node.write(out, frame);
};

template <class N>
constexpr Needs needs_of();

/// The needs of a node whose elements another one reads.
template <class N>
inline constexpr Needs needs_as_input =
    needs_of<N>() +
    (Leaf<N> ? Needs()
             : Needs{true, 1, N::rank > 0, N::rank == 0 || WritesInLine<N>, RolledVector<N>});

template <class Indices, class... Nodes>
constexpr Needs needs_of_all(const IndexedChildren<Indices, Nodes...>* /*nodes*/) {
  return (Needs() + ... + needs_as_input<Nodes>);
}

/// A frame has room for a known number of values, so the pieces of a list must add none.
template <class N>
constexpr Needs needs_of_all(const SharedList<N>* /*nodes*/) {
  return {needs_of<N>().direct && needs_of<N>().values == 0 && !Staged<N>};
}

template <class N>
constexpr Needs needs_of() {
  if constexpr (requires { N::needs; }) {
    return N::needs;
  } else if constexpr (Branch<N> && (WritesItself<N> || LendsItself<N>)) {
    return Needs{true, 0, true} + needs_of_all(static_cast<const decltype(N::children)*>(nullptr));
  } else {
    return {Leaf<N>};
  }
}

/// The values that one statement has computed so far.
class Frame {
 public:
  struct Value {
    /// Only nodes of one type can be copies, which the compiler can tell without their identities.
    const void* type;
    /// Zeros unless it is a stage.
    Identity::Key identity;
    void* data;
    alignas(16) std::byte element[16];
  };

  /// `scratch` may be null if no value is an array.
  WEFT_INLINE Frame(Value* values, Scratch* scratch) : values_(values), scratch_(scratch) {}

  WEFT_INLINE Scratch& scratch() const { return *scratch_; }

  /// The elements of a stage, if a copy of it has been computed.
  template <class N, int R = N::rank>
  WEFT_INLINE void* find(const Identity& identity) const {
    for (int i = 0; i < count_; ++i) {
      if (values_[i].type == &mark<N> && identity.has(values_[i].identity))
        return R == 0 ? values_[i].element : values_[i].data;
    }
    return nullptr;
  }

  template <class N, int R = N::rank>
  WEFT_INLINE void* add(Index size, const Identity* identity) {
    Value& value = values_[count_++];
    value.type = &mark<N>;
    value.identity = {};
    if (identity != nullptr) identity->get(value.identity);
    return R == 0 ? value.element : value.data = scratch_->take(size * Index{sizeof(ValueOf<N>)});
  }

 private:
  template <class N>
  static constexpr char mark = 0;

  Value* values_;
  Scratch* scratch_;
  int count_ = 0;
};

template <class T, int R>
WEFT_INLINE Memory<const std::remove_const_t<T>, R> borrowed(const Memory<T, R>& memory) {
  return {memory.shape, memory.strides, memory.data};
}

/// A copy without an owner, for a function that is not inlined. The original can then stay in
/// registers.
template <class T, int R>
WEFT_INLINE Memory<T, R> for_call(const Memory<T, R>& memory) {
  Memory<T, R> copy(memory.shape, memory.strides, memory.data);
  for_each_axis<R>([&](int axis)
                       WEFT_INLINE_LAMBDA { copy.shape[axis] = singly(memory.shape[axis]); });
  return copy;
}

/// `count` indices of one axis of some memory, from `first` on, `step` apart.
template <class T, int R>
WEFT_INLINE Memory<T, R> part_of(const Memory<T, R>& memory, int axis, Index first, Index count,
                                 Index step = 1) {
  Memory<T, R> part(memory.shape, memory.strides,
                    moved_by(memory.data, first * memory.strides[axis]));
  part.shape[axis] = count;
  part.strides[axis] *= step;
  return part;
}

/// Calls `visit(offsets)` for each index of a shape, in row-major order, with the offset of that
/// index under each of some strides.
template <int Axis = 0, int R, std::size_t Count>
WEFT_INLINE void for_each_offset(const Shape<R>& shape, const std::array<Shape<R>, Count>& strides,
                                 const auto& visit, std::array<Index, Count> at = {}) {
  if constexpr (Axis == R) {
    visit(at);
  } else {
    for (Index left = shape[Axis]; left > 0; opaque_add(left, -1)) {
      for_each_offset<Axis + 1>(shape, strides, visit, at);
      for_each_axis<Count>([&](int i) WEFT_INLINE_LAMBDA { at[i] += strides[i][Axis]; });
    }
  }
}

/// The strides of some memory in a loop of rank `R` whose axes from `first` on are its own.
template <int R, class N>
WEFT_INLINE Shape<R> stretched_strides(const N& memory, int first = R - N::rank) {
  Shape<R> strides{};
  for_each_axis<N::rank>([&](int axis) WEFT_INLINE_LAMBDA {
    if (memory.shape.data()[axis] != 1) strides.data()[first + axis] = memory.strides.data()[axis];
  });
  return strides;
}

template <class T, int R, int Own>
[[gnu::noinline, gnu::flatten]] void copy_any_rows(const Memory<T, R>& to,
                                                   const Memory<const T, Own>& from,
                                                   bool is_fresh) {
  LoopOperand<R> operands[2];
  operands[0].set(to);
  operands[1].set(from, is_fresh);
  map_formula<T, OwnLoops{true, true}>(Load<T>(), operands);
}

/// Copies `from`, broadcast, to `to`. The two may overlap, unless `from` is fresh.
template <class T, int R, int Own>
void copy_directly(const Memory<T, R>& to, const Memory<const T, Own>& from,
                   bool is_fresh = false) {
  if constexpr (R == 0) {
    *to.data = *from.data;
  } else {
    if constexpr (R == 1 && Own == 1) {
      const Index count = to.shape[0];
      if (is_fresh && from.shape[0] == count && from.strides[0] == 1 &&
          count * Index{sizeof(T)} <= tuning::inline_bytes)
        return copy_line<T>(to.data, to.strides[0] * Index{sizeof(T)}, from.data, count);
    }
    copy_any_rows(to, from, is_fresh);
  }
}

template <class N>
Memory<const ValueOf<N>, N::rank> lend(const N& node, Frame& frame);

/// Writes a node to `out`, which has its shape.
template <class N>
WEFT_INLINE void write_directly(const N& node, const Memory<ValueOf<N>, N::rank>& out,
                                Frame& frame) {
  if constexpr (WritesItself<N>) {
    node.write(out, frame);
  } else {
    copy_directly(out, lend(node, frame), is_scalar<N>);
  }
}

/// The same as a function of its own, so that copies of a node share the code.
template <class N>
[[gnu::noinline, gnu::flatten]] void write_apart(const N& node,
                                                 const Memory<ValueOf<N>, N::rank>& out,
                                                 Frame& frame) {
  write_directly(node, out, frame);
}

/// Writes a node that is a part of the statement. A stage goes by way of the frame, where its other
/// copies will find it.
template <class N>
void write_part(const N& node, const Memory<ValueOf<N>, N::rank>& out, Frame& frame) {
  if constexpr (WritesItself<N> && !Staged<N>) {
    node.write(out, frame);
  } else {
    copy_directly(out, lend(node, frame), true);
  }
}

/// Memory that has the node's elements. It lasts as long as the node and the frame do.
template <class N>
WEFT_INLINE Memory<const ValueOf<N>, N::rank> lend(const N& node, Frame& frame) {
  using T = ValueOf<N>;
  if constexpr (is_memory<N>) {
    return borrowed(node);
  } else if constexpr (is_scalar<N>) {
    return {{}, {}, &node.value};
  } else if constexpr (LendsItself<N>) {
    return node.lend(frame);
  } else {
    Memory<T, N::rank> room(node.shape, dense_strides(node.shape), nullptr);
    const Index size = product(node.shape);
    const Identity* identity = nullptr;
    if constexpr (Staged<N>) identity = &node.identity;
    void* const known = Staged<N> ? frame.find<N>(*identity) : nullptr;
    room.data = static_cast<T*>(known != nullptr ? known : frame.add<N>(size, identity));
    if constexpr (N::rank == 0 && !needs_of<N>().room) {
      if (known == nullptr) write_directly(node, room, frame);
    } else if constexpr (WritesInLine<N> && needs_of<N>().in_line) {
      if (known == nullptr && size > 0) node.write(room, frame);
    } else {
      if (known == nullptr && size > 0) write_apart(node, room, frame);
    }
    return borrowed(room);
  }
}

/// Unset row-major memory in scratch.
template <class T, int R>
WEFT_INLINE Memory<T, R> room_for(const Shape<R>& shape, Scratch& scratch) {
  return {shape, dense_strides(shape), scratch.array<T>(product(shape)).data()};
}

/// The elements of a node in memory of the frame's own, which overlaps nothing.
template <class N>
Memory<const ValueOf<N>, N::rank> stored(const N& node, Frame& frame) {
  using T = ValueOf<N>;
  const auto lent = lend(node, frame);
  if (!is_memory<N> && !LendsItself<N>) return lent;
  const auto copy = room_for<T>(node.shape, frame.scratch());
  copy_directly(copy, lent, true);
  return borrowed(copy);
}

/// A destination that takes its values directly, in `store(values, frame)`.
template <class N>
concept Stores = is_memory<N> || N::stores;

/// How many values `store` may add to a frame. Unlike a formula, it computes each of its children.
template <class N>
constexpr int values_to_store() {
  if constexpr (Branch<N>)
    return needs_of_all(static_cast<const decltype(N::children)*>(nullptr)).values;
  return 0;
}

/// Writes `values`, which overlap nothing and broadcast to its shape, through a destination.
template <class N, int Own>
void store_directly(const N& destination, const Memory<const ValueOf<N>, Own>& values,
                    Frame& frame) {
  if constexpr (is_memory<N>) {
    copy_directly(destination, values, true);
  } else {
    destination.store({destination.shape, stretched_strides<N::rank>(values), values.data}, frame);
  }
}

/// Lends each node that it is given, as the next operand of a loop of rank `R`.
template <int R>
struct OperandCollector {
  LoopOperand<R>* next;
  Frame& frame;

  template <class N>
  WEFT_INLINE void operator()(const N& node) {
    if constexpr (is_positions<N>) {
      next->set(position_address(node.first), erased_position, node.shape, node.strides, 1, true);
    } else if constexpr (is_table<N>) {
      next->set(Memory<const ValueOf<N>, 0>({}, {}, node.data));
      next->set_table(node.extent, node.stride * Index{sizeof(ValueOf<N>)});
    } else {
      constexpr bool is_fresh = !is_memory<N> && (Leaf<N> || !LendsItself<N>);
      next->set(lend(node, frame), is_fresh);
    }
    if constexpr (R == 1 && !is_memory<N>) next->stride[0] = next->step(0);
    ++next;
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
