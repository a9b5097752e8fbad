#include <support/check.hpp>
#include <support/files.hpp>
#include <tensor/safetensors.hpp>

BOOST_AUTO_TEST_SUITE(safetensors)

using namespace weft;
using namespace weft::test;
using namespace std::string_literals;

/// A file as the format's description has it.
std::string file_of(const std::string& header, const std::string& elements = "") {
  std::string bytes;
  for (int i = 0; i < 8; ++i) bytes += static_cast<char>(header.size() >> (8 * i));
  return bytes + header + elements;
}

std::string entry(const std::string& dtype, const std::string& shape, const std::string& offsets) {
  return R"({"data_offsets":)" + offsets + R"(,"dtype":")" + dtype + R"(","shape":)" + shape + "}";
}

BOOST_FIXTURE_TEST_CASE(a_saved_file_has_the_formats_bytes_with_the_widest_first, Folder) {
  const Tensor<std::uint8_t, 2> bytes = {{1, 2}, {3, 4}};
  save_safetensors(path, {{"a", transpose(bytes)}, {"b\n", Tensor<float, 0>(1.F)}}, {{"k", "v"}});
  std::string header = R"({"__metadata__":{"k":"v"},"a":)" + entry("U8", "[2,2]", "[4,8]") +
                       R"(,"b\n":)" + entry("F32", "[]", "[0,4]") + "}";
  header.resize((header.size() + 7) / 8 * 8, ' ');
  BOOST_TEST(read_file(path) == file_of(header, "\0\0\x80\x3f\1\3\2\4"s));
}

BOOST_FIXTURE_TEST_CASE(views_outlive_the_reader_and_a_new_version_of_the_file, Folder) {
  const auto w = sample<float>({70, 300});
  save_safetensors(path, {{"w", w}, {"none", w(range(0, 0), _)}}, {{"format", "pt"}});
  std::optional<SafetensorsFile> file(path);
  BOOST_TEST(file->names() == (std::vector{"none"s, "w"s}));
  BOOST_TEST(file->metadata().at("format") == "pt");
  BOOST_TEST((file->info("w").holds<float>() && !file->contains("v")));
  BOOST_TEST((file->load<float, 2>("none").shape() == Shape<2>{0, 300}));
  const auto mapped = file->map<float, 2>("w");
  const auto lazy = file->lazy<double, 2>("w");
  file.reset();
  save_safetensors(path, {});
  BOOST_TEST(equals(mapped, w));
  BOOST_TEST(matches(lazy, w.shape(), w));
  BOOST_TEST(SafetensorsFile(path).names().empty());
}

BOOST_FIXTURE_TEST_CASE(narrow_floats_widen_at_any_alignment, Folder) {
  const double inf = INFINITY, nan = NAN;
  for (const std::string padding : {"", " "}) {
    write_file(path, file_of(R"({"bf":)" + entry("BF16", "[1,3]", "[0,6]") + R"(,"e4":)" +
                                 entry("F8_E4M3", "[1,4]", "[6,10]") + R"(,"e5":)" +
                                 entry("F8_E5M2", "[1,3]", "[10,13]") + "}" + padding,
                             "\xc0\x3f\x00\xf1\x80\x7f\x7e\x81\x38\x7f\x7b\x01\xfc"s));
    BOOST_TEST(equals(load_safetensors<float, 2>(path, "bf"), {{1.5, -0x1p99, INFINITY}}));
    BOOST_TEST((load_safetensors<bfloat16, 2>(path, "bf")(0, 1).bits == 0xf100));
    BOOST_TEST((load_safetensors<bfloat16, 2>(path, "e4")(0, 0).bits == 0x43e0));
    BOOST_TEST(equals(load_safetensors<double, 2>(path, "e4"), {{448, -0x1p-9, 1, nan}}));
    BOOST_TEST(equals(load_safetensors<double, 2>(path, "e5"), {{57344, 0x1p-16, -inf}}));
  }
}

BOOST_FIXTURE_TEST_CASE(what_cannot_be_given_is_named_and_the_rest_loads, Folder) {
  std::string header = R"({"__metadata__":null,"d":)" + entry("F64", "[1,1]", "[1,9]") +
                       R"(,"f":{"later":[{"shape":-1.5},null],"dtype":"F32","shape":[1,1],)" +
                       R"("data_offsets":[9,13]},"q":)" + entry("F4", "[1,2]", "[0,1]") + "}";
  header.resize(256, ' ');
  write_file(path, file_of(header, std::string(9, '\0') + "\0\0\x80\x3f"s));
  const SafetensorsFile file(path);
  BOOST_TEST(equals(file.load<float, 2>("f"), {{1}}));
  const auto says = [&](const std::string& cause, const std::function<void()>& f) {
    const std::string text = thrown<IoError>(f);
    BOOST_TEST((text.find(path) != text.npos && text.find(cause) != text.npos), text);
  };
  says("no tensor is called 'x'; there are 'd', 'f', 'q'", [&] { file.info("x"); });
  says("'q': unsupported element type 'F4'", [&] { file.lazy<float, 2>("q"); });
  says("holds float64, and float32 cannot hold", [&] { file.lazy<float, 2>("d"); });
  says("shape (1, 1), but rank 1", [&] { file.lazy<float, 1>("f"); });
  says("holds float32, not float64", [&] { file.map<double, 2>("f"); });
  says("misaligned", [&] { file.map<float, 2>("f"); });

  const std::string before = read_file(path);
  const auto x = zeros<float>({1, 1});
  says("two tensors are called 'x'", [&] { save_safetensors(path, {{"x", x}, {"x", x}}); });
  says("cannot be called '__metadata__'", [&] { save_safetensors(path, {{"__metadata__", x}}); });
  says("UTF-8", [&] { save_safetensors(path, {{"\xff", x}}); });
  says("complex128", [&] { save_safetensors(path, {{"x", Tensor<std::complex<double>, 1>()}}); });
  BOOST_TEST(read_file(path) == before);
}

