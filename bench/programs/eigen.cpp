// The programs of driver/programs_loops.py with run-time sizes. No loop allocates.
#include <harness/eigen_array.hpp>

#include <Eigen/Geometry>
#include <Eigen/Jacobi>
#include <cmath>
#include <limits>
#include <numeric>

namespace bench {
namespace {

using Eigen::Index;
using Indices = Eigen::Array<Index, 1, Eigen::Dynamic>;
using IndexRows = Eigen::Array<Index, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr auto triangular_solve = [](V& x, const M& lower, const V& right) {
  x = right;
  for (Index i = 0; i < x.size(); ++i) {
    x(i) = (x(i) - (lower.row(i).head(i) * x.head(i)).sum()) / lower(i, i);
  }
  for (Index i = x.size() - 1; i >= 0; --i) {
    x(i) /= lower(i, i);
    x.head(i) -= x(i) * lower.row(i).head(i);
  }
};

constexpr auto gram_schmidt = [](M& q, const M& matrix) {
  q = matrix;
  for (Index k = 0; k < q.cols(); ++k) {
    q.col(k) /= q.col(k).matrix().norm();
    for (Index j = k + 1; j < q.cols(); ++j) q.col(j) -= (q.col(k) * q.col(j)).sum() * q.col(k);
  }
};

constexpr auto pivoted_lu = [](M& a, const M& matrix) {
  a = matrix;
  const Index n = a.rows();
  for (Index k = 0; k < n - 1; ++k) {
    Index below = 0;
    a.col(k).tail(n - k).abs().maxCoeff(&below);
    if (below != 0) a.row(k).swap(a.row(k + below));
    const Index rest = n - k - 1;
    a.col(k).tail(rest) /= a(k, k);
    for (Index i = k + 1; i < n; ++i) a.row(i).tail(rest) -= a(i, k) * a.row(k).tail(rest);
  }
};

constexpr auto durbin = [](V& y, const V& r) {
  V reversed(r.size());
  Real alpha = -r(0), beta = 1;
  y(0) = alpha;
  for (Index k = 1; k < r.size(); ++k) {
    beta *= 1 - alpha * alpha;
    alpha = -(r(k) + (r.head(k).reverse() * y.head(k)).sum()) / beta;
    reversed.head(k) = y.head(k).reverse();
    y.head(k) += alpha * reversed.head(k);
    y(k) = alpha;
  }
};

constexpr auto sparse_rows = [](V& y, const V& values, const Indices& columns,
                                const Indices& offsets, const V& x) {
  for (Index i = 0; i < y.size(); ++i) {
    const Index first = offsets(i), count = offsets(i + 1) - first;
    y(i) = (values.segment(first, count) * x(columns.segment(first, count))).sum();
  }
};

constexpr auto viterbi = [](Indices& path, const M& incoming, const M& emission,
                            const Indices& observed) {
  IndexRows back(observed.size(), incoming.rows());
  V score = emission.row(observed(0));
  V best(score.size());
  for (Index t = 1; t < observed.size(); ++t) {
    for (Index s = 0; s < best.size(); ++s) {
      best(s) = (incoming.row(s) + score).maxCoeff(&back(t, s));
    }
    score = best + emission.row(observed(t));
  }
  score.maxCoeff(&path(observed.size() - 1));
  for (Index t = observed.size() - 1; t > 0; --t) path(t - 1) = back(t, path(t));
};

constexpr auto pair_forces = [](M& force, const M& x) {
  force.setZero();
  V d(x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      d = x.row(i) - x.row(j);
      const Real r2 = d.square().sum();
      if (r2 < 9) {
        const Real s = 1 / (r2 * r2 * r2);
        d *= 24 * s * (2 * s - 1) / r2;
        force.row(i) += d;
        force.row(j) -= d;
      }
    }
  }
};

// Eigen's cross takes only fixed sizes, so its two operands are cut to three elements.
constexpr auto mesh_normals = [](M& normals, const M& x, const IndexRows& faces) {
  normals.setZero();
  V normal(x.cols());
  for (Index f = 0; f < faces.rows(); ++f) {
    const auto corner = [&](Index k) { return x.row(faces(f, k)).head<3>().matrix(); };
    normal = (corner(1) - corner(0)).cross(corner(2) - corner(0));
    for (Index k = 0; k < 3; ++k) normals.row(faces(f, k)) += normal;
  }
  for (Index i = 0; i < x.rows(); ++i) normals.row(i) /= normals.row(i).matrix().norm();
};

constexpr auto logistic_sgd = [](V& w, const M& samples, const V& labels) {
  w.setZero();
  for (Index i = 0; i < labels.size(); ++i) {
    const Real error = 1 / (1 + std::exp(-(samples.row(i) * w).sum())) - labels(i);
    w -= 0.05 * (error * samples.row(i) + 0.001 * w);
  }
};

constexpr auto lorenz96 = [](V& x, const V& start) {
  const Index n = start.size();
  V ring(n + 3), k1(n), k2(n), k3(n), k4(n);
  // Eigen has no roll, so the state goes between copies of its two ends.
  const auto rate = [&](V& k, const auto& z) {
    ring.segment(2, n) = z;
    ring.head(2) = ring.segment(n, 2);
    ring(n + 2) = ring(2);
    k = (ring.tail(n) - ring.head(n)) * ring.segment(1, n) - ring.segment(2, n) + 8;
  };
  const Real h = 0.005;
  x = start;
  for (int step = 0; step < 200; ++step) {
    rate(k1, x);
    rate(k2, x + h / 2 * k1);
    rate(k3, x + h / 2 * k2);
    rate(k4, x + h * k3);
    x += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
};

constexpr auto knapsack = [](Indices& best, const Indices& sizes, const Indices& values) {
  best.setZero();
  Indices with_item(best.size());
  for (Index i = 0; i < sizes.size(); ++i) {
    const Index count = best.size() - sizes(i);
    with_item.head(count) = best.head(count) + values(i);
    best.tail(count) = best.tail(count).max(with_item.head(count));
  }
};

constexpr auto online_kmeans = [](M& centres, const M& points) {
  centres = points.topRows(10);
  V counts = V::Ones(10);
  V distances(10);
  for (Index i = 10; i < points.rows(); ++i) {
    for (Index c = 0; c < distances.size(); ++c) {
      distances(c) = (centres.row(c) - points.row(i)).square().sum();
    }
    Index nearest = 0;
    distances.minCoeff(&nearest);
    counts(nearest) += 1;
    centres.row(nearest) += (points.row(i) - centres.row(nearest)) / counts(nearest);
  }
};

// At these sizes `lazyProduct` spares Eigen the setting up of its blocked kernels.
constexpr auto kalman_filter = [](M& track, const M& motion, const M& sensors, const M& readings) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Vector = Eigen::Vector<Real, Eigen::Dynamic>;
  const Index n = motion.rows();
  const auto f = motion.matrix();
  const Matrix noise = 0.01 * Matrix::Identity(n, n);
  Matrix p = Matrix::Identity(n, n), moved(n, n);
  Vector x = Vector::Zero(n), predicted(n), spread(n), gain(n);
  for (Index t = 0; t < readings.rows(); ++t) {
    predicted = f.lazyProduct(x);
    x.swap(predicted);
    moved = f.lazyProduct(p);
    p = moved.lazyProduct(f.transpose()) + noise;
    for (Index s = 0; s < sensors.rows(); ++s) {
      const auto sensor = sensors.row(s).matrix();
      spread = p.lazyProduct(sensor.transpose());
      gain = spread / (sensor.dot(spread) + 0.25);
      x += (readings(t, s) - sensor.dot(x)) * gain;
      p.noalias() -= gain * spread.transpose();
    }
    track.row(t) = x.transpose();
  }
};

constexpr auto dijkstra = [](V& distance, const M& lengths) {
  const Real infinity = std::numeric_limits<Real>::infinity();
  Eigen::Array<bool, 1, Eigen::Dynamic> settled(distance.size());
  settled.setZero();
  distance.setConstant(infinity);
  distance(0) = 0;
  for (Index step = 0; step < distance.size(); ++step) {
    Index nearest = 0;
    settled.select(infinity, distance).minCoeff(&nearest);
    settled(nearest) = true;
    distance = distance.min(distance(nearest) + lengths.row(nearest));
  }
};

constexpr auto gillespie = [](V& times, const V& constants, const Indices& first,
                              const Indices& second, const M& changes, const M& draws) {
  V counts = V::Constant(changes.cols(), 200);
  V running(constants.size());
  // An indexed view would copy an array of indices, and so allocate, but not a map of it.
  const Eigen::Map<const Indices> a(first.data(), first.size()), b(second.data(), second.size());
  Real now = 0;
  for (Index event = 0; event < times.size(); ++event) {
    running = constants * counts(a) * counts(b);
    std::partial_sum(running.begin(), running.end(), running.begin());
    const Real total = running(running.size() - 1);
    counts += changes.row((running <= draws(event, 0) * total).count());
    now -= std::log(1 - draws(event, 1)) / total;
    times(event) = now;
  }
};

constexpr auto shallow_water = [](V& h, const V& start) {
  const Index n = start.size(), m = n - 2;
  h = start;
  V q = V::Zero(n), flux(n), next_h(n), next_q(n);
  for (int step = 0; step < 300; ++step) {
    const Real c = 0.45 / ((q / h).abs() + (9.81 * h).sqrt()).maxCoeff();
    flux = q * q / h + 4.905 * h * h;
    next_h.segment(1, m) = 0.5 * (h.tail(m) + h.head(m)) - c * (q.tail(m) - q.head(m));
    next_q.segment(1, m) = 0.5 * (q.tail(m) + q.head(m)) - c * (flux.tail(m) - flux.head(m));
    h.swap(next_h);
    q.swap(next_q);
    h(0) = h(1);
    h(n - 1) = h(n - 2);
    q(0) = -q(1);
    q(n - 1) = -q(n - 2);
  }
};

constexpr auto givens_qr = [](M& r, const M& matrix) {
  r = matrix;
  for (Index j = 0; j < r.cols(); ++j) {
    for (Index i = j + 1; i < r.rows(); ++i) {
      const Real length = std::sqrt(r(j, j) * r(j, j) + r(i, j) * r(i, j));
      const Eigen::JacobiRotation<Real> turn(r(j, j) / length, r(i, j) / length);
      r.matrix().rightCols(r.cols() - j).applyOnTheLeft(j, i, turn);
    }
  }
};

constexpr auto elman_network = [](M& states, const M& recurrent, const M& weights,
                                  const M& inputs) {
  Eigen::Vector<Real, Eigen::Dynamic> h(recurrent.rows()), drive(recurrent.rows());
  h.setZero();
  for (Index t = 0; t < inputs.rows(); ++t) {
    drive.noalias() =
        recurrent.matrix() * h + weights.matrix() * inputs.row(t).matrix().transpose();
    h = drive.array().tanh();
    states.row(t) = h.transpose();
  }
};

constexpr auto hmm_forward = [](M& beliefs, const M& moves, const M& emission,
                                const Indices& observed) {
  V belief = V::Ones(moves.rows()), moved(moves.rows());
  for (Index t = 0; t < observed.size(); ++t) {
    moved.matrix().noalias() = belief.matrix() * moves.matrix();
    belief = moved * emission.row(observed(t));
    belief /= belief.sum();
    beliefs.row(t) = belief;
  }
};

// Eigen writes the rows in order, so each is read before it is overwritten.
constexpr auto casteljau = [](M& curve, const M& controls, const V& places) {
  M points;
  for (Index i = 0; i < places.size(); ++i) {
    const Real t = places(i);
    points = controls;
    for (Index k = controls.rows() - 1; k > 0; --k) {
      points.topRows(k) = (1 - t) * points.topRows(k) + t * points.middleRows(1, k);
    }
    curve.row(i) = points.row(0);
  }
};

constexpr auto adaptive_filter = [](V& weights, const V& signal, const V& wanted) {
  weights.setZero();
  for (Index t = 0; t < wanted.size(); ++t) {
    const auto window = signal.segment(t, weights.size());
    const Real error = wanted(t) - (weights * window).sum();
    weights += 0.5 * error / (0.01 + window.square().sum()) * window;
  }
};

constexpr auto lasso = [](V& w, const M& features, const V& targets) {
  w.setZero();
  V residual = targets;
  const V norms = features.square().rowwise().sum().transpose();
  for (int sweep = 0; sweep < 30; ++sweep) {
    for (Index j = 0; j < w.size(); ++j) {
      const Real pull = (features.row(j) * residual).sum() + w(j) * norms(j);
      const Real next = std::copysign(std::max<Real>(std::abs(pull) - 0.1, 0), pull) / norms(j);
      residual -= (next - w(j)) * features.row(j);
      w(j) = next;
    }
  }
};

constexpr auto gauss_jordan = [](M& a, const M& system) {
  a = system;
  V column, pivot;
  for (Index k = 0; k < a.rows(); ++k) {
    pivot = a.row(k) / a(k, k);
    column = a.col(k).transpose();
    a.matrix().noalias() -= column.matrix().transpose() * pivot.matrix();
    a.row(k) = pivot;
  }
};

constexpr auto time_warping = [](V& above, const M& first, const M& second) {
  const Index n = above.size();
  V costs(n), least(n - 1);
  above.setZero();
  for (Index i = 0; i < first.rows(); ++i) {
    costs = (second.rowwise() - first.row(i)).square().rowwise().sum().transpose();
    least = above.tail(n - 1).min(above.head(n - 1));
    above.tail(n - 1) = least;
    above += costs.sqrt();
  }
};

}  // namespace

