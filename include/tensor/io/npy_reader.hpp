#pragma once

#include <tensor/io/decoding.hpp>
#include <tensor/storage/tensor.hpp>

namespace weft::inline WEFT_TARGET {

/// What a `.npy` file, or an array in a `.npz` file, says about itself.
struct NpyInfo {
  /// NumPy's name for the element type, such as "float32".
  std::string type;
  std::vector<Index> shape;
  bool fortran_order = false;
  /// Whether the bytes are in this machine's order.
  bool native_byte_order = true;

  int rank() const { return static_cast<int>(shape.size()); }

  /// Whether the elements are exactly of type `T`.
  template <Element T>
  bool holds() const {
    return type == detail::type_name<T>();
  }
};

namespace detail {

inline NpyInfo read_npy_info(ByteSource& source) {
  NpyHeader header = read_npy_header(source);
  return {type_name(header.type), std::move(header.shape), header.fortran_order, !header.swapped};
}

/// Reads the elements into row-major memory, a piece at a time if they need any work.
inline void read_elements(ByteSource& source, const NpyHeader& header, const Decoder& decode,
                          void* to) {
  Box all(header.shape);
  if (all.size() == 0) return;
  Strided out = Strided::dense(to, *decode.element, all);
  const bool transposed = header.fortran_order && all.rank > 1;
  if (decode.is_identity() && !transposed) return source.read(to, header.data_bytes());

  Index piece_bytes = tuning::file_piece_bytes;
  if (transposed) {
    std::reverse(all.extent.begin(), all.extent.begin() + all.rank);
    std::reverse(out.stride.begin(), out.stride.begin() + all.rank);
    // Enough columns to fill whole cache lines of the tensor.
    piece_bytes = std::clamp(all.size_from(1), piece_bytes / 256, Index{64} << 10) * 256;
  }
  const Tiling pieces(all, tile_extents(all, Dims{}, piece_bytes / decode.element->size));
  Scratch scratch;
  run_tasks(0, pieces.size(), scratch, [&](Index i, Scratch& /*same*/) {
    const Box box = pieces[i];
    const Strided place = out.within(all, box);
    const Strided decoded = transposed ? scratch.take(*out.element, box) : place;
    const auto fetch = [&](std::byte* raw) { source.read(raw, box.size() * header.type.size); };
    decode(decoded.data, box.size(), fetch, scratch);
    if (transposed) copy(box, place, decoded);
  });
}

template <int R>
Shape<R> shape_in(const NpyHeader& header) {
  Shape<R> shape{};
  std::copy_n(header.shape.begin(), R, shape.begin());
  return shape;
}

inline Allocation room_to_load(const NpyHeader& header, Index element_bytes, const FileJob& job) {
  try {
    return allocate(product(header.shape) * element_bytes);
  } catch (const std::bad_alloc&) {
    job.fail("shape ", header.shape, " does not fit in memory");
  }
}

template <class T, int R>
Tensor<T, R> read_npy(ByteSource& source) {
  const NpyHeader header = read_npy_header(source);
  check_fits(header, type_code_of<T>, R, source.job);
  auto [owner, data] = room_to_load(header, sizeof(T), source.job);
  read_elements(source, header, decoder_for<T>(header), data);
  const Shape<R> shape = shape_in<R>(header);
  return Tensor<T, R>(
      Memory<T, R>{shape, dense_strides(shape), reinterpret_cast<T*>(data), std::move(owner)});
}

inline void check_mappable(const NpyHeader& header, TypeCode type, const InputFile& file) {
  const char* remedy = "; a mapped view cannot convert, but load_npy and lazy_npy can";
  if (header.type != type) {
    file.job.fail("the file holds ", type_name(header.type), ", not ", type_name(type), remedy);
  }
  if (header.swapped) file.job.fail("the file's byte order is not this machine's", remedy);
  if (file.position() % type.word() != 0) file.job.fail("the elements are misaligned", remedy);
}

/// The strides of the file's elements.
template <int R>
Shape<R> strides_in(const NpyHeader& header) {
  Shape<R> shape = shape_in<R>(header);
  if (!header.fortran_order) return dense_strides(shape);
  std::reverse(shape.begin(), shape.end());
  Shape<R> strides = dense_strides(shape);
  std::reverse(strides.begin(), strides.end());
  return strides;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
