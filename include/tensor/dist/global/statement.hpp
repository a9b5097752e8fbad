#pragma once

#include <tensor/dist/global/jobs.hpp>
#include <tensor/dist/global/relay_scan.hpp>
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
    if (destination.is_cut()) return write(destination, from, true);
    // Each peer computes its part of a long formula before all of it travels.
    const Lead lead = lead_of(from);
    const bool is_long =
        lead && as_part(from) == nullptr && from.size() > tuning::replicated_elements;
    Plan& values = is_long ? array_plan(computed(from, cut_of(from, lead), lead), scratch) : from;
    share += destination.size() * destination.element().size;
    write_whole(destination, values, root, true);
  }

  /// Makes `array`, with the values of `source`, cut as its operands are. If none is cut, it is cut
  /// on the axes `otherwise`.
  void evaluate(Plan& source, AxisSet otherwise, SharedArray& array) {
    admit(source);
    if (source.size() > 0) settle(source);
    const Lead lead = lead_of(source);
    array = make(lead ? partition_for(source, cut_of(source, lead), lead)
                      : Partition::even(source.whole(), otherwise, cal),
                 source.element(), Contents::unset);
    source.size() == 0 ? void(round()) : write(array_plan(*array, scratch), source, true);
  }

  /// An array that outlives the statement, once `keep` has been called.
  SharedArray make(Partition partition, const ErasedElement& element, Contents contents) {
    agree_on(partition.whole);
    agree_on(partition.cut);
    const auto array = std::make_shared<Array>(cal, std::move(partition), element,
                                               cal.state().array_bytes, contents);
    share += (*counted_.insert(counted_.end(), array.get()))->share();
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
      if (std::ranges::count(counted_, &part.array) == 0)
        share += (*counted_.insert(counted_.end(), &part.array))->share();
      if (cal.size() == 1) return;
      agree_on(position_value(part.image.memory.data));
      for (const int axis : Below(part.rank()))
        agree_on(part.image.memory.stride[axis] ^ part.shape()[axis] << 32);
    });
    agree_on(plan.whole());
    // Shifts and axes show in what one element reads.
    if (cal.size() > 1 && plan.size() > 0) agree_on_reads(plan, each_of(plan.whole())[0]);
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
    const std::string_view kind = body.name();
    if (kind == "reduce") {
      note.result = summed(stage, ReduceSummation(static_cast<ReducePlan&>(body)), lead);
    } else if (kind == "product" && static_cast<ProductPlan&>(body).divides_depth()) {
      note.result = summed(stage, ProductSummation(static_cast<ProductPlan&>(body)), lead);
    } else if (kind == "gather") {
      note.result = gathered(stage, lead);
    } else if (kind == "scan") {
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
    const RelayScan scan(plan, cal);
    const int axis = plan.order().axis;
    if (plan.grain() == whole_axis || plan.length() == 0 ||
        stage.shape()[axis] < stage.shape()[longest_of(~0U, stage.whole())])
      return nullptr;
    const auto needs = [&](const Box& box, Plan::Request visit) { scan.needs(box, visit); };
    if (lead.followers(needs, stage.whole(), lead.cut) != 1U << axis) return nullptr;
    compute_pending(stage.body);
    describe(stage, " along a cut axis, a peer at a time");
    const Array& result = temporary(scan.partition(lead.array->grain), stage.element());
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
  std::vector<const Array*> counted_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
