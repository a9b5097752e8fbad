#pragma once

#include <gpu/support.hpp>

#include <deque>

// A node that hides the type of another, so that trees can be grown at run time. Its reader calls
// the hidden one through a pointer, which only host threads can follow.

namespace weft::test {

using Word = std::int32_t;
using Leaf = detail::GpuMemory<const Word, 3>;
namespace device = detail::device;

struct HiddenReader {
  virtual ~HiddenReader() = default;
  virtual int flat_axes(std::span<const Index> shape) const = 0;
  virtual void compute_terms(const device::Row<2>& row) const = 0;
  virtual void read(int lanes, const Shape<3>& at, int count, device::Slots slots,
                    Word* group) const = 0;
};

/// To a kernel that goes by rows it looks like a term.
struct AnyReader {
  using value_type = Word;
  static constexpr int rank = 3, width = sizeof(Word);

  std::shared_ptr<const HiddenReader>* hidden;
  device::ConstantReader<Word> inputs{};
  device::TermSlot slot{0, true};

  int flat_axes(std::span<const Index> shape) const { return (*hidden)->flat_axes(shape); }
  void compute(const device::Row<2>& row) const { (*hidden)->compute_terms(row); }

  template <int W>
  device::Group<Word, W> read(const Shape<3>& at, int count, device::Slots slots) const {
    static_assert(W == 1 || W == 4);
    device::Group<Word, W> group;
    (*hidden)->read(W, at, count, slots, group.items);
    return group;
  }
};

/// Keeps the readers of a case alive.
inline std::deque<std::shared_ptr<const HiddenReader>> hidden_readers;

template <class Reader, bool ByRows>
struct Hiding : HiddenReader {
  Reader reader;

  explicit Hiding(const Reader& own) : reader(own) {}

  int flat_axes([[maybe_unused]] std::span<const Index> shape) const override {
    if constexpr (!ByRows) return reader.flat_axes(shape);
    return 1;
  }
  void compute_terms([[maybe_unused]] const device::Row<2>& row) const override {
    if constexpr (ByRows) device::compute_terms(reader, row);
  }
  void read(int lanes, const Shape<3>& at, int count, device::Slots slots,
            Word* group) const override {
    if (lanes == 1) *group = reader.template read<1>(at, count, slots).items[0];
    if (lanes == 4) std::copy_n(reader.template read<4>(at, count, slots).items, 4, group);
  }
};

struct AnyNode {
  using value_type = Word;
  static constexpr int rank = 3;

  Shape<3> shape;
  /// All the memory below it.
  detail::SharedList<Leaf> children;
  std::function<AnyReader(const device::Site<-1>&)> by_elements;
  std::function<AnyReader(const device::Site<2>&)> by_rows;

  template <class N>
  static AnyNode of(const N& node) {
    std::vector<Leaf> leaves;
    collect(node, leaves);
    const auto lower = [node]<int Lead>(const device::Site<Lead>& site) {
      // Only maps and terms differ by rows, and each other kind costs time to compile.
      constexpr bool differs = Lead == 2 && (detail::is_map<N> || detail::Staged<N>);
      const auto reader = device::reader(node, site.template operand<differs>());
      using Own = Hiding<std::remove_const_t<decltype(reader)>, differs>;
      return AnyReader{&hidden_readers.emplace_back(std::make_shared<Own>(reader))};
    };
    return {node.shape, detail::SharedList<Leaf>::of(std::move(leaves)), lower, lower};
  }

 private:
  template <class N>
  static void collect(const N& node, std::vector<Leaf>& leaves) {
    if constexpr (std::same_as<N, Leaf>) leaves.push_back(node);
    detail::for_each_child(node, [&](const auto& child) { collect(child, leaves); });
  }
};

inline AnyReader reader_of(const AnyNode& node, const device::Site<-1>& site) {
  return node.by_elements(site);
}

inline AnyReader reader_of(const AnyNode& node, const device::Site<2>& site) {
  return node.by_rows(site);
}

/// The same as a root that is first tried by rows.
struct RowsFirst : AnyNode {};

}  // namespace weft::test

template <>
inline constexpr int weft::detail::device::lead_of<weft::test::RowsFirst> = 2;
