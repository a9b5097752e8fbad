#include <gpu/support.hpp>
#include <tensor/gpu_dlpack.hpp>

BOOST_FIXTURE_TEST_SUITE(tensors, weft::test::Blocks)

using namespace weft;
using namespace weft::test;
using Matrix = gpu::Tensor<float, 2>;

BOOST_AUTO_TEST_CASE(a_tensor_is_a_value_and_a_view_outlives_it) {
  Matrix a = {{1, 2, 3}, {4, 5, 6}};
  const Matrix copy = a;
  const gpu::View<float, 1> column = a(_, 1);
  a(1, 1) = 50;
  a += 1;
  BOOST_TEST(a(1, 2).item() == 7);
  a = gpu::zeros<float>({1, 1});
  BOOST_TEST(equals(downloaded(column), {3, 51}));
  BOOST_TEST(equals(downloaded(copy), {{1, 2, 3}, {4, 5, 6}}));
  BOOST_TEST(copy(0, -1) == 3);
  static_assert(std::same_as<decltype(eval(a + 1)), Matrix>);
}

BOOST_AUTO_TEST_CASE(strided_host_memory_goes_both_ways) {
  Tensor<float, 2> host = {{1, 2}, {3, 4}};
  Matrix a = transpose(host);
  a(0) = host(0, 0) + host(1);
  host(_, 1) = a(0);
  BOOST_TEST(equals(host, {{1, 4}, {3, 5}}));
}

BOOST_AUTO_TEST_CASE(a_shape_error_leaves_the_destination_untouched) {
  Matrix a = {{1, 2, 3}};
  BOOST_TEST(thrown<ShapeError>([&] {
               a(ellipsis) = gpu::zeros<float>({2, 2});
             }) == "assign: shape (2, 2) cannot be broadcast to (1, 3)");
  BOOST_TEST(equals(downloaded(a), {{1, 2, 3}}));
}

BOOST_AUTO_TEST_CASE(only_a_hazard_costs_a_copy) {
  Matrix a = {{1, 2}, {3, 4}};
  BOOST_TEST(launches(1, [&] { a += 1; }));
  BOOST_TEST(launches(1, [&] { a(_, 0) = a(_, 1); }));
  BOOST_TEST(launches(2, [&] { a = transpose(a); }));
  BOOST_TEST(equals(downloaded(a), {{3, 5}, {3, 5}}));
}

BOOST_AUTO_TEST_CASE(together_reads_all_before_it_writes) {
  Matrix a = {{1, 2}}, b = {{3, 4}, {5, 6}}, c = {{7, 8}};
  float total = 0;
  together(a, c, b, total) = zip(c, a, a, sum(std::as_const(b)));
  BOOST_TEST(equals(downloaded(a), {{7, 8}}));
  BOOST_TEST(equals(downloaded(b), {{1, 2}}));
  BOOST_TEST(equals(downloaded(c), {{1, 2}}));
  BOOST_TEST(total == 18);
  BOOST_TEST(launches(2, [&] { together(b, c) = zip(a, a); }));
  BOOST_TEST(thrown<Error>([&] { together(b, b) = zip(a, a); }) ==
             "together: the destinations overlap");
  static_assert(std::same_as<decltype(eval(a, b)), std::tuple<Matrix, Matrix>>);
}

BOOST_AUTO_TEST_CASE(a_misaligned_row_is_read_in_whole_groups_that_stay_within_it) {
  const Matrix a = sample<float>({2, 16});
  const auto rows = a(_, range(1, -1)).node();
  const auto reader = detail::device::MemoryReader<float, 2>::of(rows);
#ifdef WEFT_CUDA_STAND_IN
  // Of its 14 elements, 3 to 10 make two aligned groups.
  for (Index i = 0; i < 14; ++i) BOOST_TEST(reader.lies_between<4>({{1, i}}) == (i > 3 && i < 7));
#endif
  BOOST_TEST(reader.gains_by_skew(rows.shape, 4));
}

