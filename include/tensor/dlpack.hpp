#pragma once

// Sharing memory with NumPy, PyTorch, JAX and whatever else speaks DLPack.

#include <tensor/interop/dlpack_tensor.hpp>
#include <tensor/tensor.hpp>

namespace weft::inline WEFT_TARGET {

/// Borrows a tensor in host memory whose type is `T` and whose rank is `R`. `T` may be const.
template <class T, int R>
View<T, R> from_dlpack(const DLTensor& tensor) {
  constexpr detail::TypeCode type = detail::type_code_of<std::remove_const_t<T>>;
  T* data = static_cast<T*>(detail::checked_elements(tensor, type, R));
  Shape<R> shape{};
  std::copy_n(tensor.shape, R, shape.begin());
  if (tensor.strides == nullptr) return view(data, shape);
  Shape<R> strides{};
  std::copy_n(tensor.strides, R, strides.begin());
  return view(data, shape, strides);
}

/// Takes over a `DLManagedTensor` or a `DLManagedTensorVersioned`, and calls its deleter when the
/// last view or expression of it goes. If it throws, the caller still owns `managed`.
template <class T, int R, class Managed>
View<T, R> from_dlpack(Managed* managed) requires requires {
  managed->dl_tensor;
}
{
  if (managed == nullptr) detail::fail<Error>("from_dlpack: the tensor is null");
  if constexpr (requires { managed->version; }) {
    constexpr unsigned read_only = 1;
    if (managed->version.major != 1) {
      detail::fail<Error>("from_dlpack: unknown DLPack version ", managed->version.major);
    }
    if ((managed->flags & read_only) != 0 && !std::is_const_v<T>) {
      detail::fail<Error>("from_dlpack: the tensor is read-only; ask for const elements");
    }
  }
  auto memory = from_dlpack<T, R>(managed->dl_tensor).node();
  memory.owner = detail::owner_of_managed(managed);
  return View<T, R>(std::move(memory));
}

/// Shares a tensor or view until the consumer calls the deleter. With DLPack 1.0 or later,
/// `to_dlpack<DLManagedTensorVersioned>` also takes read-only views, and marks them so.
template <class Managed = DLManagedTensor, Expression E>
[[nodiscard]] Managed* to_dlpack(E&& e) {
  // By its name, even a temporary tensor is writable.
  auto memory = detail::memory_of(e);
  constexpr bool writable = decltype(memory)::writable;
  Managed* managed = detail::export_memory<Managed>(std::move(memory));
  if constexpr (requires { managed->version; }) {
    managed->version = {1, 0};
    managed->flags = writable ? 0 : 1;
  } else {
    static_assert(writable,
                  "weft: a DLManagedTensor cannot be read-only; export eval(...) instead");
  }
  return managed;
}

}  // namespace weft::inline WEFT_TARGET
