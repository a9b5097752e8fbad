// Obeys against_numpy.py. Each line of input is `ACTION TYPE NUMBER...`, and is answered by a line.
#include <tensor/algorithm.hpp>
#include <tensor/tensor.hpp>

#include <iostream>
#include <sstream>
#include <vector>

namespace {

using namespace weft;

/// Long doubles hold every element exactly.
using Numbers = std::vector<long double>;

template <class T>
Tensor<T, 1> tensor_of(std::span<const long double> numbers) {
  auto tensor = empty<T>({std::ssize(numbers)});
  std::copy(numbers.begin(), numbers.end(), tensor.data());
  return tensor;
}

template <class T>
void print(const Tensor<T, 1>& tensor) {
  for (const T x : tensor) std::cout << static_cast<long double>(x) << ' ';
}

template <class T>
void obey(const std::string& action, const Numbers& n) {
  const std::span all(n);
  const auto count = [&] { return static_cast<Index>(n[0]); };
  const auto real = [&](int i) { return static_cast<double>(n[i]); };
  if (action == "arange") {
    print<T>(arange<T>(static_cast<T>(n[0]), static_cast<T>(n[1]), static_cast<T>(n[2])));
  } else if (action == "linspace") {
    print<double>(linspace(real(1), real(2), count(), n[3] != 0));
  } else if (action == "bins") {
    const auto [counts, edges] =
        histogram(tensor_of<T>(all.subspan(3)), Bins{count(), real(1), real(2)});
    print(counts), print(edges);
  } else if (action == "spanning") {
    print(histogram(tensor_of<T>(all.subspan(1)), count()).counts);
  } else {
    const auto edges = tensor_of<std::int64_t>(all.subspan(1, count()));
    print(histogram(tensor_of<T>(all.subspan(1 + count())), edges).counts);
  }
}

}  // namespace

int main() {
  std::cout.precision(21);
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    std::string action, type;
    words >> action >> type;
    Numbers numbers;
    for (std::string word; words >> word;) numbers.push_back(std::stold(word));
    try {
      if (type == "float16") obey<half>(action, numbers);
      if (type == "float32") obey<float>(action, numbers);
      if (type == "float64") obey<double>(action, numbers);
      if (type == "int64") obey<std::int64_t>(action, numbers);
      if (type == "uint64") obey<std::uint64_t>(action, numbers);
    } catch (const Error& error) {
      std::cout << "error " << error.what();
    }
  }
}