void add_rows() {
  row<"triangular_solve", V, M, V>(triangular_solve);
  row<"gram_schmidt", M, M>(gram_schmidt);
  row<"pivoted_lu", M, M>(pivoted_lu);
  row<"durbin", V, V>(durbin);
  row<"sparse_rows", V, V, Indices, Indices, V>(sparse_rows);
  row<"viterbi", Indices, M, M, Indices>(viterbi);
  row<"pair_forces", M, M>(pair_forces);
  row<"mesh_normals", M, M, IndexRows>(mesh_normals);
  row<"logistic_sgd", V, M, V>(logistic_sgd);
  row<"lorenz96", V, V>(lorenz96);
  row<"knapsack", Indices, Indices, Indices>(knapsack);
  row<"online_kmeans", M, M>(online_kmeans);
  row<"kalman_filter", M, M, M, M>(kalman_filter);
  row<"dijkstra", V, M>(dijkstra);
  row<"gillespie", V, V, Indices, Indices, M, M>(gillespie);
  row<"shallow_water", V, V>(shallow_water);
  row<"givens_qr", M, M>(givens_qr);
  row<"elman_network", M, M, M, M>(elman_network);
  row<"hmm_forward", M, M, M, Indices>(hmm_forward);
  row<"casteljau", M, M, V>(casteljau);
  row<"adaptive_filter", V, V, V>(adaptive_filter);
  row<"lasso", V, M, V>(lasso);
  row<"gauss_jordan", M, M>(gauss_jordan);
  row<"time_warping", V, M, M>(time_warping);
}

}  // namespace bench
