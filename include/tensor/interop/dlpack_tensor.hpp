#pragma once

#include <tensor/interop/containers.hpp>
#include <tensor/io/type_code.hpp>

#include <dlpack/dlpack.h>

namespace weft::inline WEFT_TARGET::detail {

/// The kinds of `TypeCode` in the order of DLPack's codes. Headers before 0.8 do not name bool's.
inline constexpr std::string_view dlpack_kinds = "iuf-Bcb";

inline DLDataType dlpack_type(TypeCode type) {
  return {static_cast<std::uint8_t>(dlpack_kinds.find(type.kind)),
          static_cast<std::uint8_t>(8 * type.size), 1};
}

inline std::string dlpack_name(DLDataType type) {
  const bool plain = type.code < dlpack_kinds.size() && type.lanes == 1 && type.bits % 8 == 0;
  const char* name = plain ? type_name(TypeCode{dlpack_kinds[type.code], type.bits / 8}) : nullptr;
  if (name != nullptr) return name;
  return message("type code ", type.code, " with ", type.lanes, " x ", type.bits, " bits");
}

/// The first element of `tensor`, once it is known to be what the caller wants.
inline void* checked_elements(const DLTensor& tensor, TypeCode type, int rank) {
  const int device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail<Error>("from_dlpack: the tensor is on device type ", device, ", not in host memory");
  }
  if (const std::string name = dlpack_name(tensor.dtype); name != type_name(type)) {
    fail<Error>("from_dlpack: the tensor holds ", name, ", not ", type_name(type));
  }
  if (tensor.ndim != rank) {
    fail<ShapeError>("from_dlpack: the tensor has rank ", tensor.ndim, ", not ", rank);
  }
  if (tensor.data == nullptr) return nullptr;
  std::byte* first = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (first != align_up(first, type.word()))
    fail<Error>("from_dlpack: the elements are misaligned");
  return first;
}

/// Calls the deleter of a managed tensor when its last owner goes.
template <class Managed>
Owner owner_of_managed(Managed* managed) {
  struct Adopted : Storage {
    Managed* managed;
  };
  const auto release = [](Storage* storage) {
    Managed* held = static_cast<Adopted*>(storage)->managed;
    delete static_cast<Adopted*>(storage);
    if (held->deleter != nullptr) held->deleter(held);
  };
  return Owner(new Adopted{{release}, managed});
}

/// A managed tensor that keeps `memory` alive until its deleter is called.
template <class Managed, class T, int R>
Managed* export_memory(Memory<T, R> memory) {
  struct Exported {
    Managed managed;
    Memory<T, R> memory;
  };
  auto* exported = new Exported{{}, std::move(memory)};
  Memory<T, R>& kept = exported->memory;
  Managed& managed = exported->managed;
  managed.dl_tensor = {.data = const_cast<std::remove_const_t<T>*>(kept.data),
                       .device = {kDLCPU, 0},
                       .ndim = R,
                       .dtype = dlpack_type(type_code_of<std::remove_const_t<T>>),
                       .shape = kept.shape.data(),
                       .strides = kept.strides.data(),
                       .byte_offset = 0};
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  return &managed;
}

}  // namespace weft::inline WEFT_TARGET::detail
