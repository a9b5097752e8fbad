#pragma once

#include <expr/engine/copy/indexed.hpp>
#include <expr/engine/loops/inputs.hpp>
#include <expr/engine/schedule/stage.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// How the axes of a gather's result lie in its table and in its indices. The indices replace the
/// table's axis by `span` axes, and their own axes start at the result's axis `first`: `take` has
/// `first == axis`, and `take_along_axis` has `first == 0` and `span == 1`. Extents of 1 stretch.
struct Indexing : IndexedAxis {
  int span;
  int first;
  /// Set for indices that came from a mask, and so cannot be out of range.
  bool valid = false;

  /// The result's axis for an axis of the table other than the indexed one.
  WEFT_DEVICE int result_axis(int own) const { return own < axis ? own : own + span - 1; }

  /// What `box` may touch of a table: all of the indexed axis.
  Box table_box(const Box& box, std::span<const Index> shape) const {
    Box part(shape);
    for (int own = 0; own < part.rank; ++own) {
      if (own != axis) follow(part, own, box, result_axis(own));
    }
    return part;
  }

  Box index_box(const Box& box, std::span<const Index> shape) const {
    Box part(shape);
    for (int own = 0; own < part.rank; ++own) follow(part, own, box, first + own);
    return part;
  }

  /// Moves the elements of `box` between `list` and `table`. Both plans give what is asked of them.
  void copy(IndexedKernel kernel, const Box& box, const Strided& list, const Plan& table,
            const Plan& indices, Scratch& scratch) const {
    const Strided values = table.read(table_box(box, table.shape()), scratch);
    Strided spread{values.data, values.element};
    for (int own = 0; own < table.rank(); ++own) {
      if (own != axis && table.shape()[own] != 1)
        spread.stride[result_axis(own)] = values.stride[own];
    }
    const Strided chosen = indices.read(index_box(box, indices.shape()), scratch);
    Strided choices{chosen.data, chosen.element};
    for (int own = 0; own < indices.rank(); ++own) {
      if (indices.shape()[own] != 1) choices.stride[first + own] = chosen.stride[own];
    }
    copy_indexed(kernel, box, list, spread, choices, *this, values.stride[axis]);
  }

 private:
  static void follow(Box& part, int own, const Box& box, int other) {
    if (part.extent[own] == 1) return;
    part.offset[own] = box.offset[other];
    part.extent[own] = box.extent[other];
  }
};

/// The elements of a table at some indices.
class TakePlan final : public Plan {
 public:
  /// `table` lends all its elements, unless it is `sparse`.
  TakePlan(std::span<const Index> shape, const Indexing& how, IndexedKernel kernel, Plan& table,
           Plan& indices, bool sparse)
      : Plan(shape, table.element(), sparse ? 2 * tuning::work_per_call : 4),
        how_(how),
        kernel_(kernel),
        table_(table),
        indices_(indices),
        sparse_(sparse) {
    mark_as(Family::take);
    adopt(table, how.axis);
    adopt(indices, how.first == 0 ? rank() : 0);
    add_work(-table.work());
  }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    const Scratch::Scope scope(scratch);
    const Box wanted = how_.index_box(box, indices_.shape());
    const Index most = sparse_                          ? 1
                       : indices_.role() == Role::other ? tuning::buffered_box
                                                        : INT64_MAX;
    if (wanted.size() > most) {
      int own = 0;
      while (wanted.extent[own] == 1) ++own;
      const Loan cut =
          Loan::after_cut(how_.first + own, wanted.offset[own] + wanted.extent[own] / 2);
      fill(cut.before(box), out, scratch);
      fill(cut.after(box), out.within(box, cut.after(box)), scratch);
    } else if (sparse_) {
      fill_slice(box, load_element<Index>(indices_.read(wanted, scratch).data), out, scratch);
    } else {
      how_.copy(kernel_, box, out, table_, indices_, scratch);
    }
  }

  /// Boxes should hold whole rows, since a row has one index or reads one row of the table.
  void prefer(Dims& grain) const override {
    if (rank() > 0) grain[rank() - 1] = whole_axis;
  }

  void ask(const Box& box, Request request) const override {
    request(table_, how_.table_box(box, table_.shape()));
    request(indices_, how_.index_box(box, indices_.shape()));
  }

  const char* name() const override { return "gather"; }
  const Indexing& indexing() const { return how_; }
  IndexedKernel row_kernel() const { return kernel_; }

 private:
  /// Computes only the slice of the table at one index.
  void fill_slice(const Box& box, Index index, const Strided& out, Scratch& scratch) const {
    Box slice = how_.table_box(box, table_.shape());
    slice.offset[how_.axis] = how_.resolve(index);
    slice.extent[how_.axis] = 1;
    Strided memory{out.data, out.element};
    for (int own = 0; own < slice.rank; ++own) {
      if (own != how_.axis) memory.stride[own] = out.stride[how_.result_axis(own)];
    }
    table_.fill(slice, memory, scratch);
  }

  Indexing how_;
  IndexedKernel kernel_;
  const Plan& table_;
  const Plan& indices_;
  bool sparse_;
};

/// A table that is not in memory is computed once, unless so little of it is wanted that asking for
/// each slice costs less.
WEFT_ENGINE Plan& take_plan(std::span<const Index> shape, const Indexing& how, IndexedKernel kernel,
                            Plan& table, Plan& indices, const Identity& identity,
                            Scratch& scratch) {
  // Which rows of a cut table are needed is known only from the indices, so that is a stage.
  if (table.is_cut()) {
    Plan& stored = stage_plan(table, Identity(), scratch);
    return stage_plan(scratch.make<TakePlan>(shape, how, kernel, stored, indices, false), identity,
                      scratch);
  }
  const bool computed = table.role() == Plan::Role::other;
  const bool sparse =
      computed && indices.size() < (table.size() - product(shape)) / tuning::elements_per_call;
  Plan& source = computed && !sparse ? stage_plan(table, identity, scratch) : table;
  return scratch.make<TakePlan>(shape, how, kernel, source, indices, sparse);
}

}  // namespace weft::inline WEFT_TARGET::detail
