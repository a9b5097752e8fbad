#pragma once

#include <tensor/algorithm/sort.hpp>
#include <tensor/dist/functions/samples.hpp>
#include <tensor/dist/global/part.hpp>
#include <tensor/storage/view.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// Sorts a vector that has one cell for each peer, into one that is cut alike.
///
/// Samples give each peer a range of keys. The elements are dealt to those peers a piece at a time,
/// and each sorts what it gets. That is only nearly its share, so the ends then move to its
/// neighbours.
template <class T>
class SampleSort {
 public:
  SampleSort(Statement& statement, const Array& line, Order order)
      : statement_(statement),
        cal_(statement.cal),
        line_(line),
        own_(line.box_of(cal_.rank())),
        values_(own_part<T, 1>(line).data()),
        order_(order),
        share_(ceil_div(line.whole.size(), cal_.size())),
        piece_(std::max(cal_.chunk_bytes(), cal_.size() * tuning::least_dealt_bytes) /
               Index{sizeof(T)}) {}

  SharedArray run() {
    choose_splitters();
    // How many elements of each piece go to each peer, and how many in all.
    std::vector<Index> dealt(ceil_div(share_, piece_) * cal_.size()), counts(cal_.size());
    for (Index first = 0, *row = dealt.data(); first < share_;
         first += piece_, row += cal_.size()) {
      for_each_host(first, [row](Index host, T /*value*/) { ++row[host]; });
      for (const int peer : Below(counts.size())) counts[peer] += row[peer];
    }
    const std::vector<Index> starts = starts_of_senders(counts);
    statement_.add_up(counts);
    std::vector<Index> seams(cal_.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), seams.begin() + 1);
    const Box got = line_.whole.clipped(0, seams[cal_.rank()], seams[cal_.rank() + 1]);

