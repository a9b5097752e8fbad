// A small user's file: CI times its compilation, and runs it to see what a missing GPU says.
#include <tensor/gpu.hpp>

#include <iostream>

int main() try {
  const weft::gpu::Tensor<float, 2> a = {{1, 2}, {3, 4}};
  const weft::gpu::Tensor<float, 2> y = 2 * weft::concat<1>(a, a) + 1;
  const float total = sum(y * y);
  std::cout << total << '\n';
} catch (const weft::Error& error) {
  std::cout << error.what() << '\n';
}
