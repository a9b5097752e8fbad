// Built with flags that let the compiler rearrange arithmetic. Normal arguments with normal results
// must still come out close to the C library's, which works in long double here.
#include <tensor/tensor.hpp>

#include <cstdio>
#include <random>

namespace {

using namespace weft;

/// It looks at the bits, since these flags let the compiler assume that every number is finite.
bool is_finite(double x) {
  const volatile auto bits = std::bit_cast<std::uint64_t>(x);
  return (bits >> 52 & 0x7ff) != 0x7ff;
}

template <class T>
using Lanes = simd::Batch<T, simd::register_bytes / sizeof(T)>;

/// Zero, and seeded numbers of both signs: most of ordinary size, some from all over the range.
template <class T>
T argument(std::mt19937& random) {
  const int reach = random() % 4 == 0 ? std::numeric_limits<T>::max_exponent - 3 : 5;
  const int exponent = static_cast<int>(random() % (2 * reach + 1)) - reach;
  const T size = std::ldexp(std::uniform_real_distribution<T>(1, 2)(random), exponent);
  return random() % 16 == 0 ? 0 : random() % 2 == 0 ? size : -size;
}

template <class T>
bool is_close(const char* name, Lanes<T> (*ours)(Lanes<T>, Lanes<T>),
              long double (*reference)(long double, long double)) {
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(3);
  for (int i = 0; i < 5000; ++i) {
    const T x = argument<T>(random), y = argument<T>(random);
    const volatile long double exact = reference(x, y);
    const volatile auto stored = static_cast<double>(exact);
    if (!is_finite(stored) || std::abs(stored) > Limits::max() / 2) continue;
    const double got = ours(Lanes<T>(x), Lanes<T>(y))[0];
    const long double allowed = 64 * (Limits::epsilon() * std::abs(exact) + Limits::min());
    if (is_finite(got) && std::abs(got - exact) <= allowed) continue;
    std::printf("%s of %g and %g in %s is %.17g, not %.17g\n", name, x, y, detail::type_name<T>(),
                got, stored);
    return false;
  }
  return true;
}

/// The C library's function, called so that the compiler cannot put its own in that place.
template <class... Arguments>
long double in_c(long double (*f)(Arguments...), Arguments... x) {
  const volatile auto hidden = f;
  return hidden(x...);
}

#define CHECK(ours, reference)                                             \
  is_close<T>(                                                             \
      #ours, [](Lanes<T> x, [[maybe_unused]] Lanes<T> y) { return ours; }, \
      [](long double x, [[maybe_unused]] long double y) { return reference; })
#define UNARY(f) CHECK(f(x), in_c(f##l, x))
#define BINARY(f) CHECK(f(x, y), in_c(f##l, x, y))
#define COMPLEX(f) \
  CHECK(abs(f(simd::ComplexBatch<T, Lanes<T>::size>(x, y))), std::abs(std::f(std::complex(x, y))))

template <class T>
bool all_close() {
  const bool results[] = {
      UNARY(exp),
      UNARY(exp2),
      UNARY(expm1),
      UNARY(log),
      UNARY(log2),
      UNARY(log10),
      UNARY(log1p),
      UNARY(sin),
      UNARY(cos),
      UNARY(tan),
      UNARY(asin),
      UNARY(acos),
      UNARY(atan),
      UNARY(sinh),
      UNARY(cosh),
      UNARY(tanh),
      UNARY(asinh),
      UNARY(acosh),
      UNARY(atanh),
      UNARY(erf),
      UNARY(erfc),
      UNARY(cbrt),
      UNARY(sqrt),
      UNARY(floor),
      UNARY(ceil),
      UNARY(trunc),
      BINARY(atan2),
      BINARY(hypot),
      BINARY(pow),
      COMPLEX(sqrt),
      COMPLEX(exp),
      COMPLEX(log),
      COMPLEX(sin),
      COMPLEX(tanh),
      COMPLEX(asin),
      COMPLEX(atanh),
      CHECK(x / y, x / y),
      CHECK(round(x), in_c(nearbyintl, x)),
      CHECK(rsqrt(x), 1 / in_c(sqrtl, x)),
      CHECK(sigmoid(x), 1 / (1 + in_c(expl, -x))),
      CHECK(abs(x) % abs(y), in_c(fmodl, std::abs(x), std::abs(y))),
      CHECK(logaddexp(abs(x), abs(y)),
            std::max(std::abs(x), std::abs(y)) +
                in_c(log1pl, in_c(expl, -std::abs(std::abs(x) - std::abs(y)))))};
  return std::count(std::begin(results), std::end(results), false) == 0;
}

/// Integers are divided in floats, so the flags reach them too.
template <class T>
bool quotients_are_exact() {
  std::mt19937 random(4);
  for (int i = 0; i < 100'000; ++i) {
    const auto a = static_cast<T>(random()), b = static_cast<T>(random() >> random() % 32);
    if (b == 0 || floor_divide(Lanes<T>(a), Lanes<T>(b))[0] == a / b) continue;
    std::printf("floor_divide of %u and %u in %s is wrong\n", a, b, detail::type_name<T>());
    return false;
  }
  return true;
}

}  // namespace

int main() {
  const bool results[] = {all_close<float>(), all_close<double>(),
                          quotients_are_exact<std::uint8_t>(), quotients_are_exact<std::uint16_t>(),
                          quotients_are_exact<std::uint32_t>()};
  return static_cast<int>(std::count(std::begin(results), std::end(results), false));
}
