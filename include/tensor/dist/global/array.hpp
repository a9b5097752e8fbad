#pragma once

#include <expr/engine/plan.hpp>
#include <tensor/dist/cal/cal.hpp>
#include <tensor/dist/global/grid.hpp>

#include <memory>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::global {

/// Which peer holds each element of a shape. Seams on the `cut` axes divide it into cells, which
/// may be empty. With no cut axis, every peer holds all of it.
struct Partition {
  Box whole;
  AxisSet cut = 0;
  /// For each cut axis, where its parts start, and then its extent.
  std::array<std::vector<Index>, max_rank> seams{};
  /// The host of each cell, in row-major order.
  std::vector<int> hosts{};
  Index grain = tuning::block_grain;

  /// One cell for each peer.
  static Partition even(const Box& whole, AxisSet cut, const Cal& cal,
                        Index grain = tuning::block_grain) {
    const Grid grid = Grid::of_peers(whole, cut, cal.size());
    Partition made{whole, cut, {}, {}, grain};
    for (const int axis : Below(whole.rank)) {
      for (Index i = 0; contains(cut, axis) && i <= grid.cells.extent[axis]; ++i)
        made.seams[axis].push_back(grid.start(axis, i));
    }
    made.hosts.resize(grid.cells.size());
    std::iota(made.hosts.begin(), made.hosts.end(), cut == 0 ? cal.rank() : 0);
    return made;
  }

  /// Whether each index of the cut axes is on the same peer in both.
  bool is_cut_like(const Partition& other) const {
    bool same = cut == other.cut;
    for (const int axis : Below(whole.rank))
      same = same && (!contains(cut, axis) || seams[axis] == other.seams[axis]);
    return same && hosts == other.hosts;
  }

  Index parts(int axis) const { return contains(cut, axis) ? std::ssize(seams[axis]) - 1 : 1; }

  Index part_at(int axis, Index index) const {
    if (!contains(cut, axis)) return 0;
    return std::upper_bound(seams[axis].begin(), seams[axis].end(), index) - seams[axis].begin() -
           1;
  }

  /// The cell that holds the first element of `box`.
  Index cell_at(const Box& box) const {
    Index cell = 0;
    for (const int axis : Below(box.rank))
      cell = cell * parts(axis) + part_at(axis, box.offset[axis]);
    return cell;
  }

  Box box_of(Index cell) const {
    Box box = whole;
    for (int axis = box.rank - 1; axis >= 0; cell /= parts(axis--)) {
      if (!contains(cut, axis)) continue;
      box.offset[axis] = seams[axis][cell % parts(axis)];
      box.extent[axis] = seams[axis][cell % parts(axis) + 1] - box.offset[axis];
    }
    return box;
  }

  /// Granted if `box` lies in one cell; else a seam near its middle.
  Loan seam_in(const Box& box) const {
    for (const int axis : Below(box.rank)) {
      const Index first = part_at(axis, box.offset[axis]), last = part_at(axis, box.end(axis) - 1);
      if (first < last)
        return Loan::after_cut(axis, seams[axis][(first + last + 1) / 2], last - first + 1);
    }
    return Loan::whole();
  }
};

/// A cell on this peer, in row-major memory.
struct Slab {
  Box box;
  Strided memory;
  Owner owner;

  static Slab fresh(const Box& box, const ErasedElement& element, Contents contents) {
    auto [owner, data] = allocate(box.size() * element.size, contents);
    Strided memory = Strided::dense(data, element, box);
    memory.streamed = is_streamed(box.size(), element);
    return {box, memory, std::move(owner)};
  }
};

/// One peer's side of a distributed array, with no types.
struct Array : Partition {
  Cal* cal;
  const ErasedElement* element;
  /// Where it would lie if all arrays lay whole in one imaginary memory. It is the same on every
  /// peer, so it names the array, and shows which views overlap.
  Index address;
  Strided image = Strided::dense(position_address(address), *element, whole);
  /// The cells on this peer that are not empty.
  std::vector<Slab> slabs;

  /// It makes its own slabs, unless it is given some.
  Array(Cal& peer, Partition partition, const ErasedElement& of, Index at, Contents contents,
        std::vector<Slab> given = {})
      : Partition(std::move(partition)),
        cal(&peer),
        element(&of),
        address(at),
        slabs(std::move(given)) {
    check_shape("Distributed", whole.shape(), 2 * of.size);
    if (!slabs.empty()) return;
    for (const int cell : Below(hosts.size())) {
      if (hosts[cell] != peer.rank()) continue;
      if (const Box box = box_of(cell); box.size() > 0)
        slabs.push_back(Slab::fresh(box, of, contents));
    }
  }

  Index bytes() const { return whole.size() * element->size; }

  /// The bytes on this peer, or an even share if that is more.
  Index share() const {
    Index own = 0;
    for (const Slab& slab : slabs) own += slab.box.size() * element->size;
    return std::max(own, bytes() / cal->size());
  }

  const Slab* slab_around(const Box& box) const {
    for (const Slab& slab : slabs) {
      if (holds(slab.box, box)) return &slab;
    }
    return nullptr;
  }

  bool has_part_of(const Box& box) const {
    for (const Slab& slab : slabs) {
      if (meet(slab.box, box)) return true;
    }
    return false;
  }
};

/// Keeps an array alive. Each view in a statement holds one, so it counts as a `Tensor` does,
/// without atomics.
class SharedArray {
 public:
  SharedArray() = default;
  explicit SharedArray(std::unique_ptr<const Array> array)
      : array_(array.get()), owner_(Owner::of(std::move(array))) {}
  WEFT_INLINE SharedArray(const SharedArray&) = default;
  WEFT_INLINE SharedArray(SharedArray&& other) noexcept
      : array_(std::exchange(other.array_, nullptr)), owner_(std::move(other.owner_)) {}
  SharedArray& operator=(SharedArray other) noexcept {
    array_ = other.array_;
    owner_ = std::move(other.owner_);
    return *this;
  }
  WEFT_INLINE ~SharedArray() = default;

  explicit operator bool() const { return array_ != nullptr; }
  const Array& operator*() const { return *array_; }
  const Array* operator->() const { return array_; }
  bool is_shared() const { return owner_.is_shared(); }

 private:
  const Array* array_ = nullptr;
  Owner owner_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
