// The random trees, with leaves that are views of arrays cut at random.
#include <boost/test/unit_test.hpp>
#include <tensor/dist/cal/threads.hpp>
#include <tensor/dist/global/statement.hpp>
#ifdef WEFT_TEST_MPI
#include <tensor/dist/cal/mpi.hpp>
#endif

#include <mutex>

#include "cases.hpp"
#include "generator.hpp"

BOOST_AUTO_TEST_SUITE(distributed_trees)

using namespace weft;
using namespace weft::test;
using namespace weft::detail::global;
using detail::Box;
using detail::MemoryPlan;
using detail::Plan;

void assign(Cal& cal, detail::FunctionRef<Plan&(detail::Scratch&)> to,
            detail::FunctionRef<Plan&(detail::Scratch&)> from) {
  Statement statement(cal, 0, true);
  statement.run([&] {
    Plan& destination = to(statement.scratch);
    statement.assign(destination, from(statement.scratch));
  });
}

/// Moves the leaves of a tree into distributed arrays. Leaves that are the same memory share one.
class Spreader {
 public:
  /// Which axes are cut depends on the seed alone; where, and who holds what, on the peers too.
  Spreader(Cal& cal, Int seed) : cal_(cal), dice_(seed), placing_(seed * 100 + cal.size()) {}

  Plan& operator()(MemoryPlan& memory, detail::Scratch& scratch) {
    Ints key(memory.shape().begin(), memory.shape().end());
    key.insert(key.end(), memory.memory.stride.begin(), memory.memory.stride.end());
    key.push_back(reinterpret_cast<Int>(memory.memory.data));
    const auto [place, is_new] = leaves_.try_emplace(key);
    Leaf& leaf = place->second;
    const auto plan = [&](detail::Scratch& s) -> Plan& {
      return view_plan(memory.shape(), *leaf.array, leaf.first.data(), leaf.steps.data(), s);
    };
    if (is_new && (is_writing || !dice_.one_in(4))) {
      embed(memory, leaf);
      assign(cal_, plan, [&](detail::Scratch& s) -> Plan& {
        return s.make<MemoryPlan>(memory.shape(), memory.memory);
      });
    }
    return leaf.array ? plan(scratch) : memory;
  }

  bool is_writing = true;

 private:
  struct Leaf {
    SharedArray array;
    Ints first, steps;
  };

  /// Half of the leaves are all of their array; the others are slices of it, in any order of axes.
  void embed(const MemoryPlan& memory, Leaf& leaf) {
    const int rank = memory.rank();
    const bool plain = rank > 0 && dice_.one_in(2);
    const Ints order =
        dice_.order(rank + (rank == 0 || (!plain && dice_.one_in(4))), plain ? 1 << 30 : 2);
    Ints shape(order.size(), 2);
    leaf.first.assign(order.size(), 1);
    leaf.steps.assign(order.size() * rank, 0);
    for (int axis = 0; axis < rank; ++axis) {
      const Int step = plain ? 1 : dice_.among({1, 1, 1, 1, -1, 2, -3}),
                before = plain ? 0 : dice_.below(2);
      const Int reach = std::max<Int>(std::abs(step) * (memory.shape()[axis] - 1) + 1, 0);
      shape[order[axis]] = before + reach + (plain ? 0 : dice_.below(2));
      leaf.first[order[axis]] = before + (step < 0 ? reach - 1 : 0);
      leaf.steps[order[axis] * rank + axis] = step;
    }
    const detail::AxisSet cut =
        dice_.one_in(2) ? 1 : dice_.between(1, detail::all_axes(std::ssize(shape)));
    Partition partition = Partition::even(Box(shape), cut, cal_, dice_.among({1, 4, 64}));
    if (placing_.one_in(2)) scramble(partition);
    Statement statement(cal_, 0, true);
    leaf.array = statement.make(partition, memory.element(), detail::Contents::zero);
    Statement::keep(*leaf.array);
  }

  void scramble(Partition& partition) {
    Int cells = 1;
    for (int axis = 0; axis < partition.whole.rank; ++axis) {
      if (!detail::contains(partition.cut, axis)) continue;
      auto& seams = partition.seams[axis] = {0, partition.whole.extent[axis]};
      for (int more = placing_.below(cells > 6 ? 2 : 5); more > 0; --more)
        seams.push_back(placing_.between(0, seams[1]));
      std::sort(seams.begin(), seams.end());
      cells *= partition.parts(axis);
    }
    partition.hosts.resize(cells);
    for (int& host : partition.hosts) host = placing_.below(cal_.size());
  }

  Cal& cal_;
  plain::Dice dice_, placing_;
  std::map<Ints, Leaf> leaves_;
};

