#pragma once

#include <expr/core/function_ref.hpp>
#include <tensor/dist/cal/collective.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A collective of one exchange. Each peer's `work(records)` lists some plain records, and all get
/// everyone's, in rank order. All throw if any work does, or if they `describe` different terms.
template <class Record>
std::vector<Record> agree(Cal& cal, Word name, FunctionRef<void(Terms&)> describe,
                          const auto& work) {
  struct Agreement final : Collective {
    using Collective::ballot_, Collective::body_offset, Collective::Collective,
        Collective::new_ballot;
    Routine run() override { return exchange(ballot_); }
    void describe(Terms& terms) const override { (*description)(terms); }

    FunctionRef<void(Terms&)>* description = nullptr;
  } agreement(cal, name);
  agreement.description = &describe;
  std::vector<Record> records;
  agreement.attempt([&] {
    work(records);
    agreement.ballot_ = agreement.new_ballot(records.size() * sizeof(Record));
    MessageWriter{agreement.ballot_.data() + Agreement::body_offset}.put(
        records.data(), records.size() * sizeof(Record));
  });
  agreement.run_to_end();
  records.clear();
  for (MessageReader in(agreement.ballot_, Agreement::body_offset); in.more();)
    records.push_back(in.get<Record>());
  return records;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
