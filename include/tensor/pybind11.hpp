#pragma once

// Tensors, views and expressions as the arguments and results of functions that pybind11 binds.
// Python sees NumPy arrays.

#include <tensor/interop/numpy_array.hpp>
#include <tensor/tensor.hpp>

namespace weft::inline WEFT_TARGET {

/// Makes this module's functions raise Python's `IndexError` for Weft's, `OSError` for `IoError`
/// and `ValueError` for the other errors. Without it, all are `RuntimeError`.
inline void register_python_errors() {
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const IndexError& error) {
      PyErr_SetString(PyExc_IndexError, error.what());
    } catch (const IoError& error) {
      PyErr_SetString(PyExc_OSError, error.what());
    } catch (const Error& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
  });
}

namespace detail {

/// How a signature shows an array: `numpy.ndarray[float32, ndim=2]`.
template <class T, int R>
constexpr auto python_name() {
  using pybind11::detail::const_name;
  constexpr std::string_view type = type_name<T>();
  const auto spelled = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return pybind11::detail::descr<sizeof...(I)>(type[I]...);
  }
  (std::make_index_sequence<type.size()>());
  return const_name("numpy.ndarray[") + spelled + const_name(", ndim=") +
         const_name<std::size_t{R}>() + const_name("]");
}

/// What the casters of tensors and views share: the argument, once it has been loaded.
template <class Argument, class Stored>
class PythonArgument {
 public:
  static constexpr auto name = python_name<ValueOf<Argument>, Argument::rank>();

  bool load(pybind11::handle object, bool last_time) {
    auto memory = from_numpy<Stored, Argument::rank>(object, last_time);
    if (memory) value_.emplace(Exp(std::move(*memory)));
    return memory.has_value();
  }

  template <class Parameter>
  using cast_op_type = pybind11::detail::movable_cast_op_type<Parameter>;

  // NOLINTBEGIN(google-explicit-constructor)
  operator Argument&() { return *value_; }
  operator Argument&&() && { return std::move(*value_); }
  // NOLINTEND(google-explicit-constructor)

 private:
  std::optional<Argument> value_;
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET

namespace pybind11::detail {

/// A view shares the array's elements, in both directions.
template <class T, int R>
struct type_caster<weft::View<T, R>> : weft::detail::PythonArgument<weft::View<T, R>, T> {
  static handle cast(const weft::View<T, R>& view, return_value_policy policy, handle parent) {
    const handle lender = policy == return_value_policy::reference_internal ? parent
                          : policy == return_value_policy::reference        ? handle(Py_None)
                                                                            : handle();
    return weft::detail::to_numpy(view.node(), lender);
  }
};

/// A tensor is a value: an argument is a copy, and a result hands its storage over.
template <class T, int R>
struct type_caster<weft::Tensor<T, R>> : weft::detail::PythonArgument<weft::Tensor<T, R>, const T> {
  using Tensor = weft::Tensor<T, R>;

  template <class Parameter>
  struct Checked {
    static_assert(!std::same_as<Parameter, Tensor&>,
                  "weft: a Tensor& would be a copy of the NumPy array; take a View to write to it");
    using type = movable_cast_op_type<Parameter>;
  };
  template <class Parameter>
  using cast_op_type = typename Checked<Parameter>::type;

  static handle cast(Tensor&& tensor, return_value_policy /*policy*/, handle /*parent*/) {
    Tensor taken(std::move(tensor));
    return weft::detail::to_numpy(taken.node());
  }

  /// A reference is copied, as pybind11 does elsewhere, unless the policy asks to share it.
  template <class Same>
  requires std::same_as<const Same, const Tensor>
  static handle cast(Same& tensor, return_value_policy policy, handle parent) {
    const bool shares = policy == return_value_policy::reference ||
                        policy == return_value_policy::reference_internal;
    return shares ? weft::detail::to_numpy(tensor.node()) : cast(Tensor(tensor), policy, parent);
  }

  static handle cast(const Tensor&& tensor, return_value_policy policy, handle parent) {
    return cast(Tensor(tensor), policy, parent);
  }
};

/// A lazy result is evaluated.
template <class N>
struct type_caster<weft::Exp<N>, std::enable_if_t<!weft::detail::is_memory<N>>> {
  using Evaluated = type_caster<weft::Tensor<typename N::value_type, N::rank>>;
  static constexpr auto name = Evaluated::name;

  static handle cast(const weft::Exp<N>& e, return_value_policy policy, handle parent) {
    return Evaluated::cast(weft::eval(e), policy, parent);
  }
};

}  // namespace pybind11::detail
