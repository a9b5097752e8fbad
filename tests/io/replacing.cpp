#include <support/check.hpp>
#include <support/files.hpp>
#include <tensor/npy.hpp>

#include <boost/test/unit_test.hpp>

#include <sys/syscall.h>
#include <sys/xattr.h>

namespace weft::test {

/// While a test listens, the calls that order a save: 's' for a sync and 'r' for a rename.
struct Disk {
  Disk() { listening = this; }
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk() { listening = nullptr; }

  static inline Disk* listening = nullptr;
  std::string calls;
  int rename_error = 0, sync_error = 0, chown_error = 0;
  /// Called after each look at a path.
  std::function<void()> after_stat;
};

}  // namespace weft::test

// These stand in for the C library's, since a test can neither cut the power nor mount a file.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int fsync(int file) {
  if (auto* disk = weft::test::Disk::listening) {
    disk->calls += 's';
    if (disk->sync_error != 0) return errno = disk->sync_error, -1;
  }
  return static_cast<int>(syscall(SYS_fsync, file));
}

extern "C" int rename(const char* from, const char* to) noexcept {
  if (auto* disk = weft::test::Disk::listening) {
    disk->calls += 'r';
    if (disk->rename_error != 0) return errno = disk->rename_error, -1;
  }
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

extern "C" int fchown(int file, uid_t user, gid_t group) noexcept {
  const auto* disk = weft::test::Disk::listening;
  if (disk != nullptr && disk->chown_error != 0) return errno = disk->chown_error, -1;
  return fchownat(file, "", user, group, AT_EMPTY_PATH);
}

extern "C" int stat(const char* path, struct stat* status) noexcept {
  const int result = fstatat(AT_FDCWD, path, status, 0), error = errno;
  if (const auto* disk = weft::test::Disk::listening; disk != nullptr && disk->after_stat)
    disk->after_stat();
  return errno = error, result;
}
// NOLINTEND(readability-identifier-naming)

BOOST_FIXTURE_TEST_SUITE(replacing, weft::test::Folder)

using namespace weft;
using namespace weft::test;

constexpr const char* access_list = "system.posix_acl_access";

/// Linux's form of `user::rw-, user:4321:rw-, group::---, mask::rw-, other::---`.
std::string list_that_excludes_the_group() {
  const std::uint32_t none = ~0U, rw = 6 << 16;
  const std::uint32_t words[] = {2, 1 | rw, none, 2 | rw, 4321, 4, none, 16 | rw, none, 32, none};
  return {reinterpret_cast<const char*>(words), sizeof words};
}

bool set_list(const std::string& file, const char* name) {
  const std::string list = list_that_excludes_the_group();
  return setxattr(file.c_str(), name, list.data(), list.size(), 0) == 0;
}

std::string list_of(const std::string& file) {
  char list[256];
  return {list, static_cast<std::size_t>(
                    std::max<Index>(getxattr(file.c_str(), access_list, list, sizeof list), 0))};
}

boost::test_tools::assertion_result has_access_lists(boost::unit_test::test_unit_id /*test*/) {
  const Folder folder;
  return set_list(folder.root, "system.posix_acl_default");
}

BOOST_AUTO_TEST_CASE(an_access_list_is_neither_lost_nor_gained,
                     *boost::unit_test::precondition(has_access_lists)) {
  write_file(path, "old");
  BOOST_REQUIRE(set_list(root, "system.posix_acl_default"));
  save_npy(path, Tensor<float, 1>{1});
  BOOST_TEST(list_of(path).empty());

  BOOST_REQUIRE(removexattr(root.c_str(), "system.posix_acl_default") == 0);
  BOOST_REQUIRE(set_list(path, access_list));
  save_npy(path, Tensor<float, 1>{2});
  BOOST_TEST((list_of(path) == list_that_excludes_the_group()));
}

BOOST_AUTO_TEST_CASE(the_data_is_on_the_disk_before_it_replaces_a_file) {
  Disk disk;
  save_npy(path, Tensor<float, 1>{1});
  BOOST_TEST(disk.calls == "r");
  save_npy(path, Tensor<float, 1>{2});
  BOOST_TEST(disk.calls == "rsr");
  disk.sync_error = EIO;
  BOOST_CHECK_THROW(save_npy(path, Tensor<float, 1>{3}), IoError);
  BOOST_TEST(equals(load_npy<float, 1>(path), {2}));
  BOOST_TEST(file_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_file_that_another_save_replaces_meanwhile_stays_whole_for_its_readers) {
  const std::string other = path + ".other";
  for (const int moment : {1, 2, 3}) {
    write_file(path, "old");
    write_file(other, "other");
    const detail::Descriptor reader(open(path.c_str(), O_RDONLY));
    Disk disk;
    disk.after_stat = [&, looks = 0]() mutable {
      if (++looks == moment) rename(other.c_str(), path.c_str());
    };
    save_npy(path, Tensor<float, 1>{1});
    BOOST_TEST(lseek(reader.get(), 0, SEEK_END) == 3);
    BOOST_TEST(equals(load_npy<float, 1>(path), {1}));
  }
}

BOOST_AUTO_TEST_CASE(a_mount_point_or_another_users_file_is_written_in_place) {
  for (const auto error : {&Disk::rename_error, &Disk::chown_error}) {
    save_npy(path, sample<float>({300'000}));
    const detail::Descriptor same_file(open(path.c_str(), O_RDONLY));
    Disk disk;
    disk.*error = error == &Disk::rename_error ? EBUSY : EPERM;
    const Tensor<float, 1> rest = load_npy<float, 1>(path)(range(1, _));
    save_npy(path, map_npy<float, 1>(path)(range(1, _)));
    BOOST_TEST(equals(load_npy<float, 1>("/dev/fd/" + std::to_string(same_file.get())), rest));
    BOOST_TEST(std::filesystem::file_size(path) == 128U + 4 * 299'999);
    BOOST_TEST(file_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_copy_in_place_names_the_draft_and_keeps_it) {
  write_file(path, "old");
  Disk disk;
  disk.chown_error = EPERM, disk.sync_error = EIO;
  const std::string error = thrown<IoError>([&] { save_npy(path, Tensor<float, 1>{1}); });
  const std::size_t first = error.find(root / ".weft-"), last = error.find(".tmp");
  BOOST_REQUIRE(first < last);
  BOOST_TEST(equals(load_npy<float, 1>(error.substr(first, last + 4 - first)), {1}));
}

BOOST_AUTO_TEST_CASE(saves_to_redirected_output_follow_one_another) {
  const Tensor<float, 1> a = {1, 2}, b = {3};
  save_npy(root / "a", a);
  save_npy(root / "b", b);
  {
    const detail::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT, 0600));
    const detail::Descriptor before(dup(STDOUT_FILENO));
    std::fflush(stdout);
    dup2(file.get(), STDOUT_FILENO);
    std::fputs("text", stdout);
    save_npy("/dev/stdout", a);
    save_npy("/dev/stdout", b);
    dup2(before.get(), STDOUT_FILENO);
  }
  BOOST_TEST((read_file(path) == "text" + read_file(root / "a") + read_file(root / "b")));
}

BOOST_AUTO_TEST_CASE(a_descriptor_keeps_its_file) {
  const detail::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT, 0600));
  const std::string name = "/dev/fd/" + std::to_string(file.get());
  for (const float value : {1.0F, 2.0F}) {
    save_npy(name, Tensor<float, 1>{value});
    BOOST_TEST(equals(load_npy<float, 1>(name), {value}));
    BOOST_TEST(equals(load_npy<float, 1>(path), {value}));
  }
}

BOOST_AUTO_TEST_SUITE_END()
