#pragma once

#include <tensor/dist/transfer/writer.hpp>
#include <tensor/storage/tensor.hpp>

#include <forward_list>
#include <span>
#include <utility>

namespace weft::inline WEFT_TARGET::detail::dist {

template <class T, int R>
inline constexpr TensorType tensor_type{type_name<T>(), &erased<T>, R};

/// The plan of a tensor or view that the caller keeps alive. It takes no share of the storage.
template <class X>
Plan& plan_in_place(const X& x, Scratch& scratch) {
  return memory_plan(x.shape(), erased<ValueOf<X>>, x.data(), x.strides().data(), scratch);
}

/// Tensors, which take the shape of the result. Each keeps its storage if it has that shape
/// already.
template <class T, int R>
class TensorOutput final : public Output {
 public:
  using value_type = T;
  static constexpr int rank = R;

  explicit TensorOutput(std::span<Tensor<T, R>> tensors) : tensors_(tensors) {}

  int slots() const override { return static_cast<int>(tensors_.size()); }
  bool is_resizable() const override { return true; }

  Plan& open(const char* operation, int slot, std::span<const Index> shape,
             Workspace& workspace) override {
    Tensor<T, R>* tensor = &tensors_[slot];
    if (!same_extents(tensor->shape(), shape)) {
      Shape<R> wanted{};
      for (int axis = 0; axis < R; ++axis) wanted[axis] = shape[axis];
      tensor = &fresh_.emplace_front(Tensor<T, R>(new_memory<T>(operation, wanted)), tensor).first;
    }
    return plan_in_place(*tensor, workspace);
  }

  void commit() override {
    for (auto& [fresh, replaced] : fresh_) swap(*replaced, fresh);
  }

 private:
  std::span<Tensor<T, R>> tensors_;
  /// New storage, and the tensor that gets it at the end.
  std::forward_list<std::pair<Tensor<T, R>, Tensor<T, R>*>> fresh_;
};

/// A view or another writable node, which must have the shape of the result.
template <class N>
class NodeOutput final : public Output {
  static_assert(WritableNode<N>, "weft: this expression is read-only and cannot be assigned to");

 public:
  using value_type = ValueOf<N>;
  static constexpr int rank = N::rank;

  explicit NodeOutput(N node) : node_(std::move(node)) {}

  Plan& open(const char* operation, int /*slot*/, std::span<const Index> shape,
             Workspace& workspace) override {
    if (same_extents(node_.shape, shape)) return node_.plan(workspace);
    fail<ShapeError>(operation, ": the result has shape ", shape, ", but the output has ",
                     node_.shape);
  }

 private:
  N node_;
};

template <class T, int R>
TensorOutput<T, R> output_of(Tensor<T, R>& tensor) {
  return TensorOutput<T, R>({&tensor, 1});
}

template <class N>
NodeOutput<N> output_of(const Exp<N>& expression) {
  return NodeOutput<N>(expression.node());
}

template <Element T>
NodeOutput<Memory<T, 0>> output_of(T& number) {
  return NodeOutput<Memory<T, 0>>({{}, {}, &number, {}});
}

template <class T>
inline constexpr bool is_exp = false;
template <class N>
inline constexpr bool is_exp<Exp<N>> = true;

template <class Out>
concept IsOutput = is_exp<std::remove_cvref_t<Out>> || HasDestination<Out> ||
    (std::is_lvalue_reference_v<Out> && !std::is_const_v<std::remove_reference_t<Out>>);

/// The `Output` for an argument of a sink.
template <class Out>
auto output_for(Out&& out) {
  static_assert(IsOutput<Out>,
                "weft: an output is a tensor or number that is neither const nor temporary, or a "
                "writable expression");
  if constexpr (HasDestination<Out>) {
    return output_of(Exp(std::forward<Out>(out).destination()));
  } else {
    if constexpr (is_exp<std::remove_cvref_t<Out>>) check_writable<Out>();
    return output_of(out);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
