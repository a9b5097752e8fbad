// error: weft: this would need all of a distributed array on each peer
#include <tensor/dist.hpp>

auto order_of(const weft::Distributed<float, 1>& x) { return weft::argsort(x); }
