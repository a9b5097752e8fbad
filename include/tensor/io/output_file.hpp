#pragma once

#include <tensor/io/file.hpp>

#include <cstdio>
#include <vector>

#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

namespace weft::inline WEFT_TARGET::detail {

/// Where a path leads, which need not exist. Replacing that file keeps the links to it.
struct LinkTarget {
  explicit LinkTarget(std::filesystem::path start) : path(std::move(start)) {
    constexpr int most_links = 40;
    std::error_code error;
    for (int links = 0; links < most_links; ++links) {
      const std::filesystem::path next = std::filesystem::read_symlink(path, error);
      if (error) break;
      if (std::filesystem::equivalent(path.parent_path(), "/dev/fd", error))
        descriptor = std::stoi(path.filename());
      path = path.parent_path() / next;
    }
  }

  std::filesystem::path path;
  /// The open file of this process that a link named, as `/dev/stdout` names 1; or -1.
  int descriptor = -1;
};

/// Gives the file `to` the owner, group, mode and access control list of `from`, or returns false.
inline bool copy_access([[maybe_unused]] int from, const struct stat& status, int to) {
  if (::fchown(to, status.st_uid, status.st_gid) != 0) return false;
#ifdef __linux__
  std::vector<char> value(XATTR_SIZE_MAX);
  for (const char* name : {"system.posix_acl_access", "system.nfs4_acl", "security.selinux"}) {
    const Index size = ::fgetxattr(from, name, value.data(), value.size());
    // A new file may have inherited a list from its folder.
    if (size < 0) ::fremovexattr(to, name);
    if (size >= 0 && ::fsetxattr(to, name, value.data(), size, 0) != 0) return false;
  }
#endif
  return ::fchmod(to, status.st_mode & 0777) == 0;
}

/// Writes a hidden draft, which becomes the file at `path` on `commit` and leaves no trace without.
/// It is renamed if possible, and else copied into the old file. A pipe or a device has no old
/// contents to keep, and is written directly.
class OutputFile {
 public:
  OutputFile(const char* operation, const std::filesystem::path& path)
      : job_(operation, path.native()), target_(path) {
    struct stat old {};
    if (::stat(path.c_str(), &old) != 0 && errno == ENOENT) {
      create_draft(target_.path.parent_path(), 0666);
      return;
    }
    if (is_standard_stream()) std::fflush(target_.descriptor == STDOUT_FILENO ? stdout : stderr);
    // Renaming would replace even a file that we may not write.
    file_ = Descriptor(job_.call("cannot open", [&] {
      return is_standard_stream() ? ::fcntl(target_.descriptor, F_DUPFD_CLOEXEC, 0)
                                  : ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    }));
    if (!S_ISREG(old.st_mode)) return;
    old_ = std::move(file_);
    std::error_code unnamed;
    const std::filesystem::path folder = target_.path.parent_path();
    // A link in /proc may lead to a file that its text does not name. But if `path` has changed
    // too, another save has just replaced the file, and the old one may still have readers.
    const bool is_named = is_old(target_.path) || !is_old(path);
    const bool beside =
        is_named && ::faccessat(AT_FDCWD, (folder / ".").c_str(), W_OK, AT_EACCESS) == 0;
    create_draft(beside ? folder : std::filesystem::temp_directory_path(unnamed), 0600);
    // Whoever holds the descriptor would be left with the old file by a rename.
    renames_ = beside && target_.descriptor < 0 && copy_access(old_.get(), old, file_.get());
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    if (!draft_.empty()) ::unlink(draft_.c_str());
  }

  /// Finds a full disk before the work is done, and makes the writes faster.
  void reserve([[maybe_unused]] Index bytes) {
#ifdef __linux__
    if (draft_.empty()) return;
    job_.call("cannot write", [&] {
      const bool reserved = ::fallocate(file_.get(), 0, 0, bytes) == 0;
      return !reserved && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) ? -1 : 0;
    });
#endif
  }

