#include <tensor/io/safetensors_header.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weft::detail;
  try {
    const SafetensorsHeader header = read_safetensors_header({data, size}, {"load", "bytes"});
    for (const auto& [name, entry] : header.entries) {
      const SafetensorsType* type = safetensors_type(entry.dtype);
      if (type == nullptr) continue;
      // The sanitizers catch a tensor that reaches outside the file.
      const weft::Index count = product(entry.shape);
      const char* const first = data + header.size + entry.offsets[0];
      const auto fetch = [&](std::byte* to) { std::memcpy(to, first, count * type->size); };
      Scratch scratch;
      decoder_for<std::complex<double>> (*type)(scratch.take(16 * count), count, fetch, scratch);
    }
  } catch (const weft::IoError&) {
    // The one right way to refuse a file.
  }
  return 0;
}
