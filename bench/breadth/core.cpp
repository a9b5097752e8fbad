#include <harness/breadth.hpp>

void bench::add_rows() {
  ROW("copy", numbers, "a.copy()", a);
  ROW("add", numbers, "a + b", a + b);
  ROW("add", u8, "a + b", a + b);
  ROW("divide", floats, "a / p", a / p);
  ROW("less", f32, "a < b", a < b);
  ROW("where", f32, "np.where(mask, a, b)", where(mask, a, b));
  ROW("cast", u8, "a.astype(np.float32)", cast<float>(a));
  ROW("sum", numbers, "a.sum()", sum(a));
  ROW("sum 0", floats, "a.sum(0)", sum(a, 0));
  ROW("sum 1", floats, "a.sum(1)", sum(a, 1));
  ROW("max 0", numbers, "a.max(0)", max(a, 0));
  ROW("max 1", numbers, "a.max(1)", max(a, 1));
  ROW("argmin 0", f32, "a.argmin(0)", argmin(a, 0));
  ROW("argmin 1", f32, "a.argmin(1)", argmin(a, 1));
  ROW("var 1", f32, "a.var(1)", var(a, 1));
  ROW("any 1", f32, "mask.any(1)", any(mask, 1));
  ROW("any 1 of none", f32, "(a > 5).any(1)", any(a > 5, 1));
  ROW("centre 0", f32, "a - a.mean(0)", a - mean(a, 0));
  ROW("centre 1", f32, "a - a.mean(1, keepdims=True)", a - mean(a, 1, keepdims));
  ROW("concat 0", f32, "np.concatenate([a, b], 0)", concat<0>(a, b));
  ROW("concat 1", f32, "np.concatenate([a, b], 1)", concat<1>(a, b));
  ROW("stack 2", f32, "np.stack([a, b], 2)", stack<2>(a, b));
  ROW("transpose", f32, "a.T.copy()", transpose(a));
  ROW_IN_PLACE("+=", f32, "out += a", out += a);
}
