#pragma once

#include <tensor/dist/global/cut_scan.hpp>
#include <tensor/dist/global/jobs.hpp>
#include <tensor/dist/global/rows.hpp>
#include <tensor/dist/global/sums.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// One statement on distributed arrays, as a sequence of jobs.
///
/// A stage that sums over a cut axis, or gathers along one, is a job of its own. Any other is
/// pending: it is computed with the rows of its user if it can be, and else into an array. A stage
/// that has been computed is replaced by its result, so the job above it sees only views.
class Statement : public Jobs {
 public:
  /// `formula` tells the types of the statement from those of others. If it `may_fail` on some
  /// peers only, it ends with a round.
  Statement(Cal& peer, std::uint64_t formula, bool may_fail) : Jobs(peer, may_fail) {
    agree_on(formula);
  }

  /// Writes `source`, broadcast, to views of cut arrays, or to memory on `root`.
  void assign(Plan& destination, Plan& source, int root = everyone) {
    Plan& from = broadcast_plan(source, destination.shape(), scratch);
    admit(destination);
    admit(from);
    if (destination.size() == 0) return void(round());
    if (destination.is_cut()) check_all_cut(destination);
    settle(from);
    deliver(destination, from, root, true);
  }

  /// Writes each source in turn, as if all had been evaluated first. It edits the list of sources.
  void assign_together(std::span<Plan* const> destinations, std::span<Plan*> sources) {
    std::vector<std::size_t> live;
    for (const int i : Below(sources.size())) {
      sources[i] = &broadcast_plan(*sources[i], destinations[i]->shape(), scratch);
      admit(*destinations[i]);
      admit(*sources[i]);
      if (destinations[i]->is_cut()) check_all_cut(*destinations[i]);
      if (destinations[i]->size() > 0) live.push_back(i);
    }
    if (live.empty()) return void(round());
    for (const std::size_t i : live) {
      Plan*& source = sources[i];
      Destinations earlier(destinations.first(i), scratch);
      if (is_read(earlier, *destinations[i])) fail<Error>("together: the destinations overlap");
      settle(*source);
      compute_pending(*source);
      if (!is_read(earlier, *source)) continue;
      const AxisSet otherwise = source->size() > tuning::replicated_elements ? 1 : 0;
      Plan& copy =
          array_plan(temporary(partition_of(*source, otherwise), source->element()), scratch);
      write(copy, *std::exchange(source, &copy), false);
    }
    for (const std::size_t i : live)
      deliver(*destinations[i], *sources[i], everyone, i == live.back());
  }

  /// Makes `array`, with the values of `source`, cut as its operands are. If none is cut, it is cut
  /// on the axes `otherwise`.
  void evaluate(Plan& source, AxisSet otherwise, SharedArray& array) {
    admit(source);
    if (source.size() > 0) settle(source);
    // The result of a stage that was a job of its own needs no copy.
    if (const PartPlan* part = as_part(source);
        part != nullptr && part->is_plain() && part->array.address >= temporaries_address) {
      array = make(part->array, source.element(), Contents::unset, part->array.slabs);
      return void(round());
    }
    array = make(partition_of(source, otherwise), source.element(), Contents::unset);
    source.size() == 0 ? void(round()) : write(array_plan(*array, scratch), source, true);
  }

  /// An array that outlives the statement, once `keep` has been called for each in the same order.
  SharedArray make(Partition partition, const ErasedElement& element, Contents contents,
                   std::vector<Slab> slabs = {}) {
    agree_on(partition.whole);
    agree_on(partition.cut);
    SharedArray array(std::make_unique<Array>(cal, std::move(partition), element,
                                              cal.state().array_bytes + made_bytes_, contents,
                                              std::move(slabs)));
    made_bytes_ += array->bytes() + 1;
    count(*array);
    return array;
  }

  /// Called when the statement that made `array` has succeeded, as it then has on every peer.
  static void keep(const Array& array) {
    Index& used = array.cal->state().array_bytes;
    used = (used + array.bytes() + 1) % temporaries_address;
  }

  /// Checks that `plan` belongs to these peers, and has them agree on what it reads.
  void admit(Plan& plan) {
    for_each_part(plan, [&](const PartPlan& part) {
      if (part.array.cal != &cal)
        fail<Error>("the arrays of one statement belong to different Cals");
      if (cal.size() == 1) return;
      count(part.array);
      agree_on(position_value(part.image.memory.data));
      for (const int axis : Below(part.rank()))
        agree_on(part.image.memory.stride[axis] ^ part.shape()[axis] << 32);
    });
    if (cal.size() == 1) return;
    Box first = plan.whole();
    agree_on(first);
    // Shifts and axes show in what one element reads.
    std::fill_n(first.extent.begin(), first.rank, 1);
    if (plan.size() > 0) agree_on_reads(plan, first);
  }

