#include <support/check.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(schedules)
using namespace weft;
using namespace weft::test;
using detail::Remedy;

template <class Destination, class Source>
Remedy remedy(Destination&& destination, const Source& source) {
  detail::Scratch scratch;
  const auto& target = destination.node();
  return detail::Assignment(detail::plans_of(scratch, target),
                            detail::plans_of(scratch, source.node()), scratch)
      .remedy();
}

BOOST_AUTO_TEST_CASE(overlap_gives_what_evaluating_first_would) {
  Tensor<float, 1> a = {0, 1, 2, 3, 4};
  a = a(range(2, _));
  BOOST_TEST(equals(a, {2, 3, 4}));
  a(_) = concat<0>(a(range(1, _)), a(range(_, 1)));
  BOOST_TEST(equals(a, {3, 4, 2}));
  a += a(range(_, _, -1));
  BOOST_TEST(equals(a, {5, 8, 5}));

  for (const Index n : {3, 1200}) {
    const auto before = sample<float>({n, n});
    auto m = before;
    m = transpose(m) + m;
    BOOST_TEST(equals(m, transpose(before) + before));
    m = before;
    m -= m(0, _);
    BOOST_TEST(equals(m, before - before(0, _)));
    m = before;
    m -= max(transpose(m), 1, keepdims);
    BOOST_TEST(equals(m, before - max(transpose(before), 1, keepdims)));
    m = before;
    m(_, 0) = sum(m, 0);
    BOOST_TEST(equals(m(_, 0), sum(before, 0)));
  }
}

BOOST_AUTO_TEST_CASE(only_a_real_hazard_costs_a_copy) {
  auto a = sample<float>({300, 200});
  BOOST_TEST((remedy(a, a + a) == Remedy::none));
  BOOST_TEST((remedy(a, a - sum(a, 0)) == Remedy::none));
  BOOST_TEST((remedy(a, a - max(a, 1, keepdims)) == Remedy::none));
  BOOST_TEST((remedy(a(_, 0), a(_, 1)) == Remedy::none));
  BOOST_TEST((remedy(a(_, range(100)), a(_, range(100, _))) == Remedy::none));
  BOOST_TEST((remedy(a(_, range(0, _, 2)), a(_, range(1, _, 2))) == Remedy::none));
  BOOST_TEST((remedy(a, a - a(0, _)) == Remedy::copy_operands));
  BOOST_TEST((remedy(a(range(1, _), _), a(range(_, -1), _)) == Remedy::temporary));
}

BOOST_AUTO_TEST_CASE(the_overlap_test_is_exact_on_small_views) {
  std::minstd_rand random(5);
  std::vector<float> memory(400);
  const auto any_view = [&] {
    const auto pick = [&](int low, int high) { return low + Index(random() % (high - low + 1)); };
    return view(memory.data() + pick(180, 220), {pick(1, 5), pick(1, 5)},
                {pick(-20, 20), pick(-9, 9)});
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const auto a = any_view();
    const auto b = any_view();
    bool shared = false;
    for_each_index(a.shape(), [&](const Shape<2>& i) {
      for_each_index(b.shape(), [&](const Shape<2>& j) { shared |= &at(a, i) == &at(b, j); });
    });
    detail::Scratch scratch;
    detail::Destinations written(detail::plans_of(scratch, a.node()), scratch);
    BOOST_REQUIRE(written.endanger_any_of(b.node().plan(scratch), false) == shared);
  }
}

struct Counted {
  std::atomic<Index>* reads;
  float operator()(float x) const { return ++*reads, x; }
};

BOOST_AUTO_TEST_CASE(reductions_and_cached_expressions_are_computed_once) {
  for (const Shape<2> shape : {Shape<2>{3, 5}, {700, 300}, {2, 300000}}) {
    const auto x = sample<float>({shape[0], shape[1]});
    std::atomic<Index> reads = 0;
    const auto counted = map(Counted{&reads}, x);
    for (const int axis : {0, 1}) {
      const auto top = max(counted, axis, keepdims);
      const auto plain = eval(max(x, axis, keepdims));
      BOOST_TEST(equals(x - top - top, x - plain - plain));
      BOOST_TEST(reads.exchange(0) == x.size());

      const auto c = cache(counted);
      BOOST_TEST(equals(c - max(c, axis, keepdims), x - plain));
      BOOST_TEST(reads.exchange(0) == x.size());
      BOOST_TEST(equals(c - max(c, axis, keepdims) - sum(c), x - plain - eval(sum(x))));
      BOOST_TEST(reads.exchange(0) == x.size());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
