#pragma once

#include <tensor/io/named_expression.hpp>
#include <tensor/io/npy_writer.hpp>
#include <tensor/io/zip_output.hpp>

#include <ctime>
#include <deque>

namespace weft::inline WEFT_TARGET {

/// A name and any expression of a type that NumPy has.
struct NpzEntry : NamedExpression {
  template <Expression E>
  NpzEntry(std::string name, const E& e) : NamedExpression(std::move(name), e) {
    detail::numpy_type_code<detail::ValueOf<E>>();
  }
};

namespace detail {

/// Hands libzip the `.npy` bytes of one entry as it asks for them.
class NpzMemberSource final : public ZipSource {
 public:
  NpzMemberSource(const NpzEntry& entry, std::exception_ptr& failure)
      : ZipSource(failure), entry_(entry), size_(Encoding(entry, false).encoder.size()) {}

  Index size() const { return size_; }

 private:
  struct Encoding {
    Encoding(const NpzEntry& entry, bool is_read)
        : encoder(entry.plan(scratch, is_read), entry.type(), scratch) {}

    Scratch scratch;
    NpyEncoder encoder;
    std::span<const std::byte> piece;
  };

  Index obey(zip_source_cmd_t command, std::span<std::byte> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT:
        return describe(*reinterpret_cast<zip_stat_t*>(data.data()));
      case ZIP_SOURCE_OPEN:
        encoding_ = std::make_unique<Encoding>(entry_, true);
        return 0;
      case ZIP_SOURCE_READ:
        return read(data);
      case ZIP_SOURCE_CLOSE:
        encoding_.reset();
        return 0;
      default:
        return 0;
    }
  }

  Index read(std::span<std::byte> to) {
    auto& piece = encoding_->piece;
    if (piece.empty()) piece = encoding_->encoder.next();
    const std::size_t count = std::min(to.size(), piece.size());
    std::copy_n(piece.data(), count, to.data());
    piece = piece.subspan(count);
    return static_cast<Index>(count);
  }

  /// The size decides on zip64. The time is fixed, so that the same arrays give the same bytes.
  Index describe(zip_stat_t& status) const {
    std::tm zip_epoch{};
    zip_epoch.tm_year = 80;
    zip_epoch.tm_mday = 1;
    zip_epoch.tm_isdst = -1;
    zip_stat_init(&status);
    status.size = size_;
    status.mtime = std::mktime(&zip_epoch);
    status.valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    return sizeof status;
  }

  const NpzEntry& entry_;
  Index size_;
  std::unique_ptr<Encoding> encoding_;
};

inline void add_member(zip_t* archive, const std::string& name, ZipSource& bytes,
                       zip_int32_t method, const FileJob& job) {
  constexpr int numpy_level = 6;
  zip_source_t* source = bytes.handle();
  const Index number = zip_file_add(archive, (name + ".npy").c_str(), source, ZIP_FL_ENC_GUESS);
  if (number < 0) zip_source_free(source);
  if (number < 0 || zip_set_file_compression(archive, number, method, numpy_level) != 0) {
    const bool repeated = zip_error_code_zip(zip_get_error(archive)) == ZIP_ER_EXISTS;
    job.fail("cannot add '", name,
             "': ", repeated ? "the name is used twice" : zip_strerror(archive));
  }
}

inline void write_npz(const char* operation, const std::filesystem::path& path,
                      std::span<const NpzEntry> entries, zip_int32_t method) {
  const FileJob job(operation, path.native());
  OutputFile file(operation, seekable(path, job));
  std::exception_ptr failure;
  ZipOutput output(file, failure);
  std::deque<NpzMemberSource> members;
  zip_source_t* const source = output.handle();
  ZipArchive archive(zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, nullptr));
  if (!archive) {
    zip_source_free(source);
    throw std::bad_alloc();
  }
  Index bytes = 0;
  for (const NpzEntry& entry : entries) {
    add_member(archive.get(), entry.name(), members.emplace_back(entry, failure), method, job);
    bytes = add_extents(operation, bytes, members.back().size());
  }
  if (method == ZIP_CM_STORE && bytes > 0) file.reserve(bytes);
  // A close that succeeds also frees the archive.
  if (zip_close(archive.get()) == 0) static_cast<void>(archive.release());
  if (failure) std::rethrow_exception(failure);
  if (archive) job.fail("cannot write: ", zip_strerror(archive.get()));
  output.commit();
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
