#include <tensor/products.hpp>

using namespace weft;

namespace {

using V3 = Fixed<double, 3>;
using M23 = Fixed<float, 2, 3>;

static_assert(std::is_trivially_copyable_v<V3> && std::is_standard_layout_v<V3>);
static_assert(sizeof(V3) == 3 * sizeof(double) && sizeof(M23) == 6 * sizeof(float));

// Known extents stay known.
static_assert(std::same_as<decltype(M23() * V3() + 1), Fixed<double, 2, 3>>);
static_assert(std::same_as<decltype(V3() > 0), Fixed<bool, 3>>);
static_assert(std::same_as<decltype(sum(M23())), Fixed<float>>);
static_assert(std::same_as<decltype(transpose(M23())), Fixed<float, 3, 2>>);
static_assert(std::same_as<decltype(concat<0>(V3(), M23()(0))), Fixed<double, 6>>);
static_assert(std::same_as<decltype(stack<-1>(V3(), V3())), Fixed<double, 3, 2>>);
static_assert(std::same_as<decltype(matmul(M23(), V3())), Fixed<double, 2>>);
static_assert(std::same_as<decltype(cross(V3(), V3())), V3>);

// A result is a copy, so that writing to it would be lost.
static_assert(!std::is_assignable_v<V3, V3> && !std::is_assignable_v<V3, double>);
static_assert(Writable<V3&> && !Writable<V3> && !Writable<const V3&>);
using Row = decltype(std::declval<M23&>()(0));
static_assert(Writable<Row> && !Writable<Row&>);

}  // namespace