  /// The values of `plan` in an array that is cut, which is its own if it has one.
  const Array& stored(Plan& plan) {
    admit(plan);
    if (plan.size() > 0) settle(plan);
    if (const PartPlan* part = as_part(plan); part != nullptr && part->is_plain())
      return part->array;
    const Lead lead = lead_of(plan);
    return lead ? computed(plan, cut_of(plan, lead), lead) : evenly(plan, 0);
  }

  /// The plan of a node, in which every stage that reads a cut array has been computed.
  Plan& open(const auto& node) {
    Plan& plan = node.plan(scratch);
    admit(plan);
    settle(plan);
    compute_pending(plan);
    return plan;
  }

 private:
  /// Adds an array to `share`, once.
  void count(const Array& array) {
    for (const Counted* each = counted_; each != nullptr; each = each->next) {
      if (each->array == &array) return;
    }
    counted_ = &scratch.make<Counted>(Counted{&array, counted_});
    share += array.share();
  }

  Partition partition_of(const Plan& source, AxisSet otherwise) {
    const Lead lead = lead_of(source);
    return lead ? partition_for(source, cut_of(source, lead), lead)
                : Partition::even(source.whole(), otherwise, cal);
  }

  /// Writes a source that is settled, and has the shape of its destination.
  void deliver(Plan& destination, Plan& from, int root, bool is_last) {
    if (destination.is_cut()) return write(destination, from, is_last);
    // Each peer computes its part of a long formula before all of it travels.
    const Lead lead = from.size() > tuning::replicated_elements && as_part(from) == nullptr
                          ? lead_of(from)
                          : Lead();
    Plan& values = lead ? array_plan(computed(from, cut_of(from, lead), lead), scratch) : from;
    share += destination.size() * destination.element().size;
    write_whole(destination, values, root, is_last);
  }

  /// Whether `plan`, or a stage that it has yet to compute, reads what is `written`.
  static bool is_read(Destinations& written, Plan& plan) {
    bool found = written.endanger_any_of(plan, false);
    for_each_leaf(plan, 0, [&](Plan& leaf, int /*shared*/) {
      if (const Stage* stage = as_stage(leaf)) found = found || is_read(written, stage->body);
    });
    return found;
  }

  void agree_on_reads(const Plan& plan, const Box& box) {
    reach(plan, box, [&](const Plan& source, const Box& part) {
      agree_on(part);
      if (const Stage* stage = as_stage(source)) agree_on_reads(stage->body, part);
    });
  }

  static void check_all_cut(Plan& destination) {
    if (PartPlan::of(destination) != nullptr) return;
    destination.for_each_child([](Plan& child, int /*shared*/) {
      if (!child.is_cut())
        fail<Error>("assign: a destination cannot be partly distributed and partly local");
      check_all_cut(child);
    });
  }

  void describe(const Stage& stage, const char* how) const {
    if (log != nullptr) *log += message(stage.body.name(), " ", stage.shape(), how, ": ");
  }

  /// Takes note of the stages of `plan`, from the bottom up, and computes those that cannot wait.
  void settle(Plan& plan) {
    for_each_source(plan, [&](Plan& source) {
      Stage* const stage = as_stage(source);
      if (stage == nullptr) return;
      if (stage->size() == 0)
        return stage->replace_by(
            scratch.make<MemoryPlan>(stage->shape(), Strided{nullptr, &stage->element()}));
      Note& note = note_on(*stage);
      if (note.result == nullptr) settle(stage->body);
      if (as_part(stage->body) != nullptr) return stage->replace_by(stage->body);
      if (!std::exchange(note.is_settled, true)) classify(*stage, note);
      if (note.result != nullptr) compute(*stage);
    });
  }

  void classify(Stage& stage, Note& note) {
    Plan& body = stage.body;
    const Lead lead = note.lead = lead_of(body);
    if (!lead) return;
    const Plan::Family family = body.family();
    if (family == Plan::Family::reduce) {
      note.result = summed(stage, ReduceSummation(static_cast<ReducePlan&>(body)), lead);
    } else if (family == Plan::Family::product && static_cast<ProductPlan&>(body).divides_depth()) {
      note.result = summed(stage, ProductSummation(static_cast<ProductPlan&>(body)), lead);
    } else if (family == Plan::Family::take) {
      note.result = gathered(stage, lead);
    } else if (family == Plan::Family::scan) {
      note.result = scanned(stage, lead);
    }
    if (note.result != nullptr) return;
    note.cut = cut_of(body, lead, true);
    if (note.cut == 0) compute(stage);
  }

