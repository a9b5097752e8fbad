#include <harness/eigen_array.hpp>

#include <hwy/contrib/sort/vqsort.h>

void bench::add_rows() {
  row<"sort", V, V>([](V& y, auto& x) {
    static const hwy::Sorter sorter;
    y = x;
    sorter(y.data(), y.size(), hwy::SortAscending());
  });
}
