#include "kernels.hpp"

namespace {

void axpy(Vector& y, const Vector& a, const Vector& b) { y = 2 * a + b; }
void swish(Vector& y, const Vector& x) { y = x / (1 + exp(-x)); }
void distance(Vector& y, const Vector& a, const Vector& b) { y(0) = sum(abs(a - b)).item(); }
void centred(Matrix& y, const Matrix& x) { y = x - mean(x, 0); }
void channel(Bytes& y, const Bytes& pixels) { y = pixels(weft::_, weft::range(1)); }

}  // namespace

WEFT_KERNELS(Kernels, axpy, swish, distance, centred, channel);
