#include <support/check.hpp>
#include <tensor/interop.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(mdspans)

using namespace weft;
using namespace weft::test;

// C++20 has no std::mdspan, so these are the parts of its interface that matter, at rank 2.

template <class Number, std::size_t Columns = std::dynamic_extent>
struct Extents : std::array<Number, 2> {
  using index_type = Number;
  explicit Extents(const std::array<Number, 2>& all) : std::array<Number, 2>(all) {}
  static constexpr std::size_t static_extent(int r) {
    return r == 0 ? std::dynamic_extent : Columns;
  }
};

template <class E>
struct AnyStrides {
  using extents_type = E;
  AnyStrides(E all, std::array<typename E::index_type, 2> steps) : extents(all), strides(steps) {}
  auto stride(int r) const { return strides[r]; }
  E extents;
  std::array<typename E::index_type, 2> strides;
};

template <class E>
struct ColumnMajor : AnyStrides<E> {
  explicit ColumnMajor(E all) : AnyStrides<E>(all, {1, all[0]}) {}
};

template <class Mapping>
struct Mdspan {
  using mapping_type = Mapping;
  Mdspan(float* first, Mapping layout) : data(first), map(layout) {}
  static constexpr std::size_t rank() { return 2; }
  auto extent(int r) const { return map.extents[r]; }
  auto stride(int r) const { return map.stride(r); }
  float* const& data_handle() const { return data; }
  float* data;
  Mapping map;
};

using Strided = Mdspan<AnyStrides<Extents<int>>>;
using Fortran = Mdspan<ColumnMajor<Extents<int>>>;

BOOST_AUTO_TEST_CASE(a_view_of_an_mdspan_reads_and_writes_its_elements) {
  float numbers[] = {1, 2, 3, 4, 5, 6};
  const auto v = view(Fortran(numbers, ColumnMajor(Extents<int>({2, 3}))));
  BOOST_TEST(equals(v, {{1, 3, 5}, {2, 4, 6}}));
  v(0, 1) = 9;
  BOOST_TEST(numbers[2] == 9);
}

BOOST_AUTO_TEST_CASE(an_mdspan_of_a_view_has_its_extents_and_strides) {
  auto a = zeros<float>({4, 6});
  const auto m = as_mdspan<Strided>(a(range(1, _), range(_, _, 3)));
  BOOST_TEST(m.data == a.data() + 6);
  BOOST_TEST((m.extent(0) == 3 && m.extent(1) == 2 && m.stride(0) == 6 && m.stride(1) == 3));
  BOOST_TEST(as_mdspan<Fortran>(transpose(a)).stride(1) == 6);
}

BOOST_AUTO_TEST_CASE(what_an_mdspan_cannot_describe_is_refused) {
  auto a = zeros<float>({40, 6});
  BOOST_TEST(
      thrown<ShapeError>([&] { as_mdspan<Fortran>(a); }) ==
      "as_mdspan: this layout cannot have strides (6, 1) for shape (40, 6); use layout_stride");
  BOOST_TEST(thrown<ShapeError>([&] { as_mdspan<Strided>(a(range(_, _, -1))); }) ==
             "as_mdspan: strides (-6, 1) are not all positive");
  BOOST_TEST(thrown<ShapeError>([&] { as_mdspan<Mdspan<AnyStrides<Extents<int, 3>>>>(a); }) ==
             "as_mdspan: axis 1 of shape (40, 6) is not 3");
  BOOST_TEST(thrown<ShapeError>([&] { as_mdspan<Mdspan<AnyStrides<Extents<std::int8_t>>>>(a); }) ==
             "as_mdspan: shape (40, 6) is too large for int8");
  const auto twice = view(a.data(), {3, 3}, {1, 2});
  BOOST_TEST(thrown<ShapeError>([&] { as_mdspan<Strided>(twice); }) ==
             "as_mdspan: strides (1, 2) interleave the axes of shape (3, 3)");
  auto none = zeros<float>({0, 300});
  BOOST_CHECK_THROW(as_mdspan<Mdspan<AnyStrides<Extents<std::int8_t>>>>(none), ShapeError);
}

BOOST_AUTO_TEST_SUITE_END()
