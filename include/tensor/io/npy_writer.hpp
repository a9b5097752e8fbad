#pragma once

#include <expr/engine/schedule/schedule.hpp>
#include <tensor/io/npy_header.hpp>

#include <optional>

namespace weft::inline WEFT_TARGET::detail {

/// The bytes of a `.npy` file, a piece at a time. Nothing is evaluated before it is asked for.
class NpyEncoder {
 public:
  /// `plan` lives in `scratch`.
  NpyEncoder(Plan& plan, TypeCode type, Scratch& scratch)
      : plan_(plan),
        scratch_(scratch),
        all_(plan.whole()),
        left_(all_.size()),
        fortran_(!is_dense(Order::rows) && is_dense(Order::columns)),
        header_(format_npy_header(type, plan.shape(), fortran_)) {
    check_shape("save", plan.shape(), 2 * type.size);
  }

  /// Only the elements, in row-major order, as other formats hold them.
  NpyEncoder(Plan& plan, Scratch& scratch)
      : plan_(plan),
        scratch_(scratch),
        all_(plan.whole()),
        left_(all_.size()),
        fortran_(false),
        started_(true) {}

  Index size() const { return std::ssize(header_) + all_.size() * plan_.element().size; }

  /// The next bytes, which last until the next call; none at the end.
  std::span<const std::byte> next() {
    if (!std::exchange(started_, true)) return std::as_bytes(std::span(header_));
    if (left_ == 0) return {};
    if (fortran_ || is_dense(Order::rows)) return take(memory().data, left_);
    if (!evaluator_) begin_evaluation();
    const Box box = Tiling(all_, piece_.extent)[pieces_done_++];
    evaluator_->write(window_on(plan_, box, Strided::dense(buffer_, plan_.element(), box)), box);
    return take(buffer_, box.size());
  }

 private:
  enum class Order { rows, columns };

  const Strided& memory() const { return static_cast<const MemoryPlan&>(plan_).memory; }

  /// Whether the elements lie in memory as a file could have them.
  bool is_dense(Order order) const {
    if (plan_.role() != Plan::Role::memory) return false;
    Index expected = plan_.element().size;
    for (int i = 0; i < all_.rank && left_ > 0; ++i) {
      const int axis = order == Order::columns ? i : all_.rank - 1 - i;
      if (all_.extent[axis] != 1 && memory().stride[axis] != expected) return false;
      expected *= all_.extent[axis];
    }
    return true;
  }

  /// A piece should still be in cache when it is written, unless threads, stages or a transposed
  /// operand need more rows.
  void begin_evaluation() {
    evaluator_.emplace(plan_, scratch_).begin();
    Dims grain{};
    plan_.prefer(grain);
    const Index element = plan_.element().size;
    Index wanted = tuning::least_saved_bytes / element * threads_for(plan_.work());
    for (int axis = 0; axis + 1 < all_.rank; ++axis) {
      const Index row = std::min(all_.size_from(axis + 1), tuning::most_saved_bytes);
      if (grain[axis] > 1) wanted = std::max(wanted, row * cache_line / element);
    }
    if (evaluator_->has_stages() && all_.rank > 0) wanted = 4 * std::max(wanted, all_.size_from(1));
    piece_ = all_;
    piece_.extent =
        tile_extents(all_, Dims{}, std::min(wanted, tuning::most_saved_bytes / element));
    buffer_ = scratch_.take(piece_.size() * element);
  }

  std::span<const std::byte> take(const std::byte* elements, Index count) {
    left_ -= count;
    return {elements, static_cast<std::size_t>(count * plan_.element().size)};
  }

  Plan& plan_;
  Scratch& scratch_;
  Box all_;
  Index left_;
  bool fortran_;
  std::string header_;
  bool started_ = false;
  std::optional<Schedule> evaluator_;
  Box piece_;
  std::byte* buffer_ = nullptr;
  Index pieces_done_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
