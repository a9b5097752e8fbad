#include <support/check.hpp>
#include <support/files.hpp>
#include <support/npy_bytes.hpp>
#include <tensor/npy.hpp>

#include <boost/test/unit_test.hpp>

#include <locale>
#include <thread>

BOOST_FIXTURE_TEST_SUITE(npy, weft::test::Folder)

using namespace weft;
using namespace weft::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

/// A file of format 1.0, unpadded.
std::string npy_file(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string header(const std::string& descr, const std::string& shape) {
  return "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
}

BOOST_AUTO_TEST_CASE(the_stored_format_is_fixed) {
  save_npy(path, Tensor<std::uint8_t, 1>{1, 2});
  std::string text = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }";
  text.resize(117, ' ');
  BOOST_TEST(read_file(path) == npy_file(text + '\n', "\1\2"));
}

BOOST_AUTO_TEST_CASE(old_and_unusual_headers_load) {
  for (const std::string& text :
       {header("<i2", "(2L,)"), header("=i2", "( 2 , )"), header("i2", "(2,)"),
        header("<h", "(2,)"), header("int16", "(2,)"),
        R"({"shape":(2,),"fortran_order":True,"descr":"<i2"})"s,
        "{u'descr': u'<i2',\r\n\tu'fortran_order': False, u'shape': (2L, )}  \n"s}) {
    write_file(path, npy_file(text, "\1\0\2\1 and bytes that follow"s));
    BOOST_TEST(equals(load_npy<float, 1>(path), {1, 258}), text);
    BOOST_TEST(equals(lazy_npy<float, 1>(path), {1, 258}), text);
  }
}

BOOST_AUTO_TEST_CASE(any_byte_but_zero_is_true) {
  write_file(path, npy_file(header("|b1", "(3,)"), "\0\2\xff"s));
  BOOST_TEST(equals(load_npy<float, 1>(path), {0, 1, 1}));
}

BOOST_AUTO_TEST_CASE(the_locale_does_not_reach_the_header) {
  struct Grouping : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global({std::locale::classic(), new Grouping});
  save_npy(path, zeros<float>({1000, 2}));
  const NpyInfo info = npy_info(path);
  std::locale::global(before);
  BOOST_TEST(read_file(path).find("(1000, 2)") != std::string::npos);
  BOOST_TEST(info.shape == (std::vector<Index>{1000, 2}));
}

BOOST_AUTO_TEST_CASE(a_file_tells_its_type_and_shape) {
  write_file(path, npy_file("{'descr':'>f8','fortran_order':True,'shape':(0,3)}"));
  const NpyInfo info = npy_info(path);
  BOOST_TEST(info.type == "float64");
  BOOST_TEST((info.holds<double>() && !info.holds<float>() && info.rank() == 2));
  BOOST_TEST((info.fortran_order && !info.native_byte_order));
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_refused_with_the_path_and_the_cause) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "the file is empty"},
      {"1,2,3\n4,5,6\n", "this is not a .npy file"},
      {"PK\3\4....", "this is a zip archive; use load_npz"},
      {"\x93NUMPY\4\0\0\0"s, "unknown .npy format 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s,
       "the file is truncated: it needs 4294967307 bytes and has 12"},
      {npy_file(header("<f4", "(1000000000000,)"), "1234"),
       "the file is truncated: float32 of shape (1000000000000,) needs 4000000000000 bytes, and 4 "
       "follow the header"},
      {npy_file(header("<f4", "(0, 4294967296, 4294967296)")),
       "the header's shape has too many elements"},
      {npy_file(header("<f4", "(-1,)")),
       R"(the header is malformed: expected an extent at "-1,), }?")"},
      {npy_file(header("<f16", "(0,)")), "unsupported element type '<f16'"},
      {npy_file("{'descr': '<f4', 'shape': (0,)}"), "the header has no 'fortran_order'"},
      {npy_file("{'size': 3}"), "the header has the unknown key 'size'"},
      {npy_file(header("<f4", "(0, 2)")), "the file has shape (0, 2), but rank 1 was asked for"},
      {npy_file(header("<f8", "(0,)")),
       "the file holds float64, and float32 cannot hold every such value; load it as float64 and "
       "cast"}};
  const auto error = [&] { return thrown<IoError>([&] { load_npy<float, 1>(path); }); };
  BOOST_TEST(error() == "load_npy: " + path + ": cannot open: No such file or directory");
  for (const auto& [bytes, cause] : cases) {
    write_file(path, bytes);
    BOOST_TEST(error() == "load_npy: " + path + ": " + cause);
  }
  BOOST_TEST(thrown<IoError>([&] { npy_info(root); }).ends_with("Is a directory"));
}

