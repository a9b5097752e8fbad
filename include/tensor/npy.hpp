#pragma once

// NumPy's .npy files. Every failure is an `IoError` with the path and the cause.

#include <tensor/io/mapped_npy.hpp>
#include <tensor/io/npy_reader.hpp>
#include <tensor/io/npy_writer.hpp>
#include <tensor/io/output_file.hpp>
#include <tensor/io/saved_plan.hpp>
#include <tensor/tensor.hpp>

namespace weft::inline WEFT_TARGET {

/// The element type and shape of a file, without reading its elements.
inline NpyInfo npy_info(const std::filesystem::path& path) {
  detail::InputFile file("npy_info", path);
  return detail::read_npy_info(file);
}

/// Reads a file of rank `R` whose element type is `T`, or one of which `T` holds every value.
template <class T, int R>
Tensor<T, R> load_npy(const std::filesystem::path& path) {
  detail::InputFile file("load_npy", path);
  return detail::read_npy<T, R>(file);
}

/// A read-only view of a file of exactly `T`, whose pages are read when they are touched. The file
/// stays mapped while any view or expression uses it, even if `save_npy` replaces it meanwhile.
template <Element T, int R>
View<const T, R> map_npy(const std::filesystem::path& path) {
  detail::InputFile file("map_npy", path);
  const detail::NpyHeader header = detail::read_npy_header(file);
  detail::check_mappable(header, detail::type_code_of<T>, file);
  detail::check_fits(header, detail::type_code_of<T>, R, file.job);
  auto [owner, data] = file.map(header.data_bytes());
  return View<const T, R>({detail::shape_in<R>(header), detail::strides_in<R>(header),
                           reinterpret_cast<const T*>(data), std::move(owner)});
}

/// A mapped file as a read-only expression. It takes every file that `load_npy` takes, and reads
/// and converts only the elements that are used.
template <Element T, int R>
Exp<detail::MappedNpy<T, R>> lazy_npy(const std::filesystem::path& path) {
  detail::InputFile file("lazy_npy", path);
  const detail::NpyHeader header = detail::read_npy_header(file);
  detail::check_fits(header, detail::type_code_of<T>, R, file.job);
  return Exp(detail::MappedNpy<T, R>{detail::shape_in<R>(header), detail::strides_in<R>(header),
                                     file.map(header.data_bytes()),
                                     detail::decoder_for<T>(header)});
}

namespace detail {

inline void write_npy(const std::filesystem::path& path, Plan& plan, TypeCode type,
                      Scratch& scratch) {
  OutputFile file("save_npy", path);
  NpyEncoder encoder(plan, type, scratch);
  file.reserve(encoder.size());
  for (auto piece = encoder.next(); !piece.empty(); piece = encoder.next()) file.write(piece);
  file.commit();
}

}  // namespace detail

/// Writes `e` to exactly this path, evaluating a piece at a time. If it throws, a file that was
/// there is untouched.
template <Expression E>
void save_npy(const std::filesystem::path& path, const E& e) {
  const auto& node = e.node();
  detail::Scratch scratch;
  detail::write_npy(path, detail::saved_plan(node, scratch),
                    detail::numpy_type_code<detail::ValueOf<E>>(), scratch);
}

}  // namespace weft::inline WEFT_TARGET
