#pragma once

#include <expr/plans/assign.hpp>
#include <tensor/dist/global/owners.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// The jobs of a statement in which the holders of a result compute it, and the arrays that they
/// leave. A pending stage is one that reads a cut array, and that a `Statement` has left to them.
class Jobs : public Peers {
 public:
  static constexpr int everyone = -1;

  /// An array that ends with the statement.
  const Array& temporary(Partition partition, const ErasedElement& element) {
    const Array& array = temporaries_.emplace_back(cal, std::move(partition), element,
                                                   next_address_, Contents::unset);
    next_address_ += array.bytes() + 1;
    share += array.share();
    return array;
  }

  /// The values of `plan` in an array with one cell for each peer, in order.
  const Array& evenly(Plan& plan, AxisSet cut) {
    Partition even = Partition::even(plan.whole(), cut, cal);
    const PartPlan* part = as_part(plan);
    if (part != nullptr && part->is_plain() && part->array.is_cut_like(even)) return part->array;
    const Array& array = temporary(std::move(even), plan.element());
    write(array_plan(array, scratch), plan, false);
    return array;
  }

  /// The axes on which the values of `plan` would be cut, whoever the peers are.
  AxisSet cut_of(const Plan& plan) {
    const Lead lead = lead_of(plan);
    return lead ? cut_of(plan, lead) : 0;
  }

  /// The lead of a job.
  Lead lead_of(Needs needs, const Box& space) {
    Lead lead;
    Index most = 0;
    needs(space, [&](const Plan& source, const Box& box) {
      const PartPlan* part = PartPlan::of(source);
      const Note* note = part == nullptr ? &note_on(*as_stage(source)) : nullptr;
      if (note != nullptr && !note->lead) return;
      const Index weight =
          std::max({lead.weight, source.size(), note != nullptr ? note->lead.weight : 0});
      if (&source == lead.plan) {
        lead.read = around(lead.read, box);
      } else if (source.size() > std::exchange(most, std::max(most, source.size()))) {
        lead = {&source, note != nullptr ? note->cut : part->cut(),
                note != nullptr ? note->lead.array : &part->array, box};
      }
      lead.weight = weight;
    });
    return lead;
  }

  /// Does the local work with which a job ends.
  void finish(bool is_last, FunctionRef<void()> work) {
    if (is_last && !may_fail_) end_rounds();
    work();
    if (is_last && may_fail_) round();
  }

 protected:
  Jobs(Cal& peer, bool may_fail) : Peers(peer, "distributed statement"), may_fail_(may_fail) {}

  /// The arrays of one statement lie above all others in the imaginary memory.
  static constexpr Index temporaries_address = Index{1} << 60;

  /// What is known of a stage and its copies. One without a lead is the engine's to compute.
  struct Note {
    bool is_settled = false;
    Lead lead;
    AxisSet cut = 0;
    const Array* result = nullptr;
  };

  Note& note_on(const Stage& stage) { return notes_[stage.identity.number()]; }

  Lead lead_of(const Plan& plan) {
    return lead_of([&](const Box& box, Plan::Request visit) { reach(plan, box, visit); },
                   plan.whole());
  }

  /// The axes on which to cut the values of `plan`, so that least has to move.
  AxisSet cut_of(const Plan& plan, const Lead& lead, bool is_stage = false) {
    if (const PartPlan* part = as_part(plan); part != nullptr && part->cut() != 0)
      return part->cut();
    const auto needs = [&](const Box& box, Plan::Request visit) { reach(plan, box, visit); };
    const Box all = plan.whole();
    if (const AxisSet cut = lead.followers(needs, all, lead.cut); cut != 0) return cut;
    if (lead.read.size() <= tuning::replicated_elements) {
      return is_stage || plan.size() <= tuning::replicated_elements ? 0
                                                                    : 1U << longest_of(~0U, all);
    }
    if (const AxisSet other = lead.followers(needs, all, ~0U); other != 0)
      return 1U << longest_of(other, all);
    fail<Error>("a ", plan.name(), " of shape ", plan.shape(), " would need all ", lead.read.size(),
                " elements of a distributed operand on one peer; assign that to a Tensor first, if "
                "it fits");
  }

  Partition partition_for(const Plan& plan, AxisSet cut, const Lead& lead) const {
    const Array& like = *lead.array;
    bool fits = cut == like.cut;
    for (const int axis : Below(plan.rank()))
      fits = fits && (!contains(cut, axis) || plan.shape()[axis] == like.whole.extent[axis]);
    if (!fits) return Partition::even(plan.whole(), cut, cal, like.grain);
    return {plan.whole(), cut, like.seams, like.hosts, like.grain};
  }