BOOST_FIXTURE_TEST_CASE(a_damaged_file_is_refused_with_its_cause, Folder) {
  const auto one = [](const std::string& shape, const std::string& offsets, int bytes) {
    return file_of(R"({"a":)" + entry("I16", shape, offsets) + "}", std::string(bytes, 'x'));
  };
  const std::string good = entry("U8", "[2]", "[0,2]");
  const std::pair<std::string, std::string> cases[] = {
      {"", "the file is empty"},
      {"\2\0\0"s, "truncated"},
      {"\xff\xff\xff\xff\xff\xff\xff\xff{}", "header is too long"},
      {"\x09\0\0\0\0\0\0\0{}"s, "its header needs 9 bytes, and 2 are left"},
      {"PK\3\4\0\0\x08\x08"s, "torch.save"},
      {"version https://git-lfs", "Git LFS pointer"},
      {file_of("{} x"), "not JSON at byte 4"},
      {file_of("[]"), "not a JSON object"},
      {file_of(R"({"a":1})"), "tensor 'a' is not a JSON object"},
      {file_of(R"({"a":{"dtype":"U8","shape":[]}})"), "tensor 'a' has no data_offsets"},
      {file_of(R"({"a":{"dtype":4}})"), "malformed dtype"},
      {file_of(R"({"a":{"shape":[],"shape":[]}})"), "malformed shape"},
      {file_of(R"({"a":{"x":)" + std::string(100000, '[')), "nested too deeply"},
      {file_of(R"({"__metadata__":{"epoch":3}})"), "metadata must map names to strings"},
      {file_of(R"({"a":)" + good + R"(,"a":)" + good + "}", "xx"), "lists 'a' twice"},
      {file_of(R"({"a":)" + good + R"(,"b":)" + good + "}", "xx"), "the one before it ends at 2"},
      {one("[-1]", "[0,2]", 2), "malformed shape"},
      {one("[1.5]", "[0,2]", 2), "malformed shape"},
      {one("[[1]]", "[0,2]", 2), "malformed shape"},
      {one("[4294967296,4294967296]", "[0,0]", 0), "too many elements"},
      {one("[1]", "[2,0]", 2), "malformed data_offsets"},
      {one("[1]", "[0]", 2), "malformed data_offsets"},
      {one("[2]", "[0,2]", 2), "is I16 of shape (2,), which needs 4 bytes, but has 2"},
      {one("[1]", "[2,4]", 4), "starts at byte 2"},
      {one("[1000000000000]", "[0,2000000000000]", 2), "truncated: its tensors need 2000000000000"},
      {one("[1]", "[0,2]", 3), "too long: its tensors need 2 bytes, and 3 follow"}};
  for (const auto& [bytes, cause] : cases) {
    write_file(path, bytes);
    const std::string text = thrown<IoError>([&] { SafetensorsFile{path}; });
    BOOST_TEST(text.find(cause) != text.npos, text << " lacks: " << cause);
  }
}

BOOST_FIXTURE_TEST_CASE(a_sharded_model_opens_by_its_index, Folder) {
  const auto w = sample<float>({3, 5});
  write_file(root / "1", file_of(R"({"__metadata__":{"format":"pt"},"b":)" +
                                     entry("F32", "[1,1]", "[0,4]") + "}",
                                 "\0\0\x80\x3f"s));
  save_safetensors(root / "2", {{"a", w}, {"b", w}, {"unlisted", w}});
  const std::string index = root / "model.safetensors.index.json";
  write_file(index,
             "\xef\xbb\xbf{\r\n"
             R"("weight_map":{"b":"1","a":"./2"},)"
             R"("metadata":{"total_size":64,"weight_map":{"c":"3"}}})");
  const SafetensorsFile model(index);
  BOOST_TEST(model.names() == (std::vector{"a"s, "b"s}));
  BOOST_TEST(model.metadata().at("format") == "pt");
  BOOST_TEST(equals(model.map<float, 2>("a"), w));
  BOOST_TEST(equals(load_safetensors<float, 2>(index, "b"), {{1}}));

  const auto of = [](const std::string& shard) { return R"({"weight_map":{"a":)" + shard + "}}"; };
  const std::pair<std::string, std::string> cases[] = {
      {"", "not JSON"},
      {R"({"size":1e999})", "not JSON"},
      {"{\n?", "line 2, column 1"},
      {std::string(1000, '['), "nested too deeply"},
      {R"([{"weight_map":{"a":"2"}}])", "has no weight_map"},
      {R"({"weight_map":"1"})", "must map names of tensors"},
      {R"({"vocab_size":3})", "has no weight_map"},
      {R"({"weight_map":["1"]})", "must map names of tensors"},
      {of("1"), "must map names of tensors"},
      {of(R"({"a":"2"})"), "must map names of tensors"},
      {of(R"("1")"), "/1: it lacks tensor 'a', which the index lists"},
      {of(R"("3")"), "/3: cannot open"},
      {of(R"("")"), "not a file within"},
      {of(R"("2\u0000")"), "not a file within"},
      {of(R"("x/../../2")"), "not a file within"},
      {of('"' + (root / "2").native() + '"'), "not a file within"}};
  for (const auto& [text, cause] : cases) {
    write_file(index, text);
    const std::string said = thrown<IoError>([&] { SafetensorsFile{index}; });
    BOOST_TEST(said.find(cause) != said.npos, said << " lacks: " << cause);
  }
}

BOOST_AUTO_TEST_SUITE_END()