  /// The result of a stage that sums over a cut axis; or null.
  template <class Sum>
  const Array* summed(Stage& stage, Sum&& sum, const Lead& lead) {
    const auto needs = [&](const Box& box, Plan::Request visit) { sum.needs(box, visit); };
    AxisSet cut = lead.followers(needs, sum.space, lead.cut);
    // One row of a matrix that is cut into rows is still best summed where it lies.
    if (cut == 0) cut = lead.followers(needs, sum.space, ~0U) & sum.summed;
    const bool is_large = stage.size() > tuning::replicated_elements &&
                          ((cut & ~sum.summed) != 0 || 2 * stage.size() > lead.weight);
    if ((cut & sum.summed) == 0 || is_large) return nullptr;
    compute_pending(stage.body);
    describe(stage, " over a cut axis");
    const Array& result = temporary(Partition::even(stage.whole(), 0, cal), stage.element());
    sum.results = result.slabs[0].memory.data;
    open_parts(stage.body, PartPlan::Mode::steady);
    if (log == nullptr) prepared(stage.body, scratch);
    sum.run(*this, sum.divisible(cut), lead);
    return &result;
  }

  /// The result of a scan along the only cut axis, unless the lines are so many that it is better
  /// to cut between them; or null.
  const Array* scanned(Stage& stage, const Lead& lead) {
    const auto& plan = static_cast<const ScanPlan&>(stage.body);
    const int axis = plan.order().axis;
    if (plan.grain() == whole_axis || plan.length() == 0 ||
        stage.shape()[axis] < stage.shape()[longest_of(~0U, stage.whole())])
      return nullptr;
    const CutScan scan(plan, cal, lead.array->grain);
    const auto needs = [&](const Box& box, Plan::Request visit) { scan.needs(box, visit); };
    AxisSet cut = lead.followers(needs, stage.whole(), lead.cut);
    // One long row of a matrix that is cut into rows must be divided all the same.
    if (cut == 0 && stage.size() > tuning::replicated_elements)
      cut = lead.followers(needs, stage.whole(), ~0U);
    if (cut != 1U << axis) return nullptr;
    compute_pending(stage.body);
    describe(stage,
             scan.takes_turns() ? " along a cut axis, a peer at a time" : " along a cut axis");
    const Array& result = temporary(scan.partition(), stage.element());
    open_parts(stage.body, PartPlan::Mode::steady);
    if (log == nullptr) prepared(stage.body, scratch);
    scan.run(*this, result);
    return &result;
  }

  /// The result of a gather along a cut axis; or null.
  const Array* gathered(Stage& stage, const Lead& lead) {
    const auto& take = static_cast<const TakePlan&>(stage.body);
    Indexing how = take.indexing();
    Plan *table = nullptr, *indices = nullptr;
    // Children come last first.
    take.for_each_child(
        [&](Plan& child, int /*shared*/) { (indices == nullptr ? indices : table) = &child; });
    const Lead of_table = lead_of(*table), of_indices = lead_of(*indices);
    if (!of_table || !contains(cut_of(*table, of_table), how.axis)) return nullptr;
    // The result is cut as the indices are, on one axis.
    const AxisSet wanted = of_indices ? cut_of(*indices, of_indices)
                           : stage.size() > tuning::replicated_elements ? ~0U
                                                                        : 0;
    const int axis = longest_of(wanted, indices->whole());
    const AxisSet cut = axis >= 0 && indices->shape()[axis] > 1 ? 1U << axis : 0;
    const Array &rows = evenly(*table, 1U << how.axis), &places = evenly(*indices, cut);
    const Array& result = temporary(
        Partition::even(stage.whole(), cut << how.first, cal, lead.array->grain), stage.element());
    describe(stage, " along a cut axis");
    if (log != nullptr) return *log += "fetches the rows that the indices name\n", &result;
    const Scratch::Scope scope(scratch);
    const Box own = places.box_of(cut == 0 ? 0 : cal.rank());
    const auto list = scratch.array<Index>(own.size());
    if (!list.empty()) std::memcpy(list.data(), places.slabs[0].memory.data, list.size_bytes());
    MemoryPlan& small = RowFetch(*this, rows, how, list).run();
    if (list.empty()) return &result;
    how.extent = small.shape()[how.axis];
    MemoryPlan chosen =
        window_on(*indices, own, Strided::dense(list.data(), indices->element(), own));
    const Slab& slab = result.slabs[0];
    transfer_in_tasks(TakePlan(stage.shape(), how, take.row_kernel(), small, chosen, false),
                      window_on(stage, slab.box, slab.memory), slab.box, true, scratch);
    return &result;
  }

  /// The arrays that are in `share`.
  struct Counted {
    const Array* array;
    const Counted* next;
  };
  const Counted* counted_ = nullptr;
  Index made_bytes_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
