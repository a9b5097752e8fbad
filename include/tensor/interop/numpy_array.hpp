#pragma once

// pybind11 includes Python.h, which must come before the standard headers.
#include <pybind11/numpy.h>

// Weft's own.
#include <expr/nodes/leaves.hpp>

#include <mutex>
#include <optional>

namespace weft::inline WEFT_TARGET::detail {

/// Drops a reference to a Python object on any thread. A thread without the interpreter's lock must
/// not wait for it, as its holder may be waiting for that thread. It leaves the reference for
/// later.
class PythonRelease {
 public:
  void operator()(PyObject* object) const {
    if (Py_IsInitialized() == 0) return;
    if (PyGILState_Check() != 0) return Py_DecRef(object);
    Left& all = left();
    const std::lock_guard turn(all.mutex);
    all.objects.push_back(object);
    if (all.objects.size() == 1) Py_AddPendingCall(catch_up, nullptr);
  }

  /// Drops the references that were left. The caller has the interpreter's lock.
  static int catch_up(void* /*unused*/ = nullptr) {
    std::vector<PyObject*> objects;
    {
      const std::lock_guard turn(left().mutex);
      objects.swap(left().objects);
    }
    for (PyObject* object : objects) Py_DecRef(object);
    return 0;
  }

 private:
  struct Left {
    std::mutex mutex;
    std::vector<PyObject*> objects;
  };

  static Left& left() {
    static Left all;
    return all;
  }
};

/// Why `array` cannot be seen as memory of this type and rank; empty if it can.
inline std::string numpy_mismatch(const pybind11::array& array, const pybind11::dtype& type,
                                  int rank, Index alignment, bool writes) {
  const auto text = [](pybind11::handle each) { return std::string(pybind11::str(each)); };
  if (array.ndim() != rank || !array.dtype().equal(type)) {
    const std::vector<Index> shape(array.shape(), array.shape() + array.ndim());
    return message("expected an array of ", text(type), " and rank ", rank, ", but got one of ",
                   text(array.dtype()), " and rank ", array.ndim(), ", with shape ", shape);
  }
  if (writes && !array.writeable()) return "expected a writable array, but got a read-only one";
  bool aligned = reinterpret_cast<std::uintptr_t>(array.data()) % alignment == 0;
  for (int axis = 0; axis < rank; ++axis)
    aligned &= array.shape(axis) == 1 || array.strides(axis) % type.itemsize() == 0;
  return aligned || array.size() == 0 ? "" : "the array's elements are misaligned; pass a copy()";
}

template <class T>
pybind11::dtype numpy_type() {
  // The interpreter may be gone when static objects are destroyed, so this is never released.
  static pybind11::handle type;
  if (!type) type = pybind11::dtype(type_name<std::remove_const_t<T>>()).release();
  return pybind11::reinterpret_borrow<pybind11::dtype>(type);
}

/// The elements of a NumPy array, which they keep alive. pybind11 first asks every overload for an
/// exact match. Only when it asks for the `last_time` is a wrong array a `TypeError`.
template <class T, int R>
std::optional<Memory<T, R>> from_numpy(pybind11::handle object, bool last_time) {
  PythonRelease::catch_up();
  if (!pybind11::isinstance<pybind11::array>(object)) return std::nullopt;
  const auto array = pybind11::reinterpret_borrow<pybind11::array>(object);
  const std::string cause =
      numpy_mismatch(array, numpy_type<T>(), R, alignof(T), !std::is_const_v<T>);
  if (!cause.empty() && last_time) throw pybind11::type_error(cause);
  if (!cause.empty()) return std::nullopt;
  Memory<T, R> memory;
  for (int axis = 0; axis < R; ++axis) {
    memory.shape[axis] = array.shape(axis);
    memory.strides[axis] = array.strides(axis) / Index{sizeof(T)};
  }
  memory.data = static_cast<T*>(const_cast<void*>(array.data()));
  memory.owner = Owner::of(std::unique_ptr<PyObject, PythonRelease>(object.inc_ref().ptr()));
  return memory;
}

/// A NumPy array of `memory`, which shares its ownership. If it has no owner, the array keeps
/// `lender` alive; without a lender either, it is a copy.
template <class T, int R>
pybind11::handle to_numpy(Memory<T, R> memory, pybind11::handle lender = {}) {
  auto base = pybind11::reinterpret_borrow<pybind11::object>(lender);
  if (memory.owner.is_last() || memory.owner.is_shared()) {
    auto share = std::make_unique<Owner>(std::move(memory.owner));
    base = pybind11::capsule(share.get(), [](void* owner) { delete static_cast<Owner*>(owner); });
    static_cast<void>(share.release());
  }
  for (Index& stride : memory.strides) stride *= Index{sizeof(T)};
  pybind11::array array(numpy_type<T>(), memory.shape, memory.strides, memory.data, base);
  if (std::is_const_v<T> && base) array.attr("setflags")(false);
  return array.release();
}

}  // namespace weft::inline WEFT_TARGET::detail
