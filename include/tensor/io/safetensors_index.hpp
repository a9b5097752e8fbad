#pragma once

// A large model is saved as several safetensors files, its shards, and an index beside them:
//   {"metadata": {"total_size": 24}, "weight_map": {"w": "model-00001-of-00002.safetensors"}}

#include <tensor/io/safetensors_header.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Keeps the weight map and skips the rest. Like the parser of a header, it builds no tree.
class ShardIndexParser final : public nlohmann::json::json_sax_t {
 public:
  explicit ShardIndexParser(const FileJob& job) : job_(job) {}

  /// The file of each tensor.
  std::map<std::string, std::string> shards;

  bool key(std::string& text) override {
    if (depth_ == 1) in_map_ = text == "weight_map";
    name_ = std::move(text);
    return true;
  }

  bool string(std::string& text) override {
    if (!in_map_ || depth_ != 2) return skip();
    shards[name_] = std::move(text);
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return ++depth_ == 2 || skip(); }
  bool start_array(std::size_t /*size*/) override { return ++depth_, skip(); }
  bool end_object() override { return --depth_, true; }
  bool end_array() override { return --depth_, true; }
  bool null() override { return skip(); }
  bool boolean(bool /*value*/) override { return skip(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return skip(); }
  bool number_integer(std::int64_t /*value*/) override { return skip(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return skip(); }
  bool binary(binary_t& /*bytes*/) override { return skip(); }

  bool parse_error(std::size_t position, const std::string& token,
                   const nlohmann::json::exception& /*error*/) override {
    job_.fail("the index is not JSON in UTF-8 at byte ", position, ", near \"", printable(token),
              "\"");
  }

 private:
  bool skip() const {
    if (in_map_) job_.fail("the weight_map must map names of tensors to names of files");
    return true;
  }

  const FileJob& job_;
  int depth_ = 0;
  bool in_map_ = false;
  std::string name_;
};

/// The names of the tensors in each shard, whose path starts at the index's folder.
inline std::map<std::filesystem::path, std::vector<std::string>> read_shard_index(
    std::string_view file, const FileJob& job) {
  if (std::ssize(file) > most_safetensors_header)
    job.fail("the index has ", file.size(), " bytes, and the limit is ", most_safetensors_header);
  ShardIndexParser parser(job);
  nlohmann::json::sax_parse(file.begin(), file.end(), &parser);
  if (parser.shards.empty())
    job.fail("this is not the index of a sharded model: it has no weight_map with a tensor in it");
  std::map<std::filesystem::path, std::vector<std::string>> names;
  for (const auto& [name, text] : parser.shards) {
    // A model that was downloaded must not make a program read other files.
    const auto shard = std::filesystem::path(text).lexically_normal();
    if (!shard.has_filename() || shard.is_absolute() || *shard.begin() == ".." ||
        text.find('\0') != std::string::npos) {
      job.fail("the shard '", printable(text), "' is not a file within the index's folder");
    }
    names[shard].push_back(name);
  }
  return names;
}

}  // namespace weft::inline WEFT_TARGET::detail
