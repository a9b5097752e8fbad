#pragma once

#include <tensor/io/file.hpp>
#include <tensor/io/type_code.hpp>

#include <bit>
#include <charconv>
#include <vector>

namespace weft::inline WEFT_TARGET::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct NpyHeader {
  TypeCode type;
  /// Whether the byte order is not this machine's.
  bool swapped = false;
  bool fortran_order = false;
  std::vector<Index> shape;

  Index data_bytes() const { return product(shape) * type.size; }
};

/// Reads the Python dictionary `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view text, const FileJob& job) : rest_(text), job_(job) {}

  NpyHeader parse() {
    std::array<bool, keys.size()> seen{};
    expect("{");
    items_until("}", [&] { seen[entry()] = true; });
    skip_space();
    if (!rest_.empty()) malformed("the end");
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (!seen[key]) job_.fail("the header has no '", keys[key], "'");
    }
    return header_;
  }

 private:
  static constexpr std::array<std::string_view, 3> keys = {"descr", "fortran_order", "shape"};
  /// Leaves room to count the bytes of any element type without overflow.
  static constexpr Index most_elements = Index{1} << 57;
  static constexpr std::size_t most_axes = 64;

  std::size_t entry() {
    const std::string_view key = quoted();
    const std::size_t which = std::find(keys.begin(), keys.end(), key) - keys.begin();
    if (which == keys.size()) job_.fail("the header has the unknown key '", excerpt(key), "'");
    expect(":");
    if (which == 0) {
      element_type();
    } else if (which == 1) {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order && !accept("False")) malformed("True or False");
    } else {
      shape();
    }
    return which;
  }

  void element_type() {
    if (accept("[") || accept("(")) job_.fail("unsupported element type: a structured array");
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const TypeCode type = type_spelled(code);
    if (type_name(type) == nullptr) {
      job_.fail("unsupported element type '", excerpt(descr), "'", meaning(type.kind));
    }
    header_.type = type;
    header_.swapped = type.size > 1 && descr[0] == (native_order == '<' ? '>' : '<');
  }

  /// The format allows whatever `numpy.dtype` takes: 'f4', 'f' or 'float32'. Letters whose size
  /// depends on the platform, such as 'l', are left without one.
  static TypeCode type_spelled(std::string_view code) {
    constexpr std::string_view letters = "?bBhHiIqQefdFD";
    static constexpr TypeCode types[] = {{'b', 1}, {'i', 1}, {'u', 1}, {'i', 2}, {'u', 2},
                                         {'i', 4}, {'u', 4}, {'i', 8}, {'u', 8}, {'f', 2},
                                         {'f', 4}, {'f', 8}, {'c', 8}, {'c', 16}};
    for (std::size_t i = 0; i < letters.size(); ++i) {
      if (code == letters.substr(i, 1) || code == type_name(types[i]) ||
          code == message(std::string(1, types[i].kind), types[i].size))
        return types[i];
    }
    return {code.empty() ? '\0' : code[0], 0};
  }

  static const char* meaning(char kind) {
    if (kind == 'O') return " (Python objects)";
    if (kind == 'S' || kind == 'U') return " (text)";
    return kind == 'M' || kind == 'm' ? " (dates or times)" : "";
  }

  void shape() {
    header_.shape.clear();
    Index elements = 1;
    expect("(");
    items_until(")", [&] {
      skip_space();
      std::uint64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error == std::errc::invalid_argument) malformed("an extent");
      if (error != std::errc{} || extent > static_cast<std::uint64_t>(most_elements / elements)) {
        job_.fail("the header's shape has too many elements");
      }
      if (header_.shape.size() == most_axes) job_.fail("the header's shape has too many axes");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marks long integers.
      header_.shape.push_back(static_cast<Index>(extent));
      elements *= std::max<Index>(header_.shape.back(), 1);
    });
  }

  void items_until(std::string_view close, FunctionRef<void()> item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    accept("u");  // Python 2 marks Unicode strings.
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(message("'", token, "'"));
  }

  [[noreturn]] void malformed(std::string_view wanted) const {
    job_.fail("the header is malformed: expected ", wanted, " at \"", excerpt(rest_), "\"");
  }

  static std::string excerpt(std::string_view text) { return printable(text, 16); }

  std::string_view rest_;
  const FileJob& job_;
  NpyHeader header_;
};

/// Reads up to the first element, and checks that the source can hold all that the header claims.
inline NpyHeader read_npy_header(ByteSource& source) {
  constexpr Index most_header_bytes = Index{1} << 20;
  std::string start(std::min<Index>(npy_magic.size(), source.left()), '\0');
  source.read(start.data(), std::ssize(start));
  if (start.empty()) source.job.fail("the file is empty");
  if (start.starts_with("PK")) source.job.fail("this is a zip archive; use load_npz");
  if (!npy_magic.starts_with(start)) source.job.fail("this is not a .npy file");

  std::uint8_t version[2];
  source.read(version, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    source.job.fail("unknown .npy format ", version[0], ".", version[1]);
  }
  std::uint8_t digits[4] = {};
  source.read(digits, version[0] == 1 ? 2 : 4);
  Index length = 0;
  for (int i = 3; i >= 0; --i) length = length * 256 + digits[i];
  source.expect(length);
  if (length > most_header_bytes) source.job.fail("a header of ", length, " bytes is too long");

  std::string text(length, '\0');
  source.read(text.data(), length);
  NpyHeader header = NpyHeaderParser(text, source.job).parse();
  if (header.data_bytes() > source.left()) {
    source.job.fail("the file is truncated: ", type_name(header.type), " of shape ", header.shape,
                    " needs ", header.data_bytes(), " bytes, and ", source.left(),
                    " follow the header");
  }
  return header;
}

/// Everything before the first element: format 1.0, byte for byte as NumPy writes it.
inline std::string format_npy_header(TypeCode type, std::span<const Index> shape, bool fortran) {
  const std::string code{type.size == 1 ? '|' : native_order, type.kind};
  std::string text =
      message("{'descr': '", code, type.size, "', 'fortran_order': ", fortran ? "True" : "False",
              ", 'shape': ", shape, ", }");
  // Room for the outermost extent to grow, so that other tools can append in place.
  if (!shape.empty()) text.append(21 - message(fortran ? shape.back() : shape[0]).size(), ' ');
  constexpr std::size_t prefix = npy_magic.size() + 4;
  text.append(64 - (prefix + text.size() + 1) % 64, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return message(npy_magic, version_and_length, text);
}

}  // namespace weft::inline WEFT_TARGET::detail
