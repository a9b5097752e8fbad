// Three functions, each bound with Weft's types, with pybind11's own arrays and with Eigen's.
#include <tensor/pybind11.hpp>

#include <pybind11/eigen.h>

namespace {

namespace py = pybind11;

void bind_weft(py::module_ m) {
  using In = const weft::View<const float, 1>&;
  m.def("axpy", [](In a, In b) { return 2 * a + b; });
  m.def("dot", [](In a, In b) { return sum(a * b).item(); });
  m.def("negate", [](const weft::View<float, 1>& a) { a = -a; });
}

void bind_array(py::module_ m) {
  using Array = py::array_t<float, py::array::c_style>;
  m.def("axpy", [](const Array& a, const Array& b) {
    Array y(a.size());
    std::transform(a.data(), a.data() + a.size(), b.data(), y.mutable_data(),
                   [](float p, float q) { return 2 * p + q; });
    return y;
  });
  m.def("dot", [](const Array& a, const Array& b) {
    const float *p = a.data(), *q = b.data();
    const py::ssize_t count = a.size();
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (py::ssize_t i = 0; i < count; ++i) total += p[i] * q[i];
    return total;
  });
  m.def("negate", [](Array& a) {
    std::transform(a.data(), a.data() + a.size(), a.mutable_data(), std::negate<>());
  });
}

void bind_eigen(py::module_ m) {
  using In = const Eigen::Ref<const Eigen::VectorXf>&;
  m.def("axpy", [](In a, In b) -> Eigen::VectorXf { return 2 * a + b; });
  m.def("dot", [](In a, In b) { return a.dot(b); });
  m.def("negate", [](Eigen::Ref<Eigen::VectorXf> a) { a = -a; });
}

}  // namespace

PYBIND11_MODULE(calls_module, m) {
  bind_weft(m.def_submodule("weft"));
  bind_array(m.def_submodule("array_t"));
  bind_eigen(m.def_submodule("Eigen"));
}