  const Array& computed(Plan& plan, AxisSet cut, const Lead& lead) {
    const Array& array = temporary(partition_for(plan, cut, lead), plan.element());
    write(array_plan(array, scratch), plan, false);
    return array;
  }

  /// Replaces a stage by its result, which is computed now unless that of a copy has been.
  void compute(Stage& stage) {
    if (stage.stand_in != nullptr) return;
    Note& note = note_on(stage);
    if (note.result == nullptr) note.result = &computed(stage, note.cut, note.lead);
    stage.replace_by(array_plan(*note.result, scratch));
  }

  void compute_pending(Plan& plan) {
    for_each_source(plan, [&](Plan& source) {
      if (Stage* stage = as_stage(source))
        note_on(*stage).lead ? compute(*stage) : compute_pending(stage->body);
    });
  }

  void write(Plan& destination, Plan& source, bool is_last) {
    if (!destination.is_cut()) return write_whole(destination, source, everyone, is_last);
    const PartPlan* part = PartPlan::of(destination);
    const AxisSet cut = part != nullptr && part->is_plain() ? part->array.cut : 0;
    for (;;) {
      Stage* const top = source.is_cut() ? as_stage(source) : nullptr;
      const Note* note = top != nullptr ? &note_on(*top) : nullptr;
      const bool writes_itself =
          note != nullptr && note->lead && note->result == nullptr && note->cut == cut;
      Schedule schedule(source, scratch, writes_itself);
      schedule.decide(true);
      std::vector<Stage*> along, first;
      sort_stages(schedule.root(), cut, true, along, first);
      for (Stage* stage : first) compute(*stage);
      if (!first.empty()) continue;
      std::optional<Grid> blocks;
      if (writes_itself || !along.empty()) {
        const Lead lead = lead_of(source);
        blocks = Grid::of_blocks(destination.whole(), cut, std::max(lead.weight, source.size()),
                                 part->array.grain);
      }
      if (log != nullptr)
        *log +=
            message(schedule.root().name(), " ", source.shape(), " by the holders of the result: ");
      OwnersAssignment assignment(*this, destination, schedule, along, blocks);
      assignment.fetch();
      // Some reducers check their inputs.
      may_fail_ |= is_last && blocks.has_value();
      return finish(is_last, [&] { assignment.compute(); });
    }
  }

  /// A job that `root`, or everyone, does whole.
  void write_whole(Plan& destination, Plan& source, int root, bool is_last) {
    Stage* const top = source.is_cut() ? as_stage(source) : nullptr;
    const bool is_own_stage =
        top != nullptr && note_on(*top).cut == 0 && note_on(*top).result == nullptr;
    Plan& body = is_own_stage ? top->body : source;
    compute_pending(body);
    open_parts(body, is_own_stage ? PartPlan::Mode::steady : PartPlan::Mode::quick);
    const auto needs = [&](const Box& box, Plan::Request visit) { reach(body, box, visit); };
    Fetch fetch(*this);
    const bool reads_parts = static_cast<bool>(lead_of(body));
    for (int worker = 0; reads_parts && worker < cal.size(); ++worker) {
      if (root == everyone || worker == root) fetch.add(needs, source.whole(), worker);
    }
    if (reads_parts || !has_met) {
      if (log != nullptr)
        *log += message(body.name(), " ", source.shape(), " whole on each peer: ");
      fetch.run();
    }
    finish(is_last, [&] {
      if (log == nullptr && (root == everyone || root == cal.rank()))
        assign_plans(destination, source, scratch);
    });
  }

 private:
  /// Sorts the pending stages under `plan` into those that can be computed with the rows of a job
  /// that is `cut`, and those that must come `first`, the deepest at the front.
  void sort_stages(Plan& plan, AxisSet cut, bool is_in_job, std::vector<Stage*>& along,
                   std::vector<Stage*>& first) {
    for_each_source(plan, [&](Plan& source) {
      Stage* const stage = as_stage(source);
      if (stage == nullptr) return;
      const Note& note = note_on(*stage);
      const Stage& decided = *stage->first;
      if (!note.lead)
        return sort_stages(stage->body, decided.blockwise ? cut : 0, is_in_job, along, first);
      const bool follows = decided.blockwise && note.result == nullptr && note.cut == cut &&
                           cut >> decided.shared == 0;
      if (&decided == stage && note.result == nullptr)
        sort_stages(stage->body, cut, is_in_job && follows, along, first);
      if (is_in_job ? !follows : !decided.blockwise) first.push_back(stage);
      if (is_in_job && follows && &decided == stage) along.push_back(stage);
    });
  }

  bool may_fail_;
  std::map<Index, Note> notes_;
  std::list<Array> temporaries_;
  Index next_address_ = temporaries_address;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