    // The result keeps the memory in which it was sorted, unless much of that would be wasted.
    const bool is_near = 4 * around(got, own_).size() <= 5 * own_.size();
    const Slab room = Slab::fresh(is_near ? around(got, own_) : got, erased<T>, Contents::unset);
    std::vector<Slab> slabs;
    if (is_near && own_.size() > 0)
      slabs = {{own_, room.memory.within(room.box, own_), room.owner}};
    SharedArray result = statement_.make(line_, erased<T>, Contents::unset, std::move(slabs));
    T* const sorted = reinterpret_cast<T*>(room.memory.within(room.box, got).data);
    deal(dealt.data(), sorted, starts);
    sort_in_place(sorted, got.size());
    even_out(sorted, seams, own_part<T, 1>(*result).data());
    return result;
  }

 private:
  static std::uint64_t key_of(T value, Order order) {
    return sort_key(static_cast<Computed<T>>(value), order);
  }

  /// A splitter is a key and a position. That divides equal elements too, and keeps their order.
  void choose_splitters() {
    const Index wanted = std::max(
        std::min(static_cast<Index>(std::sqrt(share_)), tuning::most_samples / cal_.size()),
        tuning::least_samples);
    auto samples =
        samples_of_all(statement_, own_.size(), std::max<Index>(share_ / wanted, 1), [&](Index i) {
          return std::array{key_of(values_[i], order_),
                            static_cast<std::uint64_t>(own_.offset[0] + i)};
        });
    keys_.assign(std::bit_ceil(static_cast<unsigned>(cal_.size())), UINT64_MAX);
    positions_ = keys_;
    std::ranges::sort(samples);
    for (int peer = 1; peer < cal_.size() && !samples.empty(); ++peer) {
      const auto [key, position] = samples[samples.size() * peer / cal_.size()];
      keys_[peer] = key, positions_[peer] = position;
    }
  }

  /// Calls `visit(host, value)` for this peer's elements in one piece. A few hundred binary
  /// searches go in step, so that they are vectorised.
  void for_each_host(Index first, const auto& visit) const {
    constexpr Index together = 256;
    const std::uint64_t *const keys = keys_.data(), *const positions = positions_.data();
    const Order order = order_;
    for (const Index end = std::min(first + piece_, own_.size()); first < end; first += together) {
      const Index count = std::min(together, end - first);
      const T* const values = values_ + first;
      const auto start = static_cast<std::uint64_t>(own_.offset[0] + first);
      const auto reaches = [&](Index i, Index peer) {
        const std::uint64_t key = key_of(values[i], order);
        return (key > keys[peer]) | ((key == keys[peer]) & (start + i >= positions[peer]));
      };
      Index hosts[together];
      const Index half = std::ssize(keys_) / 2;
      vector_loop(count, [&](Index i) { hosts[i] = reaches(i, half) ? half : 0; });
      for (Index step = half / 2; step > 0; step /= 2)
        vector_loop(count,
                    [&](Index i) { hosts[i] += step & -Index{reaches(i, hosts[i] + step)}; });
      for (Index i = 0; i < count; ++i) visit(hosts[i], values[i]);
    }
  }

  /// Where the elements from each peer will start among those that this one gets.
  std::vector<Index> starts_of_senders(const std::vector<Index>& counts) const {
    std::vector<Message> notes(counts.size(), Message(sizeof(Index)));
    for (const int peer : Below(notes.size())) store_element(notes[peer].data(), counts[peer]);
    statement_.all_to_all(notes);
    std::vector<Index> starts{0};
    for (const Message& note : notes)
      starts.push_back(starts.back() + load_element<Index>(note.data()));
    return starts;
  }

  void deal(const Index* counts, T* got, std::vector<Index> next) const {
    std::vector<Message> runs(cal_.size());
    std::vector<T*> ends(runs.size());
    for (Index first = 0; first < share_; first += piece_) {
      for (const int peer : Below(runs.size())) {
        runs[peer] = cal_.allocate(*counts++ * sizeof(T));
        ends[peer] = reinterpret_cast<T*>(runs[peer].data());
      }
      for_each_host(first, [to = ends.data()](Index host, T value) { *to[host]++ = value; });
      statement_.all_to_all(runs);
      for (const int peer : Below(runs.size())) {
        const Message run = std::move(runs[peer]);
        dist::MessageWriter{bytes_at(got + next[peer])}.put(run.data(), run.size());
        next[peer] += static_cast<Index>(run.size() / sizeof(T));
      }
    }
  }

  void sort_in_place(T* values, Index count) const {
    if constexpr (std::same_as<T, Computed<T>>) {
      if (count > 0) sort_lines(values, 1, count, order_, statement_.scratch);
    } else {
      view(values, {count}) = sort(view(values, {count}), 0, order_);
    }
  }

  /// Moves elements that are divided at `seams` to where the line has its own.
  void even_out(const T* sorted, const std::vector<Index>& seams, T* result) const {
    const int rank = cal_.rank();
    const auto common = [&](int from, int to) {
      return line_.box_of(to).clipped(0, seams[from], seams[from + 1]);
    };
    const auto source = [&](const Box& box) { return sorted + (box.offset[0] - seams[rank]); };
    std::vector<Letter> outgoing, incoming;
    for (int peer = 0; peer < cal_.size(); ++peer) {
      if (const Box box = common(rank, peer); peer != rank && box.size() > 0) {
        outgoing.push_back({peer, 0, cal_.allocate(box.size() * sizeof(T))});
        std::memcpy(outgoing.back().message.data(), source(box), box.size() * sizeof(T));
      }
      if (peer != rank && common(peer, rank).size() > 0) incoming.push_back({peer});
    }
    statement_.round(outgoing, incoming);
    const auto place = [&](const Box& box, const void* values) {
      T* const to = result + (box.offset[0] - own_.offset[0]);
      if (to != values) std::memcpy(bytes_at(to), values, box.size() * sizeof(T));
    };
    if (const Box kept = common(rank, rank); kept.size() > 0) place(kept, source(kept));
    for (const Letter& letter : incoming) place(common(letter.peer, rank), letter.message.data());
  }

  Statement& statement_;
  Cal& cal_;
  const Array& line_;
  Box own_;
  const T* values_;
  Order order_;
  /// The most elements on a peer, and those that it deals in a round.
  Index share_, piece_;
  /// The splitter at which each peer but peer 0 starts, and then some that no element reaches.
  std::vector<std::uint64_t> keys_, positions_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