BOOST_AUTO_TEST_CASE(a_file_cut_anywhere_is_called_truncated) {
  const std::string whole = npy_file(header("<f4", "(1, 2)"), "12345678");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    const std::string error = thrown<IoError>([&] { load_npy_bytes(whole.substr(0, size)); });
    BOOST_TEST(error.find("truncated") != std::string::npos, error);
  }
}

BOOST_AUTO_TEST_CASE(a_mutated_file_loads_or_throws_io_error) {
  const std::string whole = npy_file(header("<f4", "(2, 3)"), std::string(24, 'x'));
  const std::string tokens = "{}()[],:'\" 0123456789L-<>|fiucb\0\xff"s;
  std::minstd_rand random(7);
  int loaded = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = whole;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t where = random() % bytes.size();
      const std::size_t removed = random() % 2;
      const std::size_t added = random() % 3;
      bytes.replace(where, removed, added, tokens[random() % tokens.size()]);
    }
    try {
      BOOST_REQUIRE(load_npy_bytes(bytes) <= 30);
      ++loaded;
    } catch (const IoError&) {
      continue;
    }
  }
  BOOST_TEST((loaded > 1000 && loaded < 10000));
}

BOOST_AUTO_TEST_CASE(every_layout_survives_on_any_number_of_threads) {
  const auto a = sample<float>({2100, 1031});
  const auto round_trip = [&](const auto& e) {
    save_npy(path, e);
    return values(load_npy<float, 2>(path)) == values(e);
  };
  for (const int count : {1, 3}) {
    const Threads threads(count);
    BOOST_TEST(round_trip(view(a)));
    BOOST_TEST(round_trip(transpose(a)));
    BOOST_TEST(round_trip(a(range(_, _, -2), range(1, _))));
    BOOST_TEST(round_trip(transpose(a) * 2));
    BOOST_TEST(round_trip(a / 7 - sum(a / 7, 1, keepdims)));
  }
  // A small reduction, and one whose result is saved in pieces.
  for (const Index rows : {5, 4100}) {
    const auto b = sample<float>({rows, 1031});
    BOOST_TEST(round_trip(b / 7 - sum(b / 7, 1, keepdims)));
  }
}

BOOST_AUTO_TEST_CASE(saving_computes_a_cache_piece_by_piece) {
  const Threads threads(1);
  const auto a = zeros<float>({4096, 512});
  Index calls = 0;
  const auto counted = cache(map([&](float x) { return x + static_cast<float>(calls++); }, a));
  detail::Scratch scratch;
  detail::NpyEncoder encoder(counted.node().plan(scratch), detail::type_code_of<float>, scratch);
  encoder.next();
  BOOST_TEST(encoder.next().size() <= 2U << 20);
  BOOST_TEST(calls <= a.size() / 4);

  calls = 0;
  save_npy(path, counted);
  BOOST_TEST(calls == a.size());
  BOOST_TEST((load_npy<float, 2>(path)(-1, -1)) == static_cast<float>(a.size() - 1));
}

