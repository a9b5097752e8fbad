#pragma once

#include <expr/nodes/exp.hpp>

#include <vector>

namespace weft {
namespace detail {

/// An item of a `ListOf`. A container closes a gap by moving one item to another. Between plain
/// views that cannot be told from `v = a(0)`, and writes through; this type tells it apart.
template <class E>
struct Listed : E {
  Listed(E e) : E(std::move(e)) {}  // NOLINT(google-explicit-constructor)
  Listed(const Listed&) = default;
  Listed(Listed&&) noexcept(std::is_nothrow_move_constructible_v<E>) = default;
  ~Listed() = default;

  using E::operator=;
  // NOLINTNEXTLINE(modernize-use-equals-default): only an error if it is used on a read-only item
  Listed& operator=(const Listed& other) {
    E::operator=(other);
    return *this;
  }
  Listed& operator=(Listed&& other) noexcept(std::is_nothrow_move_constructible_v<E>) {
    this->replace_with(std::move(other));
    return *this;
  }
};

}  // namespace detail

/// A `std::vector` of views or expressions that can be erased from, filtered and assigned without
/// touching the elements that they show. Assigning to one of its items still writes through.
template <Expression E>
class ListOf : public std::vector<detail::Listed<E>> {
  using Items = std::vector<detail::Listed<E>>;

 public:
  using Items::Items;
  ListOf(const ListOf&) = default;
  ListOf(ListOf&&) noexcept = default;
  ~ListOf() = default;

  ListOf& operator=(ListOf other) noexcept {
    this->swap(other);
    return *this;
  }

  template <class... Arguments>
  void assign(const Arguments&... arguments) {
    *this = ListOf(arguments...);
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::vector<E>() const { return {this->begin(), this->end()}; }
};

}  // namespace weft