  void write(std::span<const std::byte> bytes, const char* failure = "cannot write") {
    while (!bytes.empty()) {
      const std::size_t some = std::min<std::size_t>(bytes.size(), tuning::file_call_bytes);
      bytes = bytes.subspan(
          job_.call(failure, [&] { return ::write(file_.get(), bytes.data(), some); }));
#ifdef __linux__
      // `commit` will wait for the disk, which may as well start now.
      if (old_.get() >= 0 && renames_) ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
    }
  }

  /// The name of the draft, in which other processes may write too; empty for a pipe or a device.
  const std::filesystem::path& draft() const { return draft_; }

  void seek(Index position) {
    job_.call("cannot write", [&] { return ::lseek(file_.get(), position, SEEK_SET); });
  }

  void commit() {
    const bool replaces = old_.get() >= 0;
    // The new name may reach the disk before the data does, and a power cut would then lose both.
    if (replaces && renames_) wait_for_disk("cannot write");
    // A network file system may report a failed write only now.
    job_.call("cannot write", [&] { return ::close(file_.release()); });
    if (draft_.empty()) return;
    const auto rename = [&] { return std::rename(draft_.c_str(), target_.path.c_str()); };
    if (!replaces) job_.call("cannot replace", rename);
    // A file that is a mount point, as in a container, refuses the rename.
    if (replaces && (!renames_ || rename() != 0)) copy_into_old();
    draft_.clear();
  }

 private:
  /// These are written from where they stand, so that one save follows another.
  bool is_standard_stream() const {
    return target_.descriptor == STDOUT_FILENO || target_.descriptor == STDERR_FILENO;
  }

  bool is_old(const std::filesystem::path& path) const {
    struct stat named {};
    struct stat open {};
    return ::stat(path.c_str(), &named) == 0 && ::fstat(old_.get(), &open) == 0 &&
           named.st_dev == open.st_dev && named.st_ino == open.st_ino;
  }

  /// `EINVAL` means that the file system has no such operation.
  void wait_for_disk(const char* failure) {
#ifdef F_FULLFSYNC
    // On macOS, `fsync` stops at the disk's own cache.
    if (::fcntl(file_.get(), F_FULLFSYNC) == 0) return;
#endif
    job_.call(failure, [&] { return ::fsync(file_.get()) == 0 || errno == EINVAL ? 0 : -1; });
  }

  void create_draft(const std::filesystem::path& folder, mode_t mode) {
    static Index drafts = 0;
    std::filesystem::path name;
    file_ = Descriptor(job_.call("cannot create a file in its folder", [&] {
      for (;;) {
        const Index number = __atomic_add_fetch(&drafts, 1, __ATOMIC_RELAXED);
        name = folder / message(".weft-", ::getpid(), "-", number, ".tmp");
        const int opened = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (opened >= 0 || errno != EEXIST) return opened;
      }
    }));
    draft_ = std::move(name);
  }

  /// This destroys the old contents, so the draft stays until the copy is on the disk.
  void copy_into_old() {
    InputFile source("copying a draft", draft_);
    std::vector<std::byte> piece(std::min(source.left(), tuning::file_piece_bytes));
    const std::filesystem::path kept = std::exchange(draft_, {});
    const std::string failure = "the new contents are left in " + kept.native() + ": cannot write";
    file_ = std::move(old_);
    while (source.left() > 0) {
      piece.resize(std::min<Index>(source.left(), std::ssize(piece)));
      source.read(piece.data(), std::ssize(piece));
      write(piece, failure.c_str());
    }
    if (!is_standard_stream())
      job_.call(failure.c_str(), [&] { return ::ftruncate(file_.get(), source.position()); });
    wait_for_disk(failure.c_str());
    ::unlink(kept.c_str());
  }

  FileJob job_;
  LinkTarget target_;
  Descriptor file_, old_;
  std::filesystem::path draft_;
  bool renames_ = true;
};

}  // namespace weft::inline WEFT_TARGET::detail