BOOST_AUTO_TEST_CASE(a_concat_or_a_roll_can_be_written) {
  gpu::Tensor<float, 1> a = {1, 2, 3, 4, 5}, b = {6, 7};
  concat<0>(a, b) = concat<0>(b, a);
  roll(a, 1, 0) = a;
  BOOST_TEST(equals(downloaded(concat<0>(a, b)), {7, 1, 2, 3, 6, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_bad_index_throws_at_the_next_wait_and_only_once) {
  const Matrix table = {{1, 2}, {3, 4}};
  const gpu::Tensor<Index, 1> indices = {-1, 5};
  const Matrix rows = table(indices);
  BOOST_TEST(thrown<IndexError>(gpu::wait) ==
             "subscript: index 5 is out of range for axis 0 of extent 2");
  BOOST_TEST(equals(downloaded(rows(0)), {3, 4}));
  BOOST_TEST(thrown<IndexError>([&] { downloaded(one_hot(indices, 6)); }) ==
             "one_hot: index -1 is out of range for axis 1 of extent 6");
}

BOOST_AUTO_TEST_CASE(the_last_of_repeated_indices_stays_and_a_bad_one_writes_nothing) {
  gpu::Tensor<float, 1> a = {0, 0, 0};
  const gpu::Tensor<float, 1> values = arange(41);
  gpu::Tensor<Index, 1> indices = arange(41) % 2;
  a(indices) = values;
  BOOST_TEST(equals(downloaded(a), {40, 39, 0}));
  indices(40) = 3;
  a(indices) = -1;
  BOOST_CHECK_THROW(gpu::wait(), IndexError);
  a(a > 39) = 5;
  BOOST_TEST(equals(downloaded(a(a > 0)), {5, 39}));
}

BOOST_AUTO_TEST_CASE(a_view_borrows_only_memory_that_the_gpu_can_reach) {
  Matrix a = {{1, 2}, {3, 4}};
  BOOST_TEST(equals(downloaded(gpu::view(a.data() + 3, {2}, {-2})), {4, 2}));
  float host = 0;
  BOOST_TEST(thrown<Error>([&] { gpu::view(&host, {1}); }) ==
             "gpu::view: the pointer is to host memory, which the GPU cannot reach");
}

BOOST_AUTO_TEST_CASE(dlpack_shares_memory_that_outlives_its_tensor) {
  DLManagedTensor* const managed = gpu::to_dlpack(transpose(Matrix{{1, 2}, {3, 4}}(_)));
  BOOST_TEST(managed->dl_tensor.device.device_type == kDLCUDA);
  BOOST_CHECK_THROW((from_dlpack<float, 2>(managed)), Error);
  BOOST_CHECK_THROW((gpu::from_dlpack<double, 2>(managed)), Error);
  BOOST_TEST(equals(downloaded(gpu::from_dlpack<float, 2>(managed)), {{1, 3}, {2, 4}}));
}

BOOST_AUTO_TEST_CASE(too_much_memory_is_an_error_that_leaves_the_gpu_usable) {
  BOOST_TEST(thrown<Error>([] { gpu::empty<float>({Index{1} << 40}); }) ==
             "gpu: cannot allocate 4398046511104 bytes: out of memory");
  BOOST_TEST(gpu::zeros<float>({1}).item() == 0);
}

BOOST_AUTO_TEST_CASE(a_tensor_passes_between_streams_in_order) {
  Matrix a = {{1, 2}};
  Matrix b;
  const gpu::Stream other;
#ifdef WEFT_CUDA_STAND_IN
  host_threads::waits.clear();
#endif
  {
    const gpu::On on(other);
    BOOST_TEST(gpu::Stream::current().handle() == other.handle());
    b = a + 1;
#ifdef WEFT_CUDA_STAND_IN
    BOOST_TEST(host_threads::last_stream == other.handle());
#endif
  }
  a = 0;
  BOOST_TEST(equals(downloaded(b), {{2, 3}}));
#ifdef WEFT_CUDA_STAND_IN
  // The read waits for the upload, and both the write of `a` and the download wait for the read.
  const decltype(host_threads::waits) expected{
      {other.handle(), nullptr}, {nullptr, other.handle()}, {nullptr, other.handle()}};
  BOOST_TEST((host_threads::waits == expected));
#endif
}

#ifdef WEFT_CUDA_STAND_IN
BOOST_AUTO_TEST_CASE(a_failed_launch_is_an_error_and_leaks_nothing) {
  const Matrix a = {{1, 2}};
  const auto live = host_threads::live_allocations();
  host_threads::next_launch = cudaErrorInvalidValue;
  BOOST_TEST(thrown<Error>([&] { eval(a + 1); }) ==
             "gpu: cannot launch a kernel: invalid argument");
  BOOST_TEST(host_threads::live_allocations() == live);
}
#endif

BOOST_AUTO_TEST_SUITE_END()
