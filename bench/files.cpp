// Weft's side of files.py. It reads the name of a row, runs it, and prints the seconds that it
// took.
#include <tensor/npz.hpp>
#include <tensor/safetensors.hpp>

#include <chrono>
#include <functional>
#include <iostream>
#include <map>

int main() {
  using namespace weft;
  const auto a = load_npy<float, 2>("plain.npy");
  const std::map<std::string, std::function<void()>> rows = {
      {"load", [] { load_npy<float, 2>("plain.npy"); }},
      {"load as double", [] { load_npy<double, 2>("plain.npy"); }},
      {"load big-endian", [] { load_npy<float, 2>("swapped.npy"); }},
      {"load Fortran order", [] { load_npy<float, 2>("fortran.npy"); }},
      {"sum of a mapped file", [] { eval(sum(map_npy<float, 2>("plain.npy"))); }},
      {"save", [&] { save_npy("out.npy", a); }},
      {"save over a file", [&] { save_npy("weft.npy", a); }},
      {"save transposed", [&] { save_npy("out.npy", transpose(a)); }},
      {"save a * 2 + 1", [&] { save_npy("out.npy", a * 2 + 1); }},
      {"load npz", [] { load_npz<float, 2>("stored.npz", "a"); }},
      {"load compressed", [] { load_npz<float, 2>("deflated.npz", "a"); }},
      {"load safetensors", [] { load_safetensors<float, 2>("model.safetensors", "a"); }},
      {"load 8 shards",
       [] {
         const SafetensorsFile model("model.safetensors.index.json");
         std::vector<Tensor<float, 2>> all;
         for (const std::string& name : model.names()) all.push_back(model.load<float, 2>(name));
       }},
      {"save safetensors",
       [&] {
         save_safetensors("out.safetensors", {{"a", a}});
       }},
      {"save npz",
       [&] {
         save_npz("out.npz", {{"a", a}});
       }},
      {"save compressed", [&] {
         save_npz_compressed("out.npz", {{"a", a(range(64), _)}});
       }}};
  for (std::string row; std::getline(std::cin, row);) {
    const auto start = std::chrono::steady_clock::now();
    rows.at(row)();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << std::endl;
  }
}
