#include <maths/samples.hpp>

BOOST_AUTO_TEST_SUITE(complex_numbers)

using namespace weft;
using namespace weft::test;

using Precise = std::complex<long double>;

/// A finite result is within 8 ULP of its larger part. Any other is C's, up to the signs that C
/// leaves open.
template <class T>
bool acceptable(std::complex<T> got, Precise exact) {
  const std::complex<T> nearest(exact);
  const long double size = std::max(std::abs(exact.real()), std::abs(exact.imag()));
  if (std::isfinite(nearest.real()) && std::isfinite(nearest.imag())) {
    return std::abs(Precise(got) - exact) <= 8 * ulp_at<T>(size);
  }
  const bool open = std::isnan(nearest.real()) || std::isnan(nearest.imag());
  const auto agrees = [open](T a, T b) {
    return open               ? same_value(std::abs(a), std::abs(b))
           : std::isfinite(b) ? std::isfinite(a)
                              : a == b;
  };
  return agrees(got.real(), nearest.real()) && agrees(got.imag(), nearest.imag());
}

template <class T>
struct Numbers {
  std::vector<std::complex<T>> z;

  Numbers() {
    const Samples<T> parts(3001);
    for (std::size_t i = 0; i < parts.x.size(); ++i) z.emplace_back(parts.x[i], parts.y[i]);
  }

  void check(const char* name, const Tensor<std::complex<T>, 1>& got,
             Precise (*exact)(Precise)) const {
    Index i = 0;
    while (i < got.size() - 1 && acceptable(got(i), exact(z[i]))) ++i;
    BOOST_TEST(acceptable(got(i), exact(z[i])),
               name << z[i] << " is " << exact(z[i]) << ", not " << got(i));
  }
};

__extension__ using PreciseInC = __complex__ long double;
PreciseInC to_c(Precise z) { return __extension__ PreciseInC{z.real(), z.imag()}; }
Precise from_c(PreciseInC z) { return {__real__ z, __imag__ z}; }

// Not `std::`, whose complex functions in libc++ overflow early.
#define IN_C(name, z) from_c(__builtin_c##name##l(to_c(z)))
#define AS_IN_C(name) in.check(#name, name(view(in.z)), [](Precise z) { return IN_C(name, z); })

using Floats = std::tuple<float, double>;

BOOST_AUTO_TEST_CASE_TEMPLATE(the_basic_functions_agree_with_c, T, Floats) {
  Numbers<T> in;
  AS_IN_C(abs);
  AS_IN_C(sqrt);
  AS_IN_C(exp);
  AS_IN_C(log);
  in.check("conj", conj(view(in.z)), [](Precise z) { return std::conj(z); });
}

BOOST_AUTO_TEST_CASE(the_other_functions_agree_with_c_on_both_sides_of_their_cuts) {
  Numbers<double> in;
  in.check("log10", log10(view(in.z)), [](Precise z) { return IN_C(log, z) / std::log(10.0L); });
  AS_IN_C(sin);
  AS_IN_C(cos);
  AS_IN_C(tan);
  AS_IN_C(sinh);
  AS_IN_C(cosh);
  AS_IN_C(tanh);
  AS_IN_C(asin);
  AS_IN_C(acos);
  AS_IN_C(atan);
  AS_IN_C(asinh);
  AS_IN_C(acosh);
  AS_IN_C(atanh);
}

#undef AS_IN_C
#undef IN_C

using C = std::complex<float>;
using Z = std::complex<double>;

BOOST_AUTO_TEST_CASE(expm1_and_log1p_keep_small_arguments) {
  const Tensor<Z, 1> z = {Z(1e-9, 2e-9), Z(1e-200, -1e-200), Z(2, 1), Z(-1, 1e-170)};
  BOOST_TEST(equals(expm1(z),
                    {z(0) + z(0) * z(0) / 2.0, z(1), std::exp(z(2)) - 1.0, std::exp(z(3)) - 1.0},
                    1e-15));
  BOOST_TEST(equals(log1p(z),
                    {z(0) - z(0) * z(0) / 2.0, z(1), std::log(z(2) + 1.0), std::log(z(3) + 1.0)},
                    1e-15));
}

BOOST_AUTO_TEST_CASE(arithmetic_mixes_with_reals_at_every_length) {
  const auto re = sample<float>({70}, 1), im = sample<float>({70}, 2, 1, 9);
  const Tensor<C, 1> all = re + im * C(0, 1);
  for (Index n = 0; n < 35; ++n) {
    const auto a = all(range(0, n)), b = all(range(2 * n, 0, -2));
    const auto expected = [&](Index i) { return C(re(i), im(i)) * b(i) - 2.0F * a(i) / b(i); };
    BOOST_TEST(matches(a * b - 2 * a / b, a.shape(), expected, 1e-6));
  }
}

BOOST_AUTO_TEST_CASE(division_overflows_only_when_its_result_does) {
  const Tensor<C, 1> a = {C(1e30, 1e30), C(1e-30, 0)}, b = {C(0, 1e30), C(1e-30, 1e-30)};
  BOOST_TEST(equals(a / b, {C(1, -1), C(0.5, -0.5)}));
  BOOST_TEST(((a / (b * 0))(0) == C(INFINITY, INFINITY)));
}

BOOST_AUTO_TEST_CASE(parts_signs_and_powers) {
  const Tensor<C, 1> z = {C(3, -4), C(0, 0), C(0, 2.5)};
  BOOST_TEST(equals(real(z) - imag(z), {7, 0, -2.5}));
  BOOST_TEST(equals(sign(z), {C(0.6, -0.8), C(0, 0), C(0, 1)}));
  BOOST_TEST(equals(where(z != 0, round(z), 9), {C(3, -4), C(9, 0), C(0, 2)}));
  BOOST_TEST(equals(pow(z, 2), {C(-7, -24), C(0, 0), C(-6.25, 0)}));
  BOOST_TEST(
      equals(pow(z, C(1, 1)), {std::pow(z(0), C(1, 1)), C(0, 0), std::pow(z(2), C(1, 1))}, 1e-6));
  const Tensor<C, 1> odd = {C(1, NAN), C(INFINITY, 0), C(1, 2)};
  BOOST_TEST(equals(isnan(odd) + 2 * isinf(odd) + 4 * isfinite(odd), {1, 2, 4}));
  BOOST_TEST(equals(cast<Z>(z), {Z(3, -4), Z(0, 0), Z(0, 2.5)}));
}

BOOST_AUTO_TEST_CASE(reductions) {
  auto z = empty<C>({1000, 2});
  for (Index i = 0; i < 1000; ++i) z(i) = i % 2 == 0 ? C(1, 1) : C(0.5, -0.5);
  BOOST_TEST(equals(sum(z, 0), {C(750, 250), C(750, 250)}));
  BOOST_TEST(mean(z).item() == C(0.75, 0.25));
  BOOST_TEST(prod(z(range(0, 40), 0)).item() == C(1, 0));
  BOOST_TEST(same_value(var(z).item(), 0.625F, 1e-6));
}

BOOST_AUTO_TEST_SUITE_END()
