#include <support/check.hpp>

#include <boost/test/unit_test.hpp>

#include <sys/wait.h>

#include <cfenv>
#include <csignal>
#include <thread>

#include "fenced.hpp"

BOOST_AUTO_TEST_SUITE(user_threads)

using namespace weft;
using namespace weft::test;

/// Large enough for threads, with rounding, and with a stage of each kind.
auto shared_formula() {
  const Tensor<float, 2> x = sample<float>({700, 500}) / 7;
  const auto c = cache(x * 2 + flip(x));
  return cumsum(c - sum(c, 1, keepdims), 0) - sum(c, 0);
}

bool same_bits(const Tensor<float, 2>& a, const Tensor<float, 2>& b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
}

BOOST_AUTO_TEST_CASE(many_threads_copy_and_evaluate_one_expression) {
  const auto e = shared_formula();
  const auto expected = eval(e);
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      const Threads own(1 + i % 3);
      const std::vector copies(2000, e);
      right += same_bits(copies.back(), expected) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  BOOST_TEST(right == 8);
  BOOST_TEST(same_bits(e, expected));
}

BOOST_AUTO_TEST_CASE(storage_is_released_when_the_last_thread_lets_go) {
  const auto storage = std::make_shared<int>();
  {
    const auto owner = detail::Owner::of(storage);
    const auto copy_often = [&] {
      for (int i = 0; i < 2000; ++i) std::vector<detail::Owner>(1000, owner).clear();
    };
    std::thread other(copy_often);
    copy_often();
    other.join();
    BOOST_TEST(storage.use_count() == 2);
  }
  BOOST_TEST(storage.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(owners_that_change_threads_release_their_storage_once_and_last) {
  const auto storage = std::make_shared<int>();
  for (int round = 0; round < 400; ++round) {
    // Some owners are made at home and dropped abroad, and some the other way round.
    std::vector<detail::Owner> kept(1 + round % 3, detail::Owner::of(storage));
    std::vector<detail::Owner> sent(1 + round % 4, kept[0]), returned;
    std::atomic<bool> started = false;
    std::thread other([&, given = std::move(sent)]() mutable {
      returned.assign(round % 2, given[0]);
      started = true;
      given.clear();
    });
    while (!started) std::this_thread::yield();
    kept.clear();
    other.join();
    if (!returned.empty()) BOOST_REQUIRE(storage.use_count() == 2);
    returned.clear();
    // Two last owners that go at the same instant leave it to the next allocation.
    for (int i = 0; i < 100 && storage.use_count() > 1; ++i) zeros({1});
    BOOST_REQUIRE(storage.use_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_tensor_from_another_thread_is_released_at_once) {
  const auto storage = std::make_shared<int>();
  detail::Owner owner;
  std::thread([&] { owner = detail::Owner::of(storage); }).join();
  auto copy = owner;
  owner = {};
  BOOST_TEST(copy.is_last());
  copy = {};
  BOOST_TEST(storage.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(threads_write_interleaved_columns_of_one_tensor) {
  auto bytes = zeros<std::uint8_t>({5000, 3});
  std::vector<std::thread> threads;
  for (int column = 0; column < 3; ++column) {
    threads.emplace_back([&, column] {
      for (int i = 0; i < 200; ++i) bytes(_, column) += 1;
    });
  }
  for (std::thread& thread : threads) thread.join();
  BOOST_TEST(std::count(bytes.begin(), bytes.end(), 200) == bytes.size());
}

BOOST_AUTO_TEST_CASE(a_mask_or_indices_touch_only_the_elements_that_they_choose) {
  // The first of these floats lies in a guard page.
  const Fenced memory(1000);
  const auto a = view(reinterpret_cast<float*>(memory.begin()) - 1, {200});
  const auto others = a(range(1, _));
  a(arange(200) > 0) = 1;
  BOOST_TEST(sum(others).item() == 199);
  const auto halves = concat<0>(a(range(100, _)), a(range(100)));
  halves(arange(100)) = 2;
  BOOST_TEST(sum(others).item() == 299);
}

#ifdef _OPENMP
BOOST_AUTO_TEST_CASE(each_member_of_the_callers_team_gets_a_whole_result) {
  const auto e = shared_formula();
  const auto expected = eval(e);
  const Threads three(3);
  const int levels = omp_get_max_active_levels();
  for (const int team : {1, 3}) {
    std::atomic<int> right = 0;
    std::atomic<int> deepest = 0;
    const auto spy = [&](float x) { return omp_get_level() > 1 ? deepest = 2 : 0, x; };
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(team)
    right += same_bits(map(spy, e), expected) ? 1 : 0;
    omp_set_max_active_levels(levels);
    BOOST_TEST(right == team);
    BOOST_TEST(deepest == 0, "a team was started inside the caller's");
  }
}

BOOST_AUTO_TEST_CASE(a_forked_child_computes_without_the_threads_of_its_parent) {
  const Threads two(2);
  const auto a = ones<float>({3'000'000});
  BOOST_TEST(sum(a).item() == 3e6);
  if (fork() == 0) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(20);
    _exit(sum(a).item() == 3e6 ? 0 : 1);
  }
  int status = -1;
  wait(&status);
  BOOST_TEST(status == 0);
}

BOOST_AUTO_TEST_CASE(workers_round_as_their_caller_does) {
  const Threads two(2);
  const auto a = ones<float>({3'000'000});
  const auto tiny = full({3'000'000}, 1e-10F);
  BOOST_TEST(all(eval(a + tiny) == 1));
  std::fesetround(FE_UPWARD);
  const auto upward = eval(a + tiny);
  std::fesetround(FE_TONEAREST);
  BOOST_TEST(all(upward > 1));
  BOOST_TEST(all(eval(a + tiny) == 1));
}

#ifdef __SSE__
BOOST_AUTO_TEST_CASE(workers_flush_to_zero_if_their_caller_does) {
  const Threads two(2);
  const auto tiny = full({3'000'000}, 1e-30F);
  BOOST_TEST(all(eval(tiny * 1e-10F) > 0));
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  const auto flushed = eval(tiny * 1e-10F);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
  BOOST_TEST(all(flushed == 0));
}
#endif
#endif

BOOST_AUTO_TEST_CASE(a_function_may_itself_evaluate_expressions) {
  const Threads three(3);
  const auto table = ones<float>({40, 50});
  const auto x = sample<float>({70'000});
  const auto inner = [&](float value) {
    return value == 9 ? sum(table - sum(table, 1, keepdims)).item() : value;
  };
  BOOST_TEST(
      matches(map(inner, x), x.shape(), [&](Index i) { return x(i) == 9 ? -49.0F * 2000 : x(i); }));
}

BOOST_AUTO_TEST_SUITE_END()
