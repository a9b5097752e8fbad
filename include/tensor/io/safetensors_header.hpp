#pragma once

// A safetensors file is the length of its header in 8 bytes, that header in JSON, and the elements:
//   {"__metadata__": {"format": "pt"}, "w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0,
//   24]}}

#include <tensor/io/file.hpp>
#include <tensor/io/safetensors_types.hpp>

#include <map>
#include <nlohmann/json.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The limit of the format's own implementation.
inline constexpr Index most_safetensors_header = 100'000'000;
inline constexpr int deepest_json = 128;
inline constexpr std::string_view metadata_key = "__metadata__";

struct SafetensorsEntry {
  std::string dtype;
  std::vector<Index> shape;
  /// The first byte and the end, counted from the end of the header.
  std::vector<Index> offsets;
};

struct SafetensorsHeader {
  std::map<std::string, SafetensorsEntry> entries;
  std::map<std::string, std::string> metadata;
  /// Where the elements start in the file.
  Index size = 0;
};

/// Takes the header token by token from nlohmann-json. So a wrong one ends the reading at once, and
/// no tree is built, which could be many times the size of its text.
class SafetensorsParser final : public nlohmann::json::json_sax_t {
 public:
  explicit SafetensorsParser(const FileJob& job) : job_(job) {}

  SafetensorsHeader header;

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 1 && !in_metadata()) {
      const auto [place, added] = header.entries.try_emplace(name_);
      if (!added) job_.fail("the header lists '", printable(name_), "' twice");
      entry_ = &place->second;
      seen_ = {};
    }
    return enter(depth_ < 2 || field_ == other);
  }

  bool end_object() override {
    if (--depth_ != 1 || in_metadata()) return true;
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (!seen_[field]) job_.fail("tensor '", printable(name_), "' has no ", fields[field]);
    }
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    return enter(field_ == other || (depth_ == 2 && (field_ == shape || field_ == offsets)));
  }

  bool end_array() override { return --depth_ > 0; }

  bool key(std::string& text) override {
    if (depth_ == 1)
      name_ = std::move(text), field_ = none;
    else if (depth_ == 2 && in_metadata())
      metadata_name_ = std::move(text);
    else if (depth_ == 2)
      begin_field(text);
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ == 2 && in_metadata())
      header.metadata[metadata_name_] = std::move(text);
    else if (field_ == dtype)
      entry_->dtype = std::move(text);
    else
      return allow(field_ == other);
    return true;
  }

  bool number_unsigned(std::uint64_t number) override {
    if (field_ == other || !allow(depth_ == 3)) return true;
    std::vector<Index>& list = field_ == shape ? entry_->shape : entry_->offsets;
    allow(number <= std::uint64_t{1} << 62 && list.size() < most_axes);
    list.push_back(static_cast<Index>(number));
    return true;
  }

  bool null() override { return allow(field_ == other || (depth_ == 1 && in_metadata())); }
  bool boolean(bool /*value*/) override { return allow(field_ == other); }
  bool number_integer(std::int64_t /*negative*/) override { return allow(field_ == other); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return allow(field_ == other);
  }
  bool binary(binary_t& /*bytes*/) override { return allow(false); }

  bool parse_error(std::size_t position, const std::string& token,
                   const nlohmann::json::exception& /*error*/) override {
    job_.fail("the header is not JSON at byte ", position, ", near \"", printable(token), "\"");
  }

 private:
  static constexpr std::array<std::string_view, 3> fields = {"dtype", "shape", "data_offsets"};
  /// The field of a tensor that is being read. Any `other` is skipped, whatever it holds.
  enum Field { dtype, shape, offsets, other, none };
  static constexpr std::size_t most_axes = 64;

  bool in_metadata() const { return name_ == metadata_key; }

  void begin_field(std::string_view text) {
    field_ = static_cast<Field>(std::find(fields.begin(), fields.end(), text) - fields.begin());
    if (field_ != other) allow(!std::exchange(seen_[field_], true));
  }

  bool enter(bool expected) {
    allow(expected);
    if (++depth_ > deepest_json) job_.fail("the header is nested too deeply");
    return true;
  }

  bool allow(bool expected) const {
    if (expected) return true;
    if (depth_ == 0) job_.fail("the header is not a JSON object");
    if (in_metadata()) job_.fail("the metadata must map names to strings");
    if (field_ == none) job_.fail("tensor '", printable(name_), "' is not a JSON object");
    job_.fail("tensor '", printable(name_), "' has a malformed ", fields[field_]);
  }

  const FileJob& job_;
  int depth_ = 0;
  std::string name_, metadata_name_;
  SafetensorsEntry* entry_ = nullptr;
  Field field_ = none;
  std::array<bool, fields.size()> seen_{};
};

