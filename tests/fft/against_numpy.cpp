// Obeys against_numpy.py. A request is a line of words and then the elements of an array of rank 3.
// The answer is a line with the result's shape and then its elements, or a line with an error.
#include <tensor/fft.hpp>

#include <iostream>

namespace {

using namespace weft;

struct Request {
  std::string function;
  Shape<3> shape{};
  std::vector<Index> axes;
  fft::OptionsN options;

  template <class T>
  Tensor<T, 3> read() const {
    auto x = empty<T>(shape);
    std::cin.read(reinterpret_cast<char*>(x.data()), x.size() * Index{sizeof(T)});
    return x;
  }

  fft::Options on_one_axis() const {
    return {options.s.empty() ? std::nullopt : std::optional(options.s[0]), options.norm};
  }
};

template <class T, int R>
void answer(const Tensor<T, R>& y) {
  std::cout << detail::type_name<T>() << ' ' << y.shape() << '\n';
  std::cout.write(reinterpret_cast<const char*>(y.data()), y.size() * Index{sizeof(T)});
}

template <class T>
void obey(const Request& r) {
  const std::string& f = r.function;
  if (f == "rfft" || f == "ihfft" || f == "rfftn" || f.ends_with("shift")) {
    const auto x = r.read<T>();
    if (f == "rfft") answer(fft::rfft(x, r.axes[0], r.on_one_axis()));
    if (f == "ihfft") answer(fft::ihfft(x, r.axes[0], r.on_one_axis()));
    if (f == "rfftn") answer(fft::rfftn(x, r.axes, r.options));
    if constexpr (std::same_as<T, float>) {
      if (f == "fftshift") answer(r.axes.empty() ? fft::fftshift(x) : fft::fftshift(x, r.axes));
      if (f == "ifftshift") answer(r.axes.empty() ? fft::ifftshift(x) : fft::ifftshift(x, r.axes));
    }
    return;
  }
  const auto z = r.read<std::complex<T>>();
  const std::vector before(z.begin(), z.end());
  if (f == "fft") answer(fft::fft(z, r.axes[0], r.on_one_axis()));
  if (f == "ifft") answer(fft::ifft(z, r.axes[0], r.on_one_axis()));
  if (f == "irfft") answer(fft::irfft(z, r.axes[0], r.on_one_axis()));
  if (f == "hfft") answer(fft::hfft(z, r.axes[0], r.on_one_axis()));
  if (f == "fftn")
    answer(r.axes.empty() ? fft::fftn(z, r.options) : fft::fftn(z, r.axes, r.options));
  if (f == "ifftn") answer(fft::ifftn(z, r.axes, r.options));
  if (f == "irfftn") answer(fft::irfftn(z, r.axes, r.options));
  if (f == "fft_of_transpose") answer(fft::fft(transpose(z)));
  if (f == "fftfreq") answer(fft::fftfreq<T>(r.options.s[0], 0.25));
  if (f == "rfftfreq") answer(fft::rfftfreq<T>(r.options.s[0], 0.25));
  if (!std::equal(z.begin(), z.end(), before.begin())) std::abort();
}

void read_list(std::vector<Index>& list) {
  std::size_t count = 0;
  std::cin >> count;
  list.resize(count);
  for (Index& each : list) std::cin >> each;
}

template <class T>
using SpectrumOf = detail::ValueOf<decltype(fft::rfft(std::declval<Tensor<T, 1>>()))>;
static_assert(std::same_as<SpectrumOf<half>, std::complex<float>>);
static_assert(std::same_as<SpectrumOf<std::int16_t>, std::complex<double>>);

}  // namespace

int main() {
  Request r;
  for (int bytes = 0, threads = 0, norm = 0; std::cin >> r.function >> bytes >> threads >> norm;) {
    for (Index& extent : r.shape) std::cin >> extent;
    read_list(r.axes);
    read_list(r.options.s);
    r.options.norm = static_cast<fft::Norm>(norm);
    std::cin.ignore();
#ifdef _OPENMP
    omp_set_num_threads(threads);
#endif
    try {
      bytes == 4 ? obey<float>(r) : obey<double>(r);
    } catch (const ShapeError& error) {
      std::cout << "error " << error.what() << '\n';
    }
    std::cout.flush();
  }
}