BOOST_AUTO_TEST_CASE(a_failed_save_leaves_the_old_file_whole_and_no_other) {
  write_file(path, "old");
  const auto a = sample<float>({1000, 500});
  const auto failing = map([](float) -> float { throw Error("no value"); }, a);
  BOOST_TEST(thrown<Error>([&] { save_npy(path, failing); }) == "no value");
  const std::string error = thrown<IoError>([&] {
    const FileSizeLimit limit(4096);
    save_npy(path, a);
  });
  BOOST_TEST(error == "save_npy: " + path + ": cannot write: File too large");
  BOOST_TEST(read_file(path) == "old");
  BOOST_TEST(file_count() == 1);
  BOOST_TEST(thrown<IoError>([&] { save_npy(root / "no/x", a); }).ends_with("or directory"));
  BOOST_TEST(thrown<IoError>([&] { save_npy(root, a); }).ends_with("Is a directory"));
}

BOOST_AUTO_TEST_CASE(saving_keeps_links_and_permissions) {
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  write_file(path, "old");
  fs::permissions(path, mode);
  fs::create_symlink("file", root / "link");
  save_npy(root / "link", Tensor<float, 1>{1, 2});
  BOOST_TEST(fs::is_symlink(root / "link"));
  BOOST_TEST((fs::status(path).permissions() == mode));
  BOOST_TEST(equals(load_npy<float, 1>(path), {1, 2}));
}

BOOST_AUTO_TEST_CASE(a_pipe_carries_a_file) {
  BOOST_REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  const auto a = sample<float>({300, 200});
  std::thread writer([&] { save_npy(path, a); });
  const auto got = load_npy<float, 2>(path);
  writer.join();
  BOOST_TEST(equals(got, a));
}

BOOST_AUTO_TEST_CASE(an_anonymous_file_is_written_in_place) {
  write_file(path, std::string(1000, 'x'));
  const detail::Descriptor file(open(path.c_str(), O_RDWR));
  fs::remove(path);
  const std::string name = "/dev/fd/" + std::to_string(file.get());
  save_npy(name, Tensor<float, 1>{1, 2});
  BOOST_TEST(equals(load_npy<float, 1>(name), {1, 2}));
  BOOST_TEST(fs::file_size(name) == 136U);
  BOOST_TEST(file_count() == 0);
}

BOOST_AUTO_TEST_CASE(a_mapped_file_can_be_saved_over_and_outlives_its_name) {
  save_npy(path, Tensor<float, 2>{{1, 2}, {3, 4}});
  const auto doubled = map_npy<float, 2>(path) * 2;
  save_npy(path, doubled);
  BOOST_TEST(equals(map_npy<float, 2>(path), {{2, 4}, {6, 8}}));
  fs::remove(path);
  BOOST_TEST(equals(doubled, {{2, 4}, {6, 8}}));
}

BOOST_AUTO_TEST_CASE(rows_of_a_file_larger_than_memory_are_read_alone) {
  std::string text = header("|u1", "(68719476736, 4)");
  write_file(path, npy_file(text, "\1\2\3\4"));
  fs::resize_file(path, 10 + text.size() + (Index{1} << 38));
  BOOST_TEST((map_npy<std::uint8_t, 2>(path)(0, 3)) == 4);
  const auto rows = lazy_npy<float, 2>(path)(range(_, _, Index{1} << 35), range(1, _));
  BOOST_TEST(equals(rows, {{2, 3, 4}, {0, 0, 0}}));
}

BOOST_AUTO_TEST_CASE(a_view_refuses_what_needs_conversion) {
  const auto error = [&](const std::string& text) {
    write_file(path, npy_file(text, "1234"));
    return thrown<IoError>([&] { map_npy<float, 1>(path); });
  };
  BOOST_TEST(error(header("<i2", "(1,)")).find("holds int16, not float32") != std::string::npos);
  BOOST_TEST(error(header(">f4", "(1,)")).find("byte order") != std::string::npos);
  BOOST_TEST(error(header("<f4", "(1,) ")).find("misaligned") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
