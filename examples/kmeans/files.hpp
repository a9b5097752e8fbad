#pragma once

#include <common/launch.hpp>
#include <common/picture.hpp>
#include <tensor/npy.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

/// The rows of all the files, one below another. Nothing is read until it is needed.
template <class T>
auto joined_rows(const std::vector<std::string>& paths) {
  std::vector<decltype(weft::lazy_npy<T, 2>(""))> files;
  for (const std::string& path : paths) {
    const weft::Index columns = files.emplace_back(weft::lazy_npy<T, 2>(path)).shape()[1];
    if (columns == files[0].shape()[1]) continue;
    throw weft::ShapeError(path + " has " + std::to_string(columns) + " columns, but " + paths[0] +
                           " has " + std::to_string(files[0].shape()[1]));
  }
  return weft::concat(0, files);
}

inline const std::vector<std::string>& input_paths(const Arguments& arguments) {
  if (arguments.count("files") == 0) throw weft::Error("no input files; see --help");
  return arguments["files"].as<std::vector<std::string>>();
}

/// Whether any of the files holds one of these types.
template <class... Ts>
bool any_holds(const std::vector<std::string>& paths) {
  return std::any_of(paths.begin(), paths.end(), [](const std::string& path) {
    return (weft::npy_info(path).holds<Ts>() || ...);
  });
}

/// The rows of all the files, of which each peer reads only its own.
///
/// Doubles are read less the first row of all, which goes to `origin`. That keeps the last digits
/// of 64-bit integers such as timestamps, and makes a constant column exactly 0.
template <class T>
weft::Distributed<T, 2> load_rows(weft::Cal& cal, const std::vector<std::string>& paths,
                                  weft::Tensor<double, 1>& origin) {
  using namespace weft;
  const auto load = [&]<class Stored>(Stored /*type*/) {
    std::optional<decltype(joined_rows<Stored>(paths))> opened;
    collectively(cal, [&] { opened.emplace(joined_rows<Stored>(paths)); });
    const auto& rows = *opened;
    Distributed<T, 2> x(cal, rows.shape());
    if constexpr (std::same_as<T, float>) {
      origin = zeros({rows.shape()[1]});
      x = rows;
    } else if (rows.shape()[0] > 0) {
      const auto first = eval(rows(0, _));
      origin = first;
      // The difference of two integers is exact, unless it wraps.
      x = where(abs(rows - origin) < 0x1p62, rows - first, rows - origin);
    }
    return x;
  };
  if constexpr (std::same_as<T, double>) {
    if (any_holds<std::int64_t>(paths)) return load(std::int64_t());
  }
  return load(T());
}

inline std::filesystem::path output_folder(const Arguments& arguments) {
  return arguments["output"].as<std::string>();
}

/// `images` are the centroids in the units of the input; they are drawn side by side.
inline void save_centroids(const Arguments& arguments, const weft::Tensor<float, 2>& centroids,
                           const weft::Tensor<float, 2>& images) {
  const std::filesystem::path folder = output_folder(arguments);
  weft::save_npy(folder / "centroids.npy", centroids);
  const auto [count, pixels] = images.shape();
  const weft::Index side = std::llround(std::sqrt(pixels));
  const bool are_square = side > 1 && side * side == pixels;
  if (are_square) {
    const weft::Tensor<float, 3> strip =
        weft::view(images.data(), {side, count, side}, {side, pixels, 1});
    save_picture(folder / "centroids.png", weft::view(strip.data(), {side, count * side}));
  }
  std::printf("saved labels.npy, centroids.npy%s in %s\n", are_square ? ", centroids.png" : "",
              folder.c_str());
}
