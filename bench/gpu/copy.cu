// The limit of every memory-bound row: CUDA's own copy of as many bytes.
#include <harness/weft.hpp>

void bench::add_rows() {
  using Bytes = Tensor<std::uint8_t, 1>;
  row<"copy", Bytes, Bytes>([](auto& y, auto& a) {
    detail::device::current_queue()->copy(y.data(), a.data(), a.size(), cudaMemcpyDeviceToDevice);
  });
}
