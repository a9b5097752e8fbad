#pragma once

#include <expr/engine/fold/fold.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Several reducers as one, whose planes are all of theirs and whose result is a record of theirs.
/// Each kernel calls the reducers' own on a block at a time, so that all but the first find it in
/// cache. Nothing here depends on a type, so any reducers go together.
class JointFold {
 public:
  struct Member {
    const ErasedReducer* reducer;
    const FoldKernels* kernels;
    const ErasedElement* result;
  };

  /// Result `i` lies `i * field_bytes` into a record. A last input of positions may follow the
  /// others; only the members that need it read it.
  JointFold(std::span<const Member> members, std::size_t inputs, Index field_bytes,
            Scratch& scratch)
      : members_(members), inputs_(inputs), field_bytes_(field_bytes) {
    for (const Member& member : members) planes_ += member.reducer->planes.size();
    const auto planes = scratch.array<const ErasedElement*>(planes_);
    reducer = {planes, joined<true>(), {finish, this, Kernel::elementwise, 1}, true};
    kernels = joined<false>();
    for (auto next = planes.begin(); const Member& member : members) {
      next = std::copy(member.reducer->planes.begin(), member.reducer->planes.end(), next);
      reducer.commutative &= member.reducer->commutative;
      reducer.finish.lanes = std::max(reducer.finish.lanes, member.reducer->finish.lanes);
    }
  }

  ErasedReducer reducer;
  FoldKernels kernels;

 private:
  static constexpr Index block_elements = 16 << 10;

  template <bool Merging>
  static const FoldKernels& kernels_of(const Member& member) {
    return Merging ? member.reducer->merge : *member.kernels;
  }

  template <bool Merging>
  FoldKernels joined() const {
    const auto planes = static_cast<int>(planes_);
    FoldKernels all{{fold<Merging, true>, this, Kernel::along, 1, planes},
                    {fold<Merging, false>, this, Kernel::across, 1, planes},
                    block_elements,
                    block_elements};
    for (const Member& member : members_) {
      const FoldKernels& own = kernels_of<Merging>(member);
      if (own.along.run == nullptr) all.along.run = nullptr;
      all.along.lanes = std::max(all.along.lanes, own.along.lanes);
      all.across.lanes = std::max(all.across.lanes, own.across.lanes);
      all.longest_along = std::min(all.longest_along, own.longest_along);
      all.longest_across = std::min(all.longest_across, own.longest_across);
    }
    return all;
  }

  template <bool Merging, bool Along>
  static void fold(const void* context, const Stream* operands, const Loops& loops) {
    const auto& joint = *static_cast<const JointFold*>(context);
    Scratch scratch;
    const auto streams = scratch.array<Stream>(2 * joint.planes_ + joint.inputs_);
    // The loop that is not folded is the one to cut.
    Index Loops::*const cut = Along ? &Loops::rows : &Loops::columns;
    const Index step =
        round_up(ceil_div(block_elements, Along ? loops.columns : loops.rows), Along ? 1 : 256);
    for (Index done = 0; done < loops.*cut; done += step) {
      Loops block = loops;
      block.*cut = std::min(step, loops.*cut - done);
      const auto shifted = [&](Stream stream) {
        stream.data += done * (Along ? stream.row : stream.column);
        return stream;
      };
      const Stream* states = operands;
      for (const Member& member : joint.members_) {
        const std::size_t planes = member.reducer->planes.size();
        const Stream* inputs = (Merging ? states : operands) + joint.planes_;
        std::transform(inputs, inputs + (Merging ? planes : joint.inputs_),
                       std::transform(states, states + planes, streams.data(), shifted), shifted);
        const Kernel& kernel =
            Along ? kernels_of<Merging>(member).along : kernels_of<Merging>(member).across;
        kernel.run(kernel.context, streams.data(), block);
        states += planes;
      }
    }
  }

  static void finish(const void* context, const Stream* operands, const Loops& loops) {
    const auto& joint = *static_cast<const JointFold*>(context);
    Scratch scratch;
    const auto streams = scratch.array<Stream>(1 + joint.planes_);
    std::byte* results = scratch.take(loops.rows * loops.columns * joint.field_bytes_);
    Stream field = operands[0];
    const Stream* states = operands + 1;
    for (const Member& member : joint.members_) {
      const Index size = member.result->size;
      streams[0] = {results, 0, loops.columns * size, size};
      std::copy_n(states, member.reducer->planes.size(), streams.begin() + 1);
      const Kernel& kernel = member.reducer->finish;
      kernel.run(kernel.context, streams.data(), {1, loops.rows, loops.columns, false});
      member.result->copy({field.data, results, loops.rows, loops.columns, field.row, field.column,
                           streams[0].row, size});
      field.data += joint.field_bytes_;
      states += member.reducer->planes.size();
    }
  }

  std::span<const Member> members_;
  std::size_t inputs_;
  std::size_t planes_ = 0;
  Index field_bytes_;
};

}  // namespace weft::inline WEFT_TARGET::detail
