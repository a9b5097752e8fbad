#pragma once

#include <simplify_mesh/clustering.hpp>

#include <tiny_obj_loader.h>

#include <charconv>
#include <fstream>
#include <sstream>
#include <string>

namespace clustering {

/// Takes the next statement off `text`, and counts its lines. Comments are dropped, and a line that
/// ends in a backslash goes on in the next.
inline std::string next_statement(std::string_view& text, Index& lines) {
  std::string statement;
  for (bool goes_on = true; goes_on; ++lines) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    const std::string_view words = line.substr(0, line.find('#'));
    statement += words;
    goes_on = words.ends_with('\\');
    if (goes_on) statement.back() = ' ';
  }
  return statement;
}

/// Returns `text` with one bare statement on each line, and collects its `coordinates`. The library
/// would take whatever is no number for 0, and misses the last digits of the others.
inline std::string read_vertices(const std::string& path, std::string_view text,
                                 std::vector<double>& coordinates) {
  std::string statements, keyword;
  for (Index line = 0; !text.empty();) {
    std::istringstream words(next_statement(text, line));
    statements += words.str() + '\n';
    if (!(words >> keyword) || keyword != "v") continue;
    for (int axis = 0; axis < 3; ++axis) {
      if (words >> coordinates.emplace_back() && (words.eof() || std::isspace(words.peek()) != 0))
        continue;
      throw IoError(path + ": line " + std::to_string(line) +
                    " is a vertex without three finite numbers");
    }
  }
  return statements;
}

/// Reads the positions and faces of a Wavefront OBJ file. Polygons become triangles.
inline Mesh read_obj(const std::string& path) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf()))
    throw IoError(path + ": cannot be read, or is empty");
  std::string text = bytes.str();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::vector<double> coordinates;
  text = read_vertices(path, text, coordinates);

  tinyobj::ObjReader reader;
  if (!reader.ParseFromString(text, "")) throw IoError(path + ": " + reader.Error());
  if (reader.Warning().find("Vertex indices out of bounds") != std::string::npos) {
    throw IndexError(path + ": a face names a vertex past the last");
  }
  // Such a face would be left out.
  if (reader.Warning().find("invalid vertex index") != std::string::npos) {
    throw IndexError(path + ": a face names a vertex before the first, or one not yet given");
  }
  std::vector<Index> corners;
  for (const tinyobj::shape_t& shape : reader.GetShapes()) {
    for (const tinyobj::index_t& corner : shape.mesh.indices) {
      if (corner.vertex_index < 0)
        throw IndexError(path + ": a face names a vertex before the first");
      corners.push_back(corner.vertex_index);
    }
  }
  if (corners.empty()) throw IoError(path + ": no faces; is it an OBJ file in ASCII or UTF-8?");
  return {reshape(view(coordinates), {-1, 3}), reshape(view(corners), {-1, 3})};
}

inline void write_obj(const std::string& path, const Mesh& mesh) {
  std::ofstream file(path);
  const auto& [v, f] = mesh;
  for (Index i = 0; i < v.shape()[0]; ++i) {
    file << 'v';
    for (int axis = 0; axis < 3; ++axis) {
      // The fewest digits that read back as the same number.
      char digits[32];
      file << ' '
           << std::string_view(digits, std::to_chars(digits, std::end(digits), v(i, axis)).ptr);
    }
    file << '\n';
  }
  for (Index i = 0; i < f.shape()[0]; ++i)
    file << "f " << f(i, 0) + 1 << ' ' << f(i, 1) + 1 << ' ' << f(i, 2) + 1 << '\n';
  if (!file.flush()) throw IoError(path + ": cannot be written");
}

}  // namespace clustering
