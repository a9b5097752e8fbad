#pragma once

#include <tensor/io/output_file.hpp>
#include <tensor/io/zip.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// Something that libzip reads or writes through commands.
class ZipSource {
 public:
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;

  /// A handle for libzip, which this object must outlive.
  zip_source_t* handle() {
    zip_source_t* source = zip_source_function_create(callback, this, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

 protected:
  /// An exception cannot pass through libzip, so it waits in `failure`.
  explicit ZipSource(std::exception_ptr& failure) : failure_(failure) {}
  ~ZipSource() = default;

  virtual Index obey(zip_source_cmd_t command, std::span<std::byte> data) = 0;

 private:
  static zip_int64_t callback(void* source, void* data, zip_uint64_t bytes,
                              zip_source_cmd_t command) {
    auto& self = *static_cast<ZipSource*>(source);
    if (command == ZIP_SOURCE_ERROR) {
      const zip_error_t error{ZIP_ER_INTERNAL, 0, nullptr};
      return zip_error_to_data(&error, data, bytes);
    }
    try {
      return self.obey(command, {static_cast<std::byte*>(data), bytes});
    } catch (...) {
      if (!self.failure_) self.failure_ = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr& failure_;
};

/// Takes libzip's output to an `OutputFile`. libzip's own file would be written 4 KiB at a time,
/// replace a symbolic link, and be deleted if the archive has no members.
class ZipOutput final : public ZipSource {
 public:
  ZipOutput(OutputFile& file, std::exception_ptr& failure) : ZipSource(failure), file_(file) {}

  /// Follows the closing of the archive.
  void commit() {
    constexpr char empty_archive[22] = "PK\5\6";
    if (position_ == 0) write(std::as_bytes(std::span(empty_archive)));
    flush();
    file_.commit();
  }

 private:
  Index obey(zip_source_cmd_t command, std::span<std::byte> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_WRITE:
        write(data);
        return std::ssize(data);
      case ZIP_SOURCE_SEEK_WRITE:
        flush();
        position_ =
            zip_source_seek_compute_offset(position_, end_, data.data(), data.size(), nullptr);
        file_.seek(position_);
        return 0;
      case ZIP_SOURCE_TELL_WRITE:
        return position_;
      default:
        return 0;
    }
  }

  void write(std::span<const std::byte> bytes) {
    if (std::ssize(buffer_) + std::ssize(bytes) > tuning::file_piece_bytes) flush();
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    position_ += std::ssize(bytes);
    end_ = std::max(end_, position_);
  }

  void flush() {
    file_.write(buffer_);
    buffer_.clear();
  }

  OutputFile& file_;
  std::vector<std::byte> buffer_;
  Index position_ = 0;
  Index end_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