/// Checks that an entry's bytes are as many as its shape needs.
inline void check_entry(const std::string& name, const SafetensorsEntry& entry,
                        const FileJob& job) {
  const auto fail = [&](const auto&... cause) {
    job.fail("tensor '", printable(name), "' ", message(cause...));
  };
  if (entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1])
    fail("has a malformed data_offsets");
  Index most = Index{1} << 55;
  for (const Index extent : entry.shape) most /= std::max<Index>(extent, 1);
  if (most == 0) fail("of shape ", entry.shape, " has too many elements");
  const SafetensorsType* type = safetensors_type(entry.dtype);
  const Index bytes = entry.offsets[1] - entry.offsets[0];
  if (type != nullptr && product(entry.shape) * type->size != bytes) {
    fail("is ", entry.dtype, " of shape ", entry.shape, ", which needs ",
         product(entry.shape) * type->size, " bytes, but has ", bytes);
  }
}

/// Checks that each of the `bytes` after the header belongs to just one tensor.
inline void check_coverage(const SafetensorsHeader& header, Index bytes, const FileJob& job) {
  std::vector<std::tuple<Index, Index, const std::string*>> spans;
  for (const auto& [name, entry] : header.entries)
    spans.emplace_back(entry.offsets[0], entry.offsets[1], &name);
  std::sort(spans.begin(), spans.end());
  Index covered = 0;
  for (const auto& [first, end, name] : spans) {
    if (first != covered) {
      job.fail("tensor '", printable(*name), "' starts at byte ", first,
               ", but the one before it ends at ", covered);
    }
    covered = end;
  }
  if (covered != bytes) {
    job.fail(covered > bytes ? "the file is truncated" : "the file is too long",
             ": its tensors need ", covered, " bytes, and ", bytes, " follow the header");
  }
}

/// The length that a file gives for its header, if the file can hold it.
inline Index safetensors_header_length(std::string_view file, const FileJob& job) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t length = 0;
  if (file.size() < sizeof length)
    job.fail(file.empty() ? "the file is empty" : "the file is truncated");
  std::memcpy(&length, file.data(), sizeof length);
  if (length > most_safetensors_header) {
    if (file.starts_with("PK\3\4") || file.starts_with("\x80\x02"))
      job.fail("this is a zip archive or a pickle, such as torch.save writes, and not safetensors");
    if (file.starts_with("version https://git-lfs"))
      job.fail("this is a Git LFS pointer; fetch the file itself with git lfs pull");
    job.fail("this is not a safetensors file, or its header is too long: it claims ", length,
             " bytes, and the limit is ", most_safetensors_header);
  }
  if (length > file.size() - sizeof length) {
    job.fail("the file is truncated: its header needs ", length, " bytes, and ",
             file.size() - sizeof length, " are left");
  }
  return static_cast<Index>(length);
}

/// Reads the header at the start of a whole file, and checks it against the size of the rest.
inline SafetensorsHeader read_safetensors_header(std::string_view file, const FileJob& job) {
  const Index length = safetensors_header_length(file, job);
  SafetensorsParser parser(job);
  nlohmann::json::sax_parse(file.data() + 8, file.data() + 8 + length, &parser);
  SafetensorsHeader header = std::move(parser.header);
  header.size = 8 + length;
  for (const auto& [name, entry] : header.entries) check_entry(name, entry, job);
  check_coverage(header, std::ssize(file) - header.size, job);
  return header;
}

}  // namespace weft::inline WEFT_TARGET::detail
