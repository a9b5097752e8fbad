#include "kernels.hpp"

#include <harness/weft.hpp>

#ifdef BENCH_NATIVE
const auto kernels = weft::any_target::kernels_for<Kernels, 1>();
#else
const auto kernels = weft::dispatch<Kernels>();
#endif

void bench::add_rows() {
  row<"axpy", V, V, V>([](auto&... operands) { kernels.axpy(operands...); });
  row<"swish", V, V>([](auto&... operands) { kernels.swish(operands...); });
  row<"distance", V, V, V>([](auto&... operands) { kernels.distance(operands...); });
  row<"centred", M, M>([](auto&... operands) { kernels.centred(operands...); });
  row<"channel", Bytes, Bytes>([](auto&... operands) { kernels.channel(operands...); });
}
