#pragma once

#include <tensor/dist/edges/reception.hpp>

#include <span>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Fills the outer `width` cells of each tile, on the grid's axes, from its neighbours' tiles.
class HaloExchange final : public Reception {
 public:
  HaloExchange(const Cage& cage, const TensorType& type, Index width)
      : Reception("exchange_halos", cage, type), width_(width) {
    if (!cage.graph().grid())
      fail<Error>("exchange_halos: the cage's graph is not a pattern::grid");
    if (type.rank < grid().rank())
      fail<ShapeError>("exchange_halos: a grid of rank ", grid().rank(),
                       " cannot take tiles of rank ", type.rank);
    if (width < 0) fail<Error>("exchange_halos: the width is ", width);
    // Even if it is abandoned, it has sent its borders, and the next exchange must not get old
    // ones.
    is_used_ = true;
  }

  /// Sends the borders of the tile of the next hosted vertex.
  void add(Plan& tile) {
    const Vertex v = cage_.hosted()[tiles_++];
    grid().for_each_neighbour(v, [&](Vertex other, int side) {
      const auto border = [&] {
        return Parcel::pack(cage_.cal(), type_, tile, band(v, tile, side, 1), workspace);
      };
      Parcel::post(cage_, queue(other, grid().sides() - 1 - side),
                   Parcel::or_failure(border, error_));
      expect(queue(v, side), other);
      sides_.push_back({v, &tile, side});
    });
  }

 private:
  struct Side {
    Vertex vertex;
    const Plan* tile;
    int number;
  };

  const Grid& grid() const { return *cage_.graph().grid(); }

  /// The sides of a tile have negative ids, since those from 0 up are the edges'.
  static Queue queue(Vertex to, int side) { return {to, -1 - side}; }

  /// The cells on one side of a tile: its halo if `depth` is 0, what lies just inside if 1.
  Box band(Vertex v, const Plan& tile, int side, Index depth) const {
    Box box = tile.whole();
    for (const int axis : Below(grid().rank())) {
      const Index extent = box.extent[axis], step = grid().step(side, axis);
      if (extent / 3 < width_) {
        fail<ShapeError>(name_, ": the tile of vertex ", v, " has shape ", tile.shape(),
                         ", which is too small for halos of width ", width_);
      }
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
      const Box& halo = halos.emplace_back(band(side.vertex, *side.tile, side.number, 0));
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
