#include <support/check.hpp>
#include <support/files.hpp>
#include <tensor/npz.hpp>

#include <boost/test/unit_test.hpp>

#include <future>

BOOST_FIXTURE_TEST_SUITE(npz, weft::test::Folder)

using namespace weft;
using namespace weft::test;

// Not ambiguous with libzip's `struct zip`.
static_assert(ReducerInput<decltype(zip(Tensor<float, 2>(), Tensor<float, 2>()))>);

BOOST_AUTO_TEST_CASE(tensors_and_expressions_come_back_by_name) {
  const auto a = sample<float>({700, 300});
  for (const auto save : {save_npz, save_npz_compressed}) {
    save(path, {{"twice", a * 2}, {"bytes", Tensor<std::uint8_t, 1>{1, 255}}});
    const NpzFile archive(path);
    BOOST_TEST(archive.names() == (std::vector<std::string>{"twice", "bytes"}));
    BOOST_TEST(archive.info("bytes").type == "uint8");
    BOOST_TEST(equals(archive.load<float, 2>("twice"), a * 2));
    BOOST_TEST(equals(load_npz<float, 1>(path, "bytes.npy"), {1, 255}));
  }
}

BOOST_AUTO_TEST_CASE(threads_may_share_an_archive) {
  const auto a = sample<float>({700, 300});
  save_npz(path, {{"a", a}});
  const NpzFile archive(path);
  std::vector<std::future<Tensor<float, 2>>> loads(16);
  for (auto& load : loads) {
    load = std::async(std::launch::async, [&] { return archive.load<float, 2>("a"); });
  }
  for (auto& load : loads) BOOST_TEST(equals(load.get(), a));
}

BOOST_AUTO_TEST_CASE(an_archive_loads_while_other_threads_replace_it) {
  const auto work = [&](Index size) {
    int wrong = 0;
    for (int round = 0; round < 150; ++round) {
      save_npz(path, {{"a", ones<float>({size})}});
      for (int i = 0; i < 10; ++i) wrong += load_npz<float, 1>(path, "a")(-1) != 1;
    }
    return wrong;
  };
  std::vector<std::future<int>> threads;
  for (const Index size : {10, 3000, 500, 9000})
    threads.push_back(std::async(std::launch::async, work, size));
  for (auto& thread : threads) BOOST_TEST(thread.get() == 0);
}

BOOST_AUTO_TEST_CASE(a_name_may_end_in_npy) {
  save_npz(path, {{"a.npy", Tensor<float, 1>{1}}, {"a", Tensor<float, 1>{2}}});
  BOOST_TEST(equals(load_npz<float, 1>(path, "a.npy"), {1}));
  BOOST_TEST(equals(load_npz<float, 1>(path, "a"), {2}));
}

BOOST_AUTO_TEST_CASE(errors_name_the_path_the_array_and_the_cause) {
  const auto error = [&](const char* name) {
    return thrown<IoError>([&] { load_npz<float, 1>(path, name); });
  };
  const std::string start = "load_npz: " + path + ": ";
  BOOST_TEST(error("a") == start + "cannot open: No such file or directory");
  save_npz(path, {{"a", zeros<float>({100})}, {"b", zeros<float>({2, 2})}});
  BOOST_TEST(error("c") == start + "no array is called 'c'; there are 'a', 'b'");
  BOOST_TEST(error("b") ==
             start + "array 'b': the file has shape (2, 2), but rank 1 was asked for");

  std::string bytes = read_file(path);
  bytes[300] ^= 1;
  write_file(path, bytes);
  BOOST_TEST(error("a") == start + "array 'a': cannot read: CRC error");
  write_file(path, bytes.substr(0, 400));
  BOOST_TEST(error("a") == start + "this is not a zip archive, or it is truncated");
}

BOOST_AUTO_TEST_CASE(a_failed_save_leaves_the_old_file_whole_and_no_other) {
  write_file(path, "old");
  const auto a = sample<float>({200, 200});
  const auto failing = map([](float) -> float { throw Error("no value"); }, a);
  BOOST_TEST(thrown<Error>([&] { save_npz(path, {{"a", a}, {"b", failing}}); }) == "no value");
  BOOST_TEST(thrown<IoError>([&] {
               save_npz(path, {{"a", a}, {"a", a}});
             }) == "save_npz: " + path + ": cannot add 'a': the name is used twice");
  const std::string error = thrown<IoError>([&] {
    const FileSizeLimit limit(4096);
    save_npz_compressed(path, {{"a", a}});
  });
  BOOST_TEST(error.ends_with("File too large"), error);
  BOOST_TEST(read_file(path) == "old");
  BOOST_TEST(file_count() == 1);
}

BOOST_AUTO_TEST_CASE(saving_keeps_links_and_permissions) {
  const auto mode = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  write_file(path, "old");
  std::filesystem::permissions(path, mode);
  std::filesystem::create_symlink("file", root / "link");
  save_npz(root / "link", {{"a", Tensor<float, 1>{1, 2}}});
  BOOST_TEST(std::filesystem::is_symlink(root / "link"));
  BOOST_TEST((std::filesystem::status(path).permissions() == mode));
  BOOST_TEST(equals(load_npz<float, 1>(path, "a"), {1, 2}));
}

BOOST_AUTO_TEST_CASE(a_pipe_is_refused_and_left_in_place) {
  BOOST_REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  const auto a = zeros<float>({2});
  BOOST_TEST(thrown<IoError>([&] { save_npz(path, {{"a", a}}); }).ends_with("a regular file"));
  BOOST_TEST(thrown<IoError>([&] { NpzFile{path}; }).ends_with("a regular file"));
  BOOST_TEST(std::filesystem::is_fifo(path));
}

BOOST_AUTO_TEST_SUITE_END()
