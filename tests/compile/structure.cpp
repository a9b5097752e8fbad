// Ranks, element types and concepts of the structural functions.

#include <tensor/tensor.hpp>

#include <ranges>

namespace structure_types {
using namespace weft;

extern Tensor<float, 2> a;
extern const Tensor<float, 2> constant;
extern Tensor<std::int8_t, 3> bytes;
extern Tensor<int, 2> i;
extern Tensor<bool, 2> mask;

template <class E, class T, int R>
constexpr bool gives = std::same_as<typename E::value_type, T>&& E::rank == R;

static_assert(std::same_as<decltype(a(0, 1)), float&>);
static_assert(std::same_as<decltype(constant(0, 1)), const float&>);
static_assert(std::same_as<decltype((a + a)(0, 1)), float>);
static_assert(std::same_as<decltype(a(_, 0)), View<float, 1>>);
static_assert(std::same_as<decltype(constant(ellipsis, newaxis)), View<const float, 3>>);

// Whatever only changes strides stays a view.
static_assert(std::same_as<decltype(flip(a)), View<float, 2>>);
static_assert(std::same_as<decltype(diagonal(a)), View<float, 1>>);
static_assert(std::same_as<decltype(ravel(a)), View<float, 1>>);
static_assert(std::same_as<decltype(expand_dims(a, {0, 1})), View<float, 4>>);
static_assert(std::same_as<decltype(squeeze(a, {0, 1})), View<float, 0>>);
static_assert(std::same_as<decltype(sliding_window(a, {2, 2})), View<const float, 4>>);
static_assert(std::same_as<decltype(unstack(a)), ListOf<View<float, 1>>>);
static_assert(std::same_as<decltype(split(a, {1, 2})), std::array<View<float, 2>, 3>>);

static_assert(gives<decltype(pad(bytes, 1, pad_mode::constant, 7)), std::int8_t, 3>);
static_assert(gives<decltype(tril(bytes)), std::int8_t, 3>);
static_assert(gives<decltype(triu(mask)), bool, 2>);
static_assert(gives<decltype(diff(bytes)), std::int8_t, 3>);
static_assert(gives<decltype(tile(a, {1, 2, 3})), float, 3>);
static_assert(gives<decltype(repeat(bytes, 2)), std::int8_t, 1>);
static_assert(gives<decltype(take(bytes, i, 1)), std::int8_t, 4>);
static_assert(gives<decltype(bytes(i, i)), std::int8_t, 3>);
static_assert(gives<decltype(bytes(mask)), std::int8_t, 2>);
static_assert(gives<decltype(one_hot(i, 5)), float, 3>);
static_assert(gives<decltype(concat<0>(a, i)), double, 2>);
static_assert(gives<decltype(stack<0>(a, mask)), float, 3>);

static_assert(Expression<decltype(a + 1)> && !Expression<float> && !Expression<std::vector<int>>);
static_assert(Writable<decltype(roll(a, 1, 0))> && Writable<decltype(concat<0>(a, a))>);
static_assert(Writable<decltype(reshape(transpose(a), {-1}))>);

// What NumPy copies is writable only as a temporary, and so is whatever is made of it.
using Rolled = decltype(roll(a, 1, 0));
static_assert(!Writable<Rolled&> && Writable<decltype(concat<0>(a, a))&>);
static_assert(!Writable<decltype(std::declval<Rolled&>()(0))>);
static_assert(!Writable<decltype(flip(std::declval<Rolled&>()))>);
static_assert(!Writable<decltype(concat<0>(roll(a, 1, 0), a))&>);
static_assert(std::same_as<decltype(std::declval<Rolled&>()(0, 0)), float>);
static_assert(!Writable<decltype(pad(a, 1))> && !Writable<decltype(tile(a, 2))>);
static_assert(!Writable<decltype(repeat(a, 2, 0))> && !Writable<decltype(broadcast_to(a, {2, 2}))>);
static_assert(!Writable<decltype(flip(constant))> && !Writable<decltype(concat<0>(a, constant))>);

static_assert(std::ranges::contiguous_range<Tensor<float, 2>>);
static_assert(std::ranges::random_access_range<View<float, 0>>);
static_assert(std::ranges::random_access_range<View<const float, 3>>);
static_assert(std::ranges::sized_range<View<float, 2>>);
static_assert(std::sortable<std::ranges::iterator_t<View<float, 1>>>);
static_assert(!std::ranges::range<decltype(a + a)>);

// The expected values are NumPy's.
static_assert(std::same_as<result_type<std::int8_t, std::uint8_t>, std::int16_t>);
static_assert(std::same_as<result_type<decltype(a), std::int16_t, bool>, float>);
static_assert(std::same_as<result_type<std::int64_t, std::uint64_t>, double>);
static_assert(can_cast<int, double> && can_cast<std::int64_t, double> && can_cast<bool, half>);
static_assert(!can_cast<int, float> && !can_cast<std::int8_t, std::uint64_t>);
static_assert(finfo<float>::eps == 0x1p-23F && finfo<decltype(a)>::min == -0x1.fffffep127F);
static_assert(finfo<std::complex<double>>::bits == 64);
static_assert(finfo<double>::smallest_normal == 0x1p-1022);
static_assert(finfo<half>::max.bits == 0x7bff && finfo<half>::eps.bits == 0x1400);
static_assert(iinfo<decltype(bytes)>::min == -128 && iinfo<std::uint16_t>::max == 65535);
static_assert(isdtype<half>(dtype_kind::real_floating) && isdtype<char8_t>(dtype_kind::integral));
static_assert(!isdtype<bool>(dtype_kind::numeric) && !isdtype<int>(dtype_kind::unsigned_integer));

}  // namespace structure_types
