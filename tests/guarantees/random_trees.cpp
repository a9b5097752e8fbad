#include <support/check.hpp>

#include <boost/test/unit_test.hpp>

#include "cases.hpp"
#include "generator.hpp"

BOOST_AUTO_TEST_SUITE(random_trees)

using namespace weft;
using namespace weft::test;

/// The memory for trees of up to `limit` elements a node.
struct Scale {
  Int limit;
  Int capacity = detail::round_up(3 * limit, 4096);
  Pools whole_numbers{capacity, 1, 0}, fractions{capacity, 7, 0}, misaligned{capacity, 7, 1};
};

bool has_repeats(Ints offsets) {
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

/// One random assignment: to a destination, to some indices of one, under a mask, or to two
/// together.
class Case {
 public:
  Case(Int seed, Scale& scale)
      : dice_(seed), scale_(scale), generator_(dice_, scale.limit, scale.capacity) {
    kind_ = Kind(dice_.among({uint8_kind, int16_kind, float_kind, float_kind, float_kind,
                              index_kind, index_kind, complex_kind}));
    const Ints shape = dice_.shape(dice_.among({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5}),
                                   scale.limit / dice_.among({1, 1, 2, 8, 64, 512}));
    if ((dice_.one_in(10) && scatter(shape)) || (dice_.one_in(20) && mask(shape))) return;
    add(shape, destination(shape));
    if (!dice_.one_in(3)) return;
    Ints second = shape;
    if (dice_.one_in(3)) second.resize(dice_.below(shape.size() + 1));
    if (plain::size_of(second) > scale.limit) return;
    const Branch other = destination(second);
    Ints both = offsets_;
    both.insert(both.end(), other->expected.values.begin(), other->expected.values.end());
    if (!has_repeats(both)) add(second, other);
  }

  /// What went wrong, or nothing.
  std::string fault() {
    for (const int threads : {1, 3}) {
      const bool twice = run(scale_.whole_numbers, threads);
      std::string found =
          difference(scale_.whole_numbers, kind_, offsets_, values_, indices_ != nullptr);
      if (twice) found += "something is computed twice";
      if (!found.empty()) return detail::message(found, " on ", threads, " threads");
    }
    if (text().find("float") == std::string::npos) return "";
    run(scale_.fractions, 1);
    run(scale_.misaligned, 3);
    const bool same = scale_.fractions.collect(kind_) == scale_.misaligned.collect(kind_);
    return same ? "" : "the bits depend on the threads or the alignment";
  }

  std::string text() const {
    std::string all = indices_ ? "at " + indices_->text + "\n" : "";
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      all += destinations_[i]->text + "\n=\n" + (sources_.empty() ? "masked" : sources_[i]->text) +
             "\n";
    }
    return all;
  }

 private:
  Branch destination(const Ints& shape) {
    return generator_.destination(kind_, shape, static_cast<int>(dice_.among({0, 0, 0, 1, 2})));
  }

  void add(const Ints& shape, const Branch& to, const plain::Array* offsets = nullptr) {
    const Branch from = generator_.grow(
        kind_, dice_.one_in(6) ? generator_.operand_shape(shape) : shape, dice_.below(6));
    destinations_.push_back(to);
    sources_.push_back(from);
    plain::visit(shape, [&](const Ints& index) {
      offsets_.push_back((offsets != nullptr ? *offsets : to->expected)[index]);
      values_.push_back(from->expected[index]);
    });
  }

  bool scatter(const Ints& shape) {
    choice_ = generator_.choice(shape);
    const Branch table = destination(choice_.table);
    // A table that shows an element twice has no one meaning.
    if (has_repeats(table->expected.values)) return false;
    indices_ = generator_.indices(choice_.indices, choice_.how.extent, 1);
    const plain::Array chosen = choice_.of(shape, table->expected, indices_->expected);
    scattered_ = shape;
    add(shape, table, &chosen);
    return true;
  }

  bool mask(const Ints& shape) {
    destinations_.push_back(destination(shape));
    const Int chance = dice_.among({1, 50, 99});
    for (const Int offset : destinations_[0]->expected.values) {
      if (flags_.emplace_back(dice_.below(100) < chance) == 0) continue;
      offsets_.push_back(offset);
      values_.push_back(masked_value);
    }
    return true;
  }

  /// Returns whether it computed something twice.
  bool run(Pools& pools, int count) {
    const Threads threads(count);
    detail::Scratch scratch;
    const auto to = plans_of(destinations_, pools, scratch);
    const auto from = plans_of(sources_, pools, scratch);
    if (indices_) {
      put_plans(scattered_, choice_.how, element_kind(kind_).scatter, *to[0],
                indices_->plan(pools, scratch), *from[0], scratch);
    } else if (from.empty()) {
      std::byte value[16];
      element_kind(kind_).store(value, masked_value, pools.divisor);
      write_flagged(*to[0], {value, element_kind(kind_).layout},
                    detail::Strided::dense(flags_.data(), detail::erased<bool>, to[0]->whole()),
                    scratch);
    } else {
      assign_jointly(to, from, scratch);
    }
    return generator_.recomputed();
  }

  static constexpr Int masked_value = 99;

  plain::Dice dice_;
  Scale& scale_;
  Generator generator_;
  Kind kind_;
  std::vector<Branch> destinations_, sources_;
  Generator::Choice choice_{};
  Branch indices_;
  Ints scattered_, offsets_, values_;
  std::vector<std::uint8_t> flags_;
};

BOOST_AUTO_TEST_CASE(an_assignment_gives_what_a_plain_interpreter_does) {
  // Around a batch, a buffered box, and a thread's task.
  Scale small{600}, medium{20'000}, large{300'000};
  int faults = 0;
  for (auto [seed, end] = seeds(4000); seed < end && faults < 5; ++seed) {
    Case one(seed, seed % 50 == 0 ? large : seed % 5 == 0 ? medium : small);
    BOOST_TEST_CHECKPOINT("WEFT_SEED=" << seed);
    const std::string fault = one.fault();
    faults += fault.empty() ? 0 : 1;
    BOOST_TEST(fault.empty(), "WEFT_SEED=" << seed << ": " << fault << "\n" << one.text());
  }
}

BOOST_AUTO_TEST_SUITE_END()
