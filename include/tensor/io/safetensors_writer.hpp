#pragma once

#include <tensor/io/named_expression.hpp>
#include <tensor/io/npy_writer.hpp>
#include <tensor/io/output_file.hpp>
#include <tensor/io/safetensors_header.hpp>

namespace weft::inline WEFT_TARGET::detail {

inline void write_safetensors(const std::filesystem::path& path,
                              const std::vector<NamedExpression>& tensors,
                              const std::map<std::string, std::string>& metadata) {
  const char* const operation = "save_safetensors";
  const FileJob job(operation, path.native());
  // With the widest elements first, every tensor is aligned and can be mapped.
  std::multimap<Index, const NamedExpression*, std::greater<>> in_order;
  for (const NamedExpression& tensor : tensors) in_order.emplace(tensor.type().size, &tensor);

  nlohmann::json entries = nlohmann::json::object();
  Index bytes = 0;
  for (const auto& [size, tensor] : in_order) {
    const std::string& name = tensor->name();
    const SafetensorsType* type = safetensors_type(tensor->type());
    if (type == nullptr)
      job.fail("tensor '", name, "' is ", type_name(tensor->type()), ", which the format lacks");
    if (name == metadata_key) job.fail("a tensor cannot be called '", name, "'");
    if (entries.contains(name)) job.fail("two tensors are called '", name, "'");
    check_shape(operation, tensor->shape(), 2 * size);
    const Index end = add_extents(operation, bytes, product(tensor->shape()) * size);
    entries[name] = {
        {"dtype", type->dtype}, {"shape", tensor->shape()}, {"data_offsets", {bytes, end}}};
    bytes = end;
  }
  if (!metadata.empty()) entries[std::string(metadata_key)] = metadata;

  std::string header;
  try {
    header = entries.dump();
  } catch (const nlohmann::json::exception& error) {
    job.fail("names and metadata must be UTF-8: ", error.what());
  }
  header.resize(round_up(std::ssize(header), 8), ' ');
  const Index length = std::ssize(header);
  if (length > most_safetensors_header) job.fail("a header of ", length, " bytes is too long");

  OutputFile file(operation, path);
  file.reserve(add_extents(operation, 8 + length, bytes));
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const auto& [size, tensor] : in_order) {
    Scratch scratch;
    NpyEncoder encoder(tensor->plan(scratch), scratch);
    for (auto piece = encoder.next(); !piece.empty(); piece = encoder.next()) file.write(piece);
  }
  file.commit();
}

}  // namespace weft::inline WEFT_TARGET::detail
