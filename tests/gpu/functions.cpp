// Every elementwise function, against the bits of the CPU's vector code.
#include <gpu/support.hpp>
#include <tensor/nn.hpp>

BOOST_AUTO_TEST_SUITE(functions)

using namespace weft;
using namespace weft::test;

// One kernel for each type picks a function by its number.
// clang-format off
#define ON_REALS(CASE) \
  CASE(x* y + x) CASE(x / 2 - y) CASE(x / y) CASE(x % y) CASE(floor_divide(x, y)) CASE(sqrt(x)) \
  CASE(rsqrt(x)) CASE(fma(x, y, x)) CASE(maximum(x, y)) CASE(clip(x, -1, 2)) CASE(exp(x)) \
  CASE(exp2(x)) CASE(expm1(x)) CASE(log(x)) CASE(log2(x)) CASE(log10(x)) CASE(log1p(x)) \
  CASE(logaddexp(x, y)) CASE(sigmoid(x)) CASE(sin(clip(x, -9e4, 9e4))) \
  CASE(cos(clip(x, -9e4, 9e4))) CASE(tan(clip(x, -3e4, 3e4))) CASE(asin(x)) CASE(acos(x)) \
  CASE(sinh(x)) CASE(cosh(x)) CASE(tanh(x)) CASE(asinh(x)) CASE(acosh(x)) CASE(atanh(x)) \
  CASE(gelu(x)) CASE(silu(x)) CASE(erf(x)) CASE(erfc(x)) CASE(cbrt(x)) CASE(hypot(x, y)) \
  CASE(pow(x, y)) CASE(pow(x, -2)) CASE(floor(x)) CASE(ceil(x)) CASE(trunc(x)) CASE(round(x)) \
  CASE(sign(x)) CASE(copysign(x, y)) CASE(nextafter(x, y)) \
  CASE(where(x < y || isnan(x), -x, abs(y))) CASE(isclose(x, y, 0.5)) \
  CASE(isinf(x) ^ signbit(y) ^ isfinite(y)) CASE(cast<half>(x)) CASE(cast<bfloat16>(x))
#define ON_INTEGERS(CASE) \
  CASE(x* y - x) CASE(x % y) CASE(floor_divide(x, y)) CASE(x << y) CASE(x >> y) CASE(pow(x, y)) \
  CASE((x & y) | (~x ^ y)) CASE(abs(x)) CASE(minimum(x, y)) CASE(x >= y) CASE(x < 100)
// clang-format on

#define RETURN_IF_CHOSEN(...) \
  if (number == next++) return simd::convert<T>(__VA_ARGS__);
#define NAME_OF(...) #__VA_ARGS__,

template <class T>
struct Chosen {
  int number;

  template <class B>
  WEFT_DEVICE B operator()(B x, B y) const {
    int next = 0;
    if constexpr (std::integral<T>) {
      ON_INTEGERS(RETURN_IF_CHOSEN)
    } else {
      ON_REALS(RETURN_IF_CHOSEN)
    }
    return x;
  }
};

/// Special values, numbers near 1, and any bits at all.
template <class T>
Tensor<T, 1> arguments(unsigned seed) {
  auto all = empty<T>({1024});
  std::mt19937_64 generator(seed);
  using Limits = std::numeric_limits<T>;
  const T special[] = {0,
                       T(-0.0),
                       1,
                       T(-1),
                       2,
                       T(0.5),
                       Limits::infinity(),
                       Limits::quiet_NaN(),
                       Limits::max(),
                       Limits::lowest(),
                       Limits::denorm_min(),
                       T(-Limits::infinity())};
  for (T& x : all) {
    const auto bits = static_cast<detail::UnsignedOfSize<sizeof(T)>>(generator());
    const double near = (static_cast<double>(generator() % 20001) - 10000) / 1000;
    const auto kind = generator() % 4;
    x = kind == 0   ? special[generator() % std::size(special)]
        : kind == 1 ? std::bit_cast<T>(bits)
                    : static_cast<T>(kind == 2 || std::integral<T> ? near : near * near * near);
  }
  return all;
}

