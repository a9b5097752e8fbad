#pragma once

#include <harness/contender.hpp>

#include <new>

namespace bench {

/// A row-major array for code that needs no library. Its memory starts as zeros, and on a cache
/// line, as a library's does. It can be indexed as `Item`s, each made of one or more `T`s.
template <class T, class Item = T>
class Plain {
 public:
  explicit Plain(Extents extents) : shape(std::move(extents)) {
    for (const std::int64_t extent : shape) size_ *= extent;
    items_.reset(static_cast<Item*>(::operator new(size_ * sizeof(T), cache_line)));
    std::fill_n(data(), size_, T());
  }

  T* data() const { return reinterpret_cast<T*>(items_.get()); }
  std::int64_t size() const { return size_; }
  Item& operator[](std::int64_t i) const { return items_.get()[i]; }

  Extents shape;

 private:
  static constexpr std::align_val_t cache_line{64};
  struct Release {
    void operator()(Item* items) const { ::operator delete(items, cache_line); }
  };

  std::int64_t size_ = 1;
  std::unique_ptr<Item, Release> items_;
};

template <class T, class Item>
struct Array<Plain<T, Item>> {
  static auto make(const Extents& shape) { return Plain<T, Item>(shape); }
};

/// Adds the row that runs `statement(output, inputs...)` at each place in arrays of these types.
template <Name name, class Output, class... Inputs, class Statement>
void row_of_each(Statement /*statement*/) {
  row<name, Plain<Real, Output>, Plain<Real, Inputs>...>([](auto& output, auto&... inputs) {
    const std::int64_t count = output.shape[0];
    for (std::int64_t i = 0; i < count; ++i) Statement()(output[i], std::as_const(inputs[i])...);
  });
}

}  // namespace bench
