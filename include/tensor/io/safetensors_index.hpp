#pragma once

// A large model is saved as several safetensors files, its shards, and an index beside them:
//   {"metadata": {"total_size": 24}, "weight_map": {"w": "model-00001-of-00002.safetensors"}}

#include <tensor/io/safetensors_header.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The file of each tensor. Only the weight map is kept, since a tree of the rest could be many
/// times the size of its text.
inline nlohmann::json read_weight_map(std::string_view file, const FileJob& job) {
  using Json = nlohmann::json;
  using Event = Json::parse_event_t;
  bool in_map = false;
  const auto keep = [&](int depth, Event event, const Json& part) {
    if (depth > deepest_json) job.fail("the index is nested too deeply");
    if (depth == 1 && event == Event::key) in_map = part == "weight_map";
    if (depth == 0 || !in_map) return depth == 0;
    const bool expected =
        depth == 2 ? part.is_string() : event != Event::value && event != Event::array_start;
    if (!expected) job.fail("the weight_map must map names of tensors to names of files");
    return true;
  };
  try {
    Json index = Json::parse(file.begin(), file.end(), keep);
    return index.is_object() ? std::move(index["weight_map"]) : Json();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    job.fail("the index is not JSON in UTF-8: ", printable(cause.substr(cause.find(' ') + 1), 200));
  }
}

/// The names of the tensors in each shard, whose path starts at the index's folder.
inline std::map<std::filesystem::path, std::vector<std::string>> read_shard_index(
    std::string_view file, const FileJob& job) {
  if (std::ssize(file) > most_safetensors_header)
    job.fail("the index has ", file.size(), " bytes, and the limit is ", most_safetensors_header);
  const nlohmann::json shards = read_weight_map(file, job);
  if (shards.empty())
    job.fail("this is not the index of a sharded model: it has no weight_map with a tensor in it");
  std::map<std::filesystem::path, std::vector<std::string>> names;
  for (const auto& [name, value] : shards.items()) {
    const auto& text = value.get_ref<const std::string&>();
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