template <class T>
void check_bits(const std::vector<const char*>& names) {
  constexpr int lanes = simd::register_bytes / 8;
  const Tensor<T, 1> x = arguments<T>(1), y = arguments<T>(2);
  const gpu::Tensor<T, 1> on_x = x, on_y = y;
  for (int number = 0; number < std::ssize(names); ++number) {
    const Chosen<T> f{number};
    const Tensor<T, 1> got = map(f, on_x, on_y);
    for (Index i = 0; i < x.size(); ++i) {
      const Index first = i / lanes * lanes;
      const T wanted =
          f(simd::load<T, lanes>(&x(first)), simd::load<T, lanes>(&y(first)))[i % lanes];
      // NOLINTNEXTLINE(misc-redundant-expression): the bits of a NaN are not promised
      const bool same =
          wanted != wanted ? got(i) != got(i) : memcmp(&wanted, &got(i), sizeof(T)) == 0;
      if (same) continue;
      BOOST_ERROR(names[number] << " of " << +x(i) << " and " << +y(i) << " is " << +got(i)
                                << ", not " << +wanted);
      break;
    }
  }
}

// A GPU always has the instruction.
BOOST_AUTO_TEST_CASE(reals_have_the_same_bits, *boost::unit_test::enable_if<simd::has_fma>()) {
  const Blocks blocks(1, 1);
  check_bits<float>({ON_REALS(NAME_OF)});
  check_bits<double>({ON_REALS(NAME_OF)});
}

BOOST_AUTO_TEST_CASE(integers_have_the_same_bits) {
  const Blocks blocks(1, 1);
  check_bits<std::int8_t>({ON_INTEGERS(NAME_OF)});
  check_bits<std::int64_t>({ON_INTEGERS(NAME_OF)});
}

BOOST_AUTO_TEST_CASE(the_c_library_serves_arc_tangents_and_far_angles) {
  const Blocks blocks;
  const gpu::Tensor<double, 1> x = {1e15, -0.3, 2};
  BOOST_TEST(equals(downloaded(sin(x) + atan2(x, 1.0)),
                    {std::sin(1e15) + std::atan(1e15), std::sin(-0.3) + std::atan(-0.3),
                     std::sin(2.0) + std::atan(2.0)},
                    1e-14));
}

struct ComplexFunctions {
  __host__ __device__ auto operator()(auto z) const {
    return sqrt(z) + pow(z, z) + expm1(z) + log1p(z) + sin(z) + cos(z) + tan(z) + asin(z) +
           acosh(z) + atan(z);
  }
};

BOOST_AUTO_TEST_CASE(complex_functions_work) {
  const Blocks blocks(1, 1);
  const std::complex<float> z(0.5, -2), one(1);
  const auto wanted = sqrt(z) + pow(z, z) + (exp(z) - one) + log(one + z) + sin(z) + cos(z) +
                      tan(z) + asin(z) + acosh(z) + atan(z);
  const gpu::Tensor<std::complex<float>, 1> x = {z};
  BOOST_TEST(equals(downloaded(map(ComplexFunctions(), x)), {wanted}, 1e-6));
}

struct Twice {
  __host__ __device__ auto operator()(auto x) const { return x + x; }
};

// Under nvcc, whose pass for the GPU must not see it take the CPU's vectors.
BOOST_AUTO_TEST_CASE(one_generic_functor_serves_both_sides) {
  const Blocks blocks(1, 1);
  const Tensor<float, 1> host = {1, 2};
  const gpu::Tensor<float, 1> x = map(Twice(), host);
  BOOST_TEST(equals(downloaded(map(Twice(), x)), {4, 8}));
}

BOOST_AUTO_TEST_CASE(random_numbers_are_the_cpus) {
  const Blocks blocks;
  Random random(7);
  const auto drawn = random.normal<float>({5, 9}) + random.uniform<float>({5, 9});
  BOOST_TEST(equals(downloaded(gpu::Tensor(drawn)), eval(drawn), simd::has_fma ? 0 : 1e-4));
}

BOOST_AUTO_TEST_SUITE_END()
