#pragma once

// NumPy's .npz archives, through libzip. Every failure is an `IoError` with the path and the cause.

#include <tensor/io/npz_writer.hpp>
#include <tensor/npy.hpp>

#include <mutex>
#include <unordered_map>

namespace weft::inline WEFT_TARGET {

/// An archive that is open for reading. Threads that share one take turns.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path)
      : path_(path.native()), archive_(detail::open_zip(path, {operation, path_}, bytes_)) {
    for (Index i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
      const char* const text = zip_get_name(archive_.get(), i, 0);
      const std::string member = text != nullptr ? text : "";
      const bool suffixed = member.ends_with(suffix);
      if (!suffixed && !starts_as_array(i)) continue;
      const std::string name = member.substr(0, member.size() - (suffixed ? suffix.size() : 0));
      const auto [place, added] = members_.try_emplace(name);
      if (added) names_.push_back(name);
      if (!suffixed || !place->second.bare) place->second = {i, !suffixed};
    }
  }

  /// The names of the arrays, in the order in which they were first saved. If the archive has
  /// one twice, the later array is the one that loads.
  std::vector<std::string> names() const { return names_; }

  /// The element type and shape of one array, without reading its elements.
  NpyInfo info(const std::string& name) const {
    const std::lock_guard turn(*mutex_);
    detail::ZipMember member = open(name);
    return detail::read_npy_info(member);
  }

  /// Reads one array as `load_npy` reads a file, and verifies its checksum.
  template <class T, int R>
  Tensor<T, R> load(const std::string& name) const {
    const std::lock_guard turn(*mutex_);
    detail::ZipMember member = open(name);
    Tensor<T, R> tensor = detail::read_npy<T, R>(member);
    member.verify();
    return tensor;
  }

 private:
  static constexpr const char* operation = "load_npz";
  static constexpr std::string_view suffix = ".npy";

  /// As in NumPy, a `bare` member "a" is preferred to "a.npy".
  struct Member {
    Index number = 0;
    bool bare = false;
  };

  bool starts_as_array(Index number) const {
    const std::unique_ptr<zip_file_t, detail::Releaser<zip_fclose>> member(
        zip_fopen_index(archive_.get(), number, 0));
    std::string start(detail::npy_magic.size(), ' ');
    return member && zip_fread(member.get(), start.data(), start.size()) > 0 &&
           start == detail::npy_magic;
  }

  detail::ZipMember open(const std::string& name) const {
    auto found = members_.find(name);
    if (found == members_.end() && name.ends_with(suffix))
      found = members_.find(name.substr(0, name.size() - suffix.size()));
    if (found == members_.end())
      detail::FileJob(operation, path_)
          .fail("no array is called '", name, "'", detail::some_names(names_));
    return {{operation, path_ + ": array '" + name + "'"},
            archive_.get(),
            bytes_,
            found->second.number};
  }

  std::string path_;
  Index bytes_ = 0;
  detail::ZipArchive archive_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, Member> members_;
  /// Even reading changes libzip's archive.
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

/// Reads the array `name`. For several of one archive, `NpzFile` opens it only once.
template <class T, int R>
Tensor<T, R> load_npz(const std::filesystem::path& path, const std::string& name) {
  return NpzFile(path).load<T, R>(name);
}

/// Writes `{{"name", expression}, ...}` to exactly this path, evaluating a piece at a time. If it
/// throws, a file that was there is untouched.
inline void save_npz(const std::filesystem::path& path, const std::vector<NpzEntry>& entries) {
  detail::write_npz("save_npz", path, entries, ZIP_CM_STORE);
}

/// The same, with each array deflated.
inline void save_npz_compressed(const std::filesystem::path& path,
                                const std::vector<NpzEntry>& entries) {
  detail::write_npz("save_npz_compressed", path, entries, ZIP_CM_DEFLATE);
}

}  // namespace weft::inline WEFT_TARGET
