#pragma once

#include <expr/core/error.hpp>
#include <expr/engine/threads.hpp>

#include <cerrno>
#include <filesystem>
#include <limits>
#include <memory>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::inline WEFT_TARGET::detail {

/// The start of some text from a file, safe to show on a terminal.
inline std::string printable(std::string_view text, std::size_t most = 100) {
  std::string shown(text.substr(0, most));
  for (char& c : shown) c = c >= ' ' && c <= '~' ? c : '?';
  return shown;
}

/// What is being done to which file: the start of every error message about it.
class FileJob {
 public:
  FileJob(const char* operation, std::string subject)
      : operation_(operation), subject_(std::move(subject)) {}

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    detail::fail<IoError>(operation_, ": ", subject_, ": ", message(cause...));
  }

  /// Returns what a system call returned, or throws its error. Interrupted calls are made again.
  Index call(const char* failure, FunctionRef<Index()> system_call) const {
    for (;;) {
      if (const Index result = system_call(); result >= 0) return result;
      if (errno != EINTR) fail(failure, ": ", std::generic_category().message(errno));
    }
  }

 private:
  const char* operation_;
  std::string subject_;
};

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(Index opened) : number_(static_cast<int>(opened)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// Bytes that are read once, in order: a file, a pipe or a member of an archive.
class ByteSource {
 public:
  static constexpr Index unknown_size = std::numeric_limits<Index>::max();

  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  /// Fills `to` with the next `bytes`.
  void read(void* to, Index bytes) {
    expect(bytes);
    if (bytes > 0) read_next(static_cast<std::byte*>(to), bytes);
    position_ += bytes;
  }

  /// Throws if fewer than `bytes` are left.
  void expect(Index bytes) const {
    if (bytes > left()) {
      job.fail("the file is truncated: it needs ", position_ + bytes, " bytes and has ", size_);
    }
  }

  Index position() const { return position_; }
  Index left() const { return size_ - position_; }

  const FileJob job;

 protected:
  explicit ByteSource(FileJob reading) : job(std::move(reading)) {}
  ~ByteSource() = default;

  virtual void read_next(std::byte* to, Index bytes) = 0;

  /// Calls `read_some(done)`, which says how many bytes it got, until there are `bytes`.
  void read_fully(Index bytes, FunctionRef<Index(Index)> read_some) const {
    for (Index done = 0; done < bytes;) {
      const Index got = read_some(done);
      if (got == 0) job.fail("the file is truncated");
      done += got;
    }
  }

  Index size_ = unknown_size;

 private:
  Index position_ = 0;
};

class InputFile final : public ByteSource {
 public:
  InputFile(const char* operation, const std::filesystem::path& path)
      : ByteSource({operation, path.native()}),
        file_(job.call("cannot open", [&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); })) {
    struct stat status {};
    job.call("cannot open", [&] { return ::fstat(file_.get(), &status); });
    if (S_ISREG(status.st_mode)) size_ = status.st_size;
  }

  /// The next `bytes`, read only when they are touched.
  Allocation map(Index bytes) const {
    if (size_ == unknown_size) job.fail("only a regular file can be mapped");
    const Index length = position() + bytes;
    void* const address = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (address == MAP_FAILED) job.fail("cannot map: ", std::generic_category().message(errno));
    const auto unmap = [length](void* start) { ::munmap(start, length); };
    return {Owner::of(std::unique_ptr<void, decltype(unmap)>(address, unmap)),
            static_cast<std::byte*>(address) + position()};
  }

 private:
  /// From the page cache a read is a copy into fresh pages, which threads can share.
  void read_next(std::byte* to, Index bytes) override {
    constexpr Index part = tuning::file_call_bytes;
    const double work = size_ == unknown_size ? 0 : static_cast<double>(bytes);
    Scratch scratch;
    parallel_for(ceil_div(bytes, part), work, scratch, [&](Index i, Scratch& /*own*/) {
      read_part(to + i * part, std::min(part, bytes - i * part), position() + i * part);
    });
  }

  void read_part(std::byte* to, Index bytes, Index from) const {
    read_fully(bytes, [&](Index done) {
      return job.call("cannot read", [&] {
        return size_ == unknown_size ? ::read(file_.get(), to + done, bytes - done)
                                     : ::pread(file_.get(), to + done, bytes - done, from + done);
      });
    });
  }

  Descriptor file_;
};

}  // namespace weft::inline WEFT_TARGET::detail
