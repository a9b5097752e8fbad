#pragma once

#include <tensor/dist/edges/reception.hpp>

#include <span>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Fills the outer `width` cells of each tile, on its first two axes, from its neighbours' tiles.
class HaloExchange final : public Reception {
 public:
  HaloExchange(const Cage& cage, const TensorType& type, Index width)
      : Reception("exchange_halos", cage, type), width_(width) {
    if (!cage.graph().grid())
      fail<Error>("exchange_halos: the cage's graph is not a pattern::grid");
    if (width < 0) fail<Error>("exchange_halos: the width is ", width);
    // Even if it is abandoned, it has sent its borders, and the next exchange must not get old
    // ones.
    is_used_ = true;
  }

  /// Sends the borders of the tile of the next hosted vertex.
  void add(Plan& tile) {
    const Vertex v = cage_.hosted()[tiles_++];
    cage_.graph().grid()->for_each_neighbour(v, [&](Vertex other, int down, int right) {
      const auto border = [&] {
        return Parcel::pack(cage_.cal(), type_, tile, band(v, tile, down, right, 1), workspace);
      };
      Parcel::post(cage_, queue(other, -down, -right), Parcel::or_failure(border, error_));
      expect(queue(v, down, right), other);
      sides_.push_back({v, &tile, down, right});
    });
  }

 private:
  struct Side {
    Vertex vertex;
    const Plan* tile;
    int down;
    int right;
  };

  /// The nine sides of a tile have the ids -1 to -9, since those from 0 up are the edges'.
  static Queue queue(Vertex to, int down, int right) { return {to, -(3 * down + right + 5)}; }

  /// The cells on one side of a tile: its halo if `depth` is 0, what lies just inside if 1.
  Box band(Vertex v, const Plan& tile, int down, int right, Index depth) const {
    Box box = tile.whole();
    if (std::min(box.extent[0], box.extent[1]) / 3 < width_) {
      fail<ShapeError>(name_, ": the tile of vertex ", v, " has shape ", tile.shape(),
                       ", which is too small for halos of width ", width_);
    }
    for (const auto& [axis, step] : {std::pair(0, down), std::pair(1, right)}) {
      const Index extent = box.extent[axis];
      box.offset[axis] = step == 0  ? width_
                         : step < 0 ? depth * width_
                                    : extent - (depth + 1) * width_;
      box.extent[axis] = step == 0 ? extent - 2 * width_ : width_;
    }
    return box;
  }

  void deliver(std::span<Plan*> parcels) override {
    if (error_) std::rethrow_exception(error_);
    std::vector<Box> halos;
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      const Side& side = sides_[i];
      const Box& halo = halos.emplace_back(band(side.vertex, *side.tile, side.down, side.right, 0));
      if (halo.extent == parcels[i]->whole().extent) continue;
      fail<ShapeError>(name_, ": vertex ", sources_[i], " sent a border of shape ",
                       parcels[i]->shape(), " for a halo of shape ", halo.shape(), " on vertex ",
                       side.vertex);
    }
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      if (halos[i].size() == 0) continue;
      parcels[i]->fill(parcels[i]->whole(), sides_[i].tile->read(halos[i], workspace), workspace);
    }
  }

  Index width_;
  std::exception_ptr error_;
  std::size_t tiles_ = 0;
  std::vector<Side> sides_;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
