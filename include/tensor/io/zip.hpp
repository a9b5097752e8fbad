#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/io/file.hpp>

#include <zip.h>

#include <cstdio>
#include <memory>

// libzip declares a global `struct zip`, which would make `zip(a, b)` ambiguous after
// `using namespace weft`. A function in the same scope hides it, and `zip_t` still names it.
using weft::zip;  // NOLINT(misc-unused-using-decls, google-global-names-in-headers)

namespace weft::inline WEFT_TARGET::detail {

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};

using ZipArchive = std::unique_ptr<zip_t, Releaser<zip_discard>>;

/// Zip needs to seek, and opening a pipe would wait for its other end.
inline const std::filesystem::path& seekable(const std::filesystem::path& path,
                                             const FileJob& job) {
  std::error_code missing;
  if (std::filesystem::is_other(path, missing)) job.fail("an archive must be a regular file");
  return path;
}

/// Opens the path only once, since a save may replace the file at any time. Sets its `bytes`.
inline ZipArchive open_zip(const std::filesystem::path& path, const FileJob& job, Index& bytes) {
  std::unique_ptr<std::FILE, Releaser<std::fclose>> file(
      std::fopen(seekable(path, job).c_str(), "rbe"));
  struct stat status {};
  job.call("cannot open", [&] { return file ? ::fstat(::fileno(file.get()), &status) : -1; });
  bytes = status.st_size;
  zip_error_t error{};
  zip_source_t* const source = zip_source_filep_create(file.get(), 0, -1, &error);
  if (source != nullptr) {
    static_cast<void>(file.release());
    if (ZipArchive archive{zip_open_from_source(source, ZIP_RDONLY, &error)}) return archive;
    zip_source_free(source);
  }
  if (error.zip_err == ZIP_ER_NOZIP) job.fail("this is not a zip archive, or it is truncated");
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  job.fail("cannot open: ", cause);
}

/// One file in a zip archive, decompressed as it is read.
class ZipMember final : public ByteSource {
 public:
  ZipMember(FileJob reading, zip_t* archive, Index archive_bytes, Index number)
      : ByteSource(std::move(reading)), file_(zip_fopen_index(archive, number, 0)) {
    zip_stat_t status;
    if (!file_ || zip_stat_index(archive, number, 0, &status) != 0) {
      job.fail("cannot open: ", zip_strerror(archive));
    }
    constexpr zip_uint64_t best_deflation = 1032;
    const zip_uint64_t stored = std::min<zip_uint64_t>(status.comp_size, archive_bytes);
    const zip_uint64_t possible = status.comp_method == ZIP_CM_STORE     ? stored
                                  : status.comp_method == ZIP_CM_DEFLATE ? stored * best_deflation
                                                                         : unknown_size;
    if (status.size > possible) {
      job.fail("the archive is damaged: ", stored, " bytes cannot unpack to ", status.size);
    }
    size_ = static_cast<Index>(status.size);
  }

  /// Reads to the end, where the checksum is compared.
  void verify() {
    std::byte rest[4096];
    while (read_some(rest, sizeof rest) > 0) {
    }
  }

 private:
  /// Pieces stay in cache between the read and the checksum.
  void read_next(std::byte* to, Index bytes) override {
    constexpr Index piece = tuning::file_piece_bytes;
    read_fully(bytes,
               [&](Index done) { return read_some(to + done, std::min(piece, bytes - done)); });
  }

  Index read_some(std::byte* to, Index most) {
    const Index got = zip_fread(file_.get(), to, most);
    if (got < 0) job.fail("cannot read: ", zip_file_strerror(file_.get()));
    return got;
  }

  std::unique_ptr<zip_file_t, Releaser<zip_fclose>> file_;
};

}  // namespace weft::inline WEFT_TARGET::detail
