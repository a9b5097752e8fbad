// A Python module of functions over NumPy arrays. With its folder on the path:
//   import python_module; python_module.centred(np.ones((2, 3), np.float32))
#include <tensor/pybind11.hpp>

namespace {

using namespace weft;
namespace py = pybind11;

/// Reads the caller's array where it is, and gives the new tensor to NumPy.
Tensor<float, 2> centred(const View<const float, 2>& x) { return x - mean(x, 0); }

/// Writes into the caller's array.
template <class T>
void scale(const View<T, 1>& x, T factor) {
  x *= factor;
}

/// Adds up the rows that it is shown, and remembers the latest.
struct Totals {
  explicit Totals(Tensor<float, 1> start) : sums(std::move(start)) {}

  void add(const View<const float, 1>& row) {
    sums += row;
    latest.emplace(row);
  }

  Tensor<float, 1> sums;
  /// A view keeps its array alive.
  std::optional<View<const float, 1>> latest;
};

}  // namespace

PYBIND11_MODULE(python_module, m) {
  register_python_errors();
  m.def("centred", centred, py::call_guard<py::gil_scoped_release>());
  m.def("scale", scale<float>);
  m.def("scale", scale<double>);
  m.def("column", [](const View<float, 2>& x, Index j) { return x(_, j); });
  m.def("doubled", [](const View<const float, 1>& x) { return x * 2; });

  py::class_<Totals>(m, "Totals")
      .def(py::init<Tensor<float, 1>>())
      .def("add", &Totals::add, py::call_guard<py::gil_scoped_release>())
      .def("latest", [](const Totals& totals) { return totals.latest.value(); })
      .def(
          "copy_of_sums", [](Totals & totals) -> auto& { return totals.sums; })
      .def_readonly("sums", &Totals::sums);
}
