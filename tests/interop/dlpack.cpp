#include <support/check.hpp>
#include <tensor/dlpack.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(dlpack)

using namespace weft;
using namespace weft::test;

/// A 2 x 2 tensor as another library would export it.
struct Foreign {
  float numbers[5] = {0, 1, 2, 3, 4};
  std::int64_t shape[2] = {2, 2};
  int deleted = 0;
  DLManagedTensor managed{
      {numbers, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 4},
      this,
      [](DLManagedTensor* self) { ++static_cast<Foreign*>(self->manager_ctx)->deleted; }};
};

/// The members that DLPack 1.0 added.
struct Versioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

BOOST_FIXTURE_TEST_CASE(an_import_is_deleted_once_after_its_last_use, Foreign) {
  {
    const auto doubled = from_dlpack<float, 2>(&managed) * 2;
    from_dlpack<float, 2>(managed.dl_tensor)(0, 0) = 5;
    BOOST_TEST(equals(doubled, {{10, 4}, {6, 8}}));
    BOOST_TEST(deleted == 0);
  }
  BOOST_TEST(deleted == 1);
}

BOOST_FIXTURE_TEST_CASE(a_refused_import_stays_with_the_caller, Foreign) {
  const auto error = [&] { return thrown<Error>([&] { from_dlpack<float, 2>(&managed); }); };
  DLTensor& tensor = managed.dl_tensor;
  tensor.byte_offset = 1;
  BOOST_TEST(error() == "from_dlpack: the elements are misaligned");
  tensor.ndim = 1;
  BOOST_TEST(error() == "from_dlpack: the tensor has rank 1, not 2");
  tensor.dtype = {kDLInt, 32, 1};
  BOOST_TEST(error() == "from_dlpack: the tensor holds int32, not float32");
  tensor.dtype = {kDLBfloat, 16, 1};
  BOOST_TEST(error() == "from_dlpack: the tensor holds bfloat16, not float32");
  tensor.device.device_type = kDLCUDA;
  BOOST_TEST(error() == "from_dlpack: the tensor is on device type 2, not in host memory");
  BOOST_TEST(deleted == 0);
}

BOOST_AUTO_TEST_CASE(an_export_outlives_its_tensor) {
  DLManagedTensor* managed = nullptr;
  {
    Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
    managed = to_dlpack(transpose(a));
    BOOST_TEST(managed->dl_tensor.data == a.data());
  }
  BOOST_TEST((managed->dl_tensor.shape[0] == 3 && managed->dl_tensor.strides[1] == 3));
  BOOST_TEST(equals(from_dlpack<float, 2>(managed), {{1, 4}, {2, 5}, {3, 6}}));
}

BOOST_AUTO_TEST_CASE(element_types_have_dlpacks_codes) {
  const auto code = [](auto value) {
    DLManagedTensor* managed = to_dlpack(empty<decltype(value)>({1}));
    const DLDataType type = managed->dl_tensor.dtype;
    managed->deleter(managed);
    return std::vector<int>{type.code, type.bits, type.lanes};
  };
  BOOST_TEST(code(std::int64_t{}) == (std::vector<int>{kDLInt, 64, 1}));
  BOOST_TEST(code(std::uint8_t{}) == (std::vector<int>{kDLUInt, 8, 1}));
  BOOST_TEST(code(half{}) == (std::vector<int>{kDLFloat, 16, 1}));
  BOOST_TEST(code(bfloat16{}) == (std::vector<int>{kDLBfloat, 16, 1}));
  BOOST_TEST(code(std::complex<double>{}) == (std::vector<int>{kDLComplex, 128, 1}));
  BOOST_TEST(code(true) == (std::vector<int>{6, 8, 1}));
}

BOOST_AUTO_TEST_CASE(a_versioned_tensor_stays_read_only) {
  const Tensor<float, 1> a = {1, 2};
  Versioned* managed = to_dlpack<Versioned>(a);
  BOOST_TEST(thrown<Error>([&] { from_dlpack<float, 1>(managed); }) ==
             "from_dlpack: the tensor is read-only; ask for const elements");
  BOOST_TEST((from_dlpack<const float, 1>(managed).data()) == a.data());
}

BOOST_AUTO_TEST_SUITE_END()
