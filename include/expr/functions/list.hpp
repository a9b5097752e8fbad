#pragma once

#include <expr/nodes/exp.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An item of a `ListOf`. A container closes a gap by moving one item to another, which a plain
/// view refuses, since it cannot tell that from `v = a(0)`. Moving an item rebinds it.
template <class E>
struct Listed : E {
  Listed(E e) : E(std::move(e)) {}  // NOLINT(google-explicit-constructor)
  Listed(const Listed&) = default;
  Listed(Listed&&) noexcept(std::is_nothrow_move_constructible_v<E>) = default;
  ~Listed() = default;

  using E::operator=;
  Listed& operator=(const Listed&) = default;

  Listed& operator=(Listed&& other) noexcept(std::is_nothrow_move_constructible_v<E>) {
    this->rebind(std::move(other));
    return *this;
  }
};

}  // namespace detail

/// A `std::vector` of views or expressions that can be inserted into, erased from, sorted and
/// assigned without touching the elements that they show.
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

  /// Takes an item, a count and an item, or two iterators.
  template <class... Arguments>
  auto insert(typename Items::const_iterator at, const Arguments&... arguments) {
    Items added;
    if constexpr (sizeof...(Arguments) == 1) {
      added.emplace_back(arguments...);
    } else {
      added = Items(arguments...);
    }
    return Items::insert(at, std::move_iterator(added.begin()), std::move_iterator(added.end()));
  }

  auto insert(typename Items::const_iterator at, std::initializer_list<E> items) {
    return insert(at, items.begin(), items.end());
  }

  void resize(std::size_t count, const E& item) {
    if (count > this->size()) insert(this->end(), count - this->size(), item);
    this->erase(this->begin() + count, this->end());
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::vector<E>() const { return {this->begin(), this->end()}; }
};

}  // namespace weft::inline WEFT_TARGET
