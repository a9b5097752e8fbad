#pragma once

// safetensors, the usual format of a trained model's weights. nlohmann-json reads and writes the
// header. Every failure is an `IoError` with the path and the cause.

#include <tensor/io/safetensors_index.hpp>
#include <tensor/io/safetensors_writer.hpp>
#include <tensor/npy.hpp>

namespace weft::inline WEFT_TARGET {

/// A mapped file whose header has been checked, or all the files of a sharded model. Threads may
/// share one, and what it gives may outlive it.
class SafetensorsFile {
 public:
  /// A path that ends in `.json` is the index of a sharded model.
  explicit SafetensorsFile(const std::filesystem::path& path) : path_(path.native()) {
    const Mapping file(path);
    if (path.extension() != ".json") {
      const detail::SafetensorsHeader header = read_header(file);
      for (const auto& [name, entry] : header.entries) add(name, header, file);
      return;
    }
    for (const auto& [relative, listed] : detail::read_shard_index(file.bytes, file.job)) {
      const Mapping shard(path.parent_path() / relative);
      const detail::SafetensorsHeader header = read_header(shard);
      for (const std::string& name : listed) {
        if (!header.entries.contains(name))
          shard.job.fail("it lacks tensor '", detail::printable(name), "', which the index lists");
        add(name, header, shard);
      }
    }
  }

  /// The names of the tensors, in alphabetical order.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& [name, tensor] : tensors_) all.push_back(name);
    return all;
  }

  bool contains(const std::string& name) const { return tensors_.contains(name); }

  /// The text that was saved beside the tensors, in any of the shards.
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  /// The element type and shape of one tensor. A type that Weft cannot read has the file's
  /// spelling.
  NpyInfo info(const std::string& name) const {
    const detail::SafetensorsEntry& entry = find(name);
    const detail::SafetensorsType* type = detail::safetensors_type(entry.dtype);
    return {type != nullptr ? std::string(type->name) : entry.dtype, entry.shape};
  }

  /// Copies a tensor of rank `R` whose element type is `T`, or one of which `T` holds every value.
  template <Element T, int R>
  Tensor<T, R> load(const std::string& name) const {
    return lazy<T, R>(name);
  }

  /// The same as a read-only expression, which reads and converts only the elements that are used.
  template <Element T, int R>
  Exp<detail::MappedNpy<T, R>> lazy(const std::string& name) const {
    const Stored& entry = find(name);
    const detail::SafetensorsType& type = checked_type(name, detail::type_code_of<T>, R);
    Shape<R> shape{};
    std::copy_n(entry.shape.begin(), R, shape.begin());
    return Exp(detail::MappedNpy<T, R>{shape, detail::dense_strides(shape), entry.elements,
                                       detail::decoder_for<T>(type)});
  }

  /// A read-only view of a tensor of exactly `T`, whose pages are read when they are touched.
  template <Element T, int R>
  View<const T, R> map(const std::string& name) const {
    auto [shape, strides, mapped, decode] = lazy<T, R>(name).node();
    const char* remedy = "; a mapped view cannot convert, but load and lazy can";
    if (decode.widen != nullptr)
      job_on(name).fail("the file holds ", info(name).type, ", not ", detail::type_name<T>(),
                        remedy);
    if (mapped.data != detail::align_up(mapped.data, alignof(T)))
      job_on(name).fail("the elements are misaligned", remedy);
    return View<const T, R>(
        {shape, strides, reinterpret_cast<const T*>(mapped.data), std::move(mapped.owner)});
  }

 private:
  static constexpr const char* operation = "load_safetensors";

  struct Stored : detail::SafetensorsEntry {
    detail::Allocation elements;
  };

  struct Mapping {
    explicit Mapping(const std::filesystem::path& path) : job(operation, path.native()) {
      const detail::InputFile file(operation, path);
      if (file.left() > 0) memory = file.map(file.left());
      bytes = {reinterpret_cast<const char*>(memory.data), static_cast<std::size_t>(file.left())};
    }

    detail::FileJob job;
    detail::Allocation memory{};
    std::string_view bytes;
  };

  detail::SafetensorsHeader read_header(const Mapping& file) {
    detail::SafetensorsHeader header = detail::read_safetensors_header(file.bytes, file.job);
    metadata_.merge(header.metadata);
    return header;
  }

  void add(const std::string& name, const detail::SafetensorsHeader& header, const Mapping& file) {
    const detail::SafetensorsEntry& entry = header.entries.at(name);
    std::byte* const first = file.memory.data + header.size + entry.offsets[0];
    tensors_.emplace(name, Stored{entry, {file.memory.owner, first}});
  }

  detail::FileJob job_on(const std::string& name) const {
    return {operation, path_ + ": tensor '" + name + "'"};
  }

  const Stored& find(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found != tensors_.end()) return found->second;
    detail::FileJob(operation, path_)
        .fail("no tensor is called '", name, "'", detail::some_names(names()));
  }

  const detail::SafetensorsType& checked_type(const std::string& name, detail::TypeCode wanted,
                                              int rank) const {
    const detail::SafetensorsEntry& entry = find(name);
    const detail::SafetensorsType* type = detail::safetensors_type(entry.dtype);
    const detail::FileJob job = job_on(name);
    if (type == nullptr)
      job.fail("unsupported element type '", detail::printable(entry.dtype), "'");
    // Every float of a tensor holds one of 8 bits.
    const bool any_float = !type->is_native() && wanted.kind == detail::type_code_of<bfloat16>.kind;
    detail::check_fits({any_float ? wanted : type->held_in, false, false, entry.shape}, wanted,
                       rank, job, type->name);
    return *type;
  }

  std::string path_;
  std::map<std::string, Stored> tensors_;
  std::map<std::string, std::string> metadata_;
};

/// Reads the tensor `name`. For several of one file, `SafetensorsFile` opens it only once.
template <Element T, int R>
Tensor<T, R> load_safetensors(const std::filesystem::path& path, const std::string& name) {
  return SafetensorsFile(path).load<T, R>(name);
}

/// Writes `{{"name", expression}, ...}` to exactly this path, evaluating a piece at a time. If it
/// throws, a file that was there is untouched.
inline void save_safetensors(const std::filesystem::path& path,
                             const std::vector<NamedExpression>& tensors,
                             const std::map<std::string, std::string>& metadata = {}) {
  detail::write_safetensors(path, tensors, metadata);
}

}  // namespace weft::inline WEFT_TARGET