/// One random assignment, to distributed arrays or to memory on every peer.
class Case {
 public:
  explicit Case(Int seed)
      : seed_(seed),
        limit_(seed % 200 == 0  ? 300'000
               : seed % 10 == 0 ? 20'000
                                : 600),
        dice_(seed),
        generator_(dice_, limit_, 3 * limit_) {
    kind_ = Kind(
        dice_.among({uint8_kind, float_kind, float_kind, float_kind, index_kind, complex_kind}));
    shape_ = dice_.shape(dice_.among({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4}),
                         limit_ / dice_.among({1, 1, 2, 8, 64}));
    if (!dice_.one_in(4)) {
      destination_ =
          generator_.destination(kind_, shape_, static_cast<int>(dice_.among({0, 0, 0, 1, 2})));
      const Ints& offsets = destination_->expected.values;
      if (std::set(offsets.begin(), offsets.end()).size() < offsets.size()) destination_ = nullptr;
    }
    source_ = generator_.grow(kind_, dice_.one_in(6) ? generator_.operand_shape(shape_) : shape_,
                              dice_.below(6));
  }

  /// What the destination holds afterwards, if floats are divided by `divisor`.
  Pools::Bytes run(Cal& cal, int divisor) const {
    Pools pools(3 * limit_, divisor, 0);
    Spreader spreader(cal, seed_);
    pools.stand_in = std::ref(spreader);
    const detail::ErasedElement& element = *element_kind(kind_).layout;
    Pools::Bytes values(plain::size_of(shape_) * element.size);
    const auto result = [&](detail::Scratch& s) -> Plan& {
      return s.make<MemoryPlan>(shape_,
                                detail::Strided::dense(values.data(), element, Box(shape_)));
    };
    const auto to = [&](detail::Scratch& s) -> Plan& {
      return destination_ ? destination_->plan(pools, s) : result(s);
    };
    const auto from = [&](detail::Scratch& s) -> Plan& { return source_->plan(pools, s); };
    // Planning once beforehand makes the arrays, which takes statements of its own.
    detail::Scratch scratch;
    to(scratch);
    spreader.is_writing = false;
    from(scratch);
    assign(cal, to, from);
    if (destination_) assign(cal, result, to);
    return values;
  }

  Pools::Bytes expected() const {
    const Int size = element_kind(kind_).layout->size;
    Pools::Bytes values(plain::size_of(shape_) * size);
    std::byte* next = values.data();
    plain::visit(shape_, [&](const Ints& index) {
      element_kind(kind_).store(std::exchange(next, next + size), source_->expected[index], 1);
    });
    return values;
  }

  /// Zeros of either sign count as the same.
  bool agrees(const Pools::Bytes& values) const {
    const Pools::Bytes wanted = expected();
    if (kind_ != float_kind && kind_ != complex_kind) return values == wanted;
    const auto* floats = reinterpret_cast<const float*>(values.data());
    return std::equal(floats, floats + values.size() / sizeof(float),
                      reinterpret_cast<const float*>(wanted.data()));
  }

  /// Whether it may be refused, for needing all of an operand on one peer.
  bool is_large() const { return limit_ > detail::tuning::replicated_elements; }

  std::string text() const {
    return (destination_ ? destination_->text : "memory") + "\n=\n" + source_->text;
  }

 private:
  Int seed_, limit_;
  plain::Dice dice_;
  Generator generator_;
  Kind kind_;
  Ints shape_;
  Branch destination_, source_;
};

using Job = std::function<void(Cal&)>;

/// `launch(seed, job)` runs a job on some peers.
void check_trees(const std::function<void(Int, const Job&)>& launch) {
  int faults = 0;
  for (auto [seed, end] = seeds(700); seed < end && faults < 5; ++seed) {
    BOOST_TEST_CHECKPOINT("WEFT_SEED=" << seed);
    const Case one(seed);
    const bool rounds = one.text().find("float") != std::string::npos;
    Pools::Bytes alone;
    std::atomic<bool> is_right = true, is_steady = true;
    std::string fault;
    try {
      if (rounds) cal::run_threads(1, [&](Cal& cal) { alone = one.run(cal, 7); });
      launch(seed, [&](Cal& cal) {
        if (!one.agrees(one.run(cal, 1))) is_right = false;
        if (rounds && one.run(cal, 7) != alone) is_steady = false;
      });
      fault = !is_right ? "a value is wrong" : !is_steady ? "the bits depend on the peers" : "";
    } catch (const Error& error) {
      fault = error.what();
      if (one.is_large() && fault.find("would need all") != std::string::npos) fault = "";
    }
    faults += fault.empty() ? 0 : 1;
    BOOST_TEST(fault.empty(), "WEFT_SEED=" << seed << ": " << fault << "\n" << one.text());
  }
}

BOOST_AUTO_TEST_CASE(
    an_assignment_gives_what_a_plain_interpreter_does_with_the_same_bits_on_any_peers) {
#ifdef WEFT_TEST_MPI
  if (std::getenv("WEFT_TEST_ON_MPI") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    cal::Mpi ranks;
    return check_trees([&](Int /*seed*/, const Job& job) { job(ranks); });
  }
#endif
  check_trees([](Int seed, const Job& job) {
    cal::run_threads(seed % 7 == 0 ? 7 : static_cast<int>(2 + seed % 3), job);
  });
}

BOOST_AUTO_TEST_SUITE_END()
