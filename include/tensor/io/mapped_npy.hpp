#pragma once

#include <expr/engine/loops/inputs.hpp>
#include <expr/nodes/leaves.hpp>
#include <tensor/io/decoding.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Decodes the boxes of a mapped file that it is asked for, and touches no others.
class DecodePlan final : public Plan {
 public:
  /// `strides` are in the file's elements, which need not be aligned.
  DecodePlan(std::span<const Index> shape, const Index* strides, const std::byte* data,
             const Decoder& decode)
      : Plan(shape, *decode.element, 2), strides_(strides), data_(data), decode_(decode) {}

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Dims grain{};
    prefer(grain);
    prefer_contiguous(out, box.shape(), grain);
    const Tiling tiles(box, tile_extents(box, grain, tuning::buffered_box));
    run_tasks(0, tiles.size(), scratch,
              [&](Index i, Scratch& own) { decode(tiles[i], out.within(box, tiles[i]), own); });
  }

  void prefer(Dims& grain) const override {
    for (int axis = 0; axis < rank(); ++axis) {
      if (strides_[axis] == 1) grain[axis] = whole_axis;
    }
  }

  const char* name() const override { return "file"; }

 private:
  /// Gathers the box in the file's order, as bytes on one more axis.
  void decode(const Box& box, const Strided& out, Scratch& scratch) const {
    const Index size = decode_.from.size;
    const bool fortran = rank() > 1 && strides_[0] < strides_[rank() - 1];
    Strided file{const_cast<std::byte*>(data_), &erased<char>};
    Strided raw{nullptr, &erased<char>};
    Strided decoded{scratch.take(box.size() * element().size), &element()};
    for (Index i = 0, step = 1; i < rank(); ++i) {
      const Index axis = fortran ? i : rank() - 1 - i;
      file.stride[axis] = strides_[axis] * size;
      file.data += box.offset[axis] * file.stride[axis];
      raw.stride[axis] = step * size;
      decoded.stride[axis] = step * element().size;
      step *= box.extent[axis];
    }
    Box bytes = box;
    bytes.extent[bytes.rank++] = size;
    file.stride[rank()] = raw.stride[rank()] = 1;
    const auto fetch = [&](std::byte* to) {
      raw.data = to;
      copy(bytes, raw, file);
    };
    decode_(decoded.data, box.size(), fetch, scratch);
    copy(box, out, decoded);
  }

  const Index* strides_;
  const std::byte* data_;
  const Decoder& decode_;
};

/// A mapped file of any byte order and of any element type that fits in `T`.
template <class T, int R>
struct MappedNpy {
  using value_type = T;
  static constexpr int rank = R;

  Shape<R> shape;
  Shape<R> strides;
  Allocation mapping;
  Decoder decode;

  Plan& plan(Scratch& scratch) const {
    if (decode.is_identity() && mapping.data == align_up(mapping.data, alignof(T))) {
      return memory_plan(shape, erased<T>, mapping.data, strides.data(), scratch);
    }
    return scratch.make<DecodePlan>(shape, strides.data(), mapping.data, decode);
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
