#pragma once

// With bench/gpu first on the include path, this takes the place of bench/harness/weft.hpp, and
// workloads/weft.cpp runs on the GPU as it stands. Every run is waited for, as the peers' are.

#include <harness/contender.hpp>
#include <tensor/gpu.hpp>

namespace bench {

using namespace weft;

template <class T, int Rank>
using Tensor = gpu::Tensor<T, Rank>;
using V = Tensor<Real, 1>;
using M = Tensor<Real, 2>;
using Indices = Tensor<Index, 1>;

template <class Statement, class T, int Rank, class... Inputs>
class StatementJob<Statement, Tensor<T, Rank>, Inputs...> : public Job {
 public:
  template <std::size_t... I>
  StatementJob(const Operands& operands, std::index_sequence<I...> /*inputs*/)
      : result_(host_tensor<T, Rank>(operands[0])),
        output_(gpu::empty<T>(result_.shape())),
        inputs_(uploaded<Inputs>(operands.at(I + 1))...) {}

  void run() override {
    std::apply([&](const Inputs&... inputs) { Statement()(output_, inputs...); }, inputs_);
    gpu::wait();
  }
  Result result() override { return result_of(result_ = output_); }

 private:
  template <class U, int R>
  static weft::Tensor<U, R> host_tensor(const Operand& operand) {
    return with_extents<R>(operand.shape, [](auto... extents) { return empty<U>({extents...}); });
  }

  template <class A>
  static A uploaded(const Operand& operand) {
    auto host = host_tensor<typename A::value_type, A::rank>(operand);
    operand.read(host.data(), host.size() * sizeof(*host.data()));
    return host;
  }

  weft::Tensor<T, Rank> result_;
  Tensor<T, Rank> output_;
  std::tuple<Inputs...> inputs_;
};

}  // namespace bench
