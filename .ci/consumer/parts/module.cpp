#include <tensor/pybind11.hpp>

PYBIND11_MODULE(consumer_module, m) {
  m.def("last_row", [](const weft::View<double, 2>& x) { return x(-1, weft::_); });
}
