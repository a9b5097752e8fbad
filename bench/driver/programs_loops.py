"""Programs that are loops of small statements, for NumPy and Numba.

Weft's side is programs/FILE_weft.cpp for each file of FILES, and Eigen's is programs/eigen.cpp.
"""
import numpy as np

from library import compiled, row_max
from operands import Array, Inputs, sparse_matrix, uniform


@compiled
def triangular_solve(lower: Array, right: Array) -> Array:
    x = right.copy()
    for i in range(len(x)):
        x[i] = (x[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= lower[i, i]
        x[:i] -= x[i] * lower[i, :i]
    return x


@compiled
def gram_schmidt(matrix: Array) -> Array:
    q = matrix.copy()
    for k in range(q.shape[1]):
        q[:, k] /= np.sqrt(q[:, k] @ q[:, k])
        for j in range(k + 1, q.shape[1]):
            q[:, j] -= (q[:, k] @ q[:, j]) * q[:, k]
    return q


@compiled
def pivoted_lu(matrix: Array) -> Array:
    a = matrix.copy()
    for k in range(len(a) - 1):
        pivot = k + np.abs(a[k:, k]).argmax()
        if pivot != k:
            a[k], a[pivot] = a[pivot].copy(), a[k].copy()
        a[k + 1:, k] /= a[k, k]
        for i in range(k + 1, len(a)):
            a[i, k + 1:] -= a[i, k] * a[k, k + 1:]
    return a


@compiled
def durbin(r: Array) -> Array:
    y = np.empty_like(r)
    y[0] = alpha = -r[0]
    beta = 1.0
    for k in range(1, len(r)):
        beta *= 1 - alpha * alpha
        alpha = -(r[k] + r[k - 1::-1] @ y[:k]) / beta
        y[:k] += alpha * y[k - 1::-1]
        y[k] = alpha
    return y


@compiled
def sparse_rows(values: Array, columns: Array, offsets: Array, x: Array) -> Array:
    y = np.empty(len(offsets) - 1)
    for i in range(len(y)):
        first, last = offsets[i], offsets[i + 1]
        y[i] = values[first:last] @ x[columns[first:last]]
    return y


@compiled
def viterbi(incoming: Array, emission: Array, observed: Array) -> Array:
    back = np.empty((len(observed), len(incoming)), np.int64)
    score = emission[observed[0]].copy()
    for t in range(1, len(observed)):
        candidates = incoming + score
        back[t] = candidates.argmax(1)
        score = row_max(candidates) + emission[observed[t]]
    path = np.empty_like(observed)
    path[-1] = score.argmax()
    for t in range(len(observed) - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path


@compiled
def pair_forces(x: Array) -> Array:
    force = np.zeros_like(x)
    for i in range(len(x)):
        for j in range(i):
            d = x[i] - x[j]
            r2 = d @ d
            if r2 < 9:
                s = 1 / (r2 * r2 * r2)
                d *= 24 * s * (2 * s - 1) / r2
                force[i] += d
                force[j] -= d
    return force


@compiled
def mesh_normals(x: Array, faces: Array) -> Array:
    normals = np.zeros_like(x)
    for face in faces:
        normal = np.cross(x[face[1]] - x[face[0]], x[face[2]] - x[face[0]])
        for vertex in face:
            normals[vertex] += normal
    for normal in normals:
        normal /= np.sqrt(normal @ normal)
    return normals


@compiled
def logistic_sgd(samples: Array, labels: Array) -> Array:
    w = np.zeros(samples.shape[1])
    for i in range(len(samples)):
        error = 1 / (1 + np.exp(-(samples[i] @ w))) - labels[i]
        w -= 0.05 * (error * samples[i] + 0.001 * w)
    return w


@compiled
def lorenz_rate(x: Array) -> Array:
    return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8


@compiled
def lorenz96(start: Array) -> Array:
    x, h = start.copy(), 0.005
    for _ in range(200):
        k1 = lorenz_rate(x)
        k2 = lorenz_rate(x + h / 2 * k1)
        k3 = lorenz_rate(x + h / 2 * k2)
        k4 = lorenz_rate(x + h * k3)
        x += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return x


@compiled
def knapsack(weights: Array, values: Array) -> Array:
    best = np.zeros(151, np.int64)
    for i in range(len(weights)):
        w = weights[i]
        best[w:] = np.maximum(best[w:], best[:-w] + values[i])
    return best


@compiled
def online_kmeans(points: Array) -> Array:
    centres, counts = points[:10].copy(), np.ones(10)
    for i in range(10, len(points)):
        nearest = np.square(centres - points[i]).sum(1).argmin()
        counts[nearest] += 1
        centres[nearest] += (points[i] - centres[nearest]) / counts[nearest]
    return centres


@compiled
def kalman_filter(motion: Array, sensors: Array, readings: Array) -> Array:
    """The sensors are independent, so their readings are taken in one at a time."""
    n = len(motion)
    noise, p, x = 0.01 * np.eye(n), np.eye(n), np.zeros(n)
    track = np.empty((len(readings), n))
    for t in range(len(readings)):
        x = motion @ x
        p = motion @ p @ motion.T + noise
        for s in range(len(sensors)):
            spread = p @ sensors[s]
            gain = spread / (sensors[s] @ spread + 0.25)
            x += (readings[t, s] - sensors[s] @ x) * gain
            p -= np.outer(gain, spread)
        track[t] = x
    return track


@compiled
def dijkstra(lengths: Array) -> Array:
    distance, settled = np.full(len(lengths), np.inf), np.zeros(len(lengths), np.bool_)
    distance[0] = 0
    for _ in range(len(lengths)):
        nearest = np.where(settled, np.inf, distance).argmin()
        settled[nearest] = True
        distance = np.minimum(distance, distance[nearest] + lengths[nearest])
    return distance


@compiled
def gillespie(constants: Array, first: Array, second: Array, changes: Array, draws: Array) -> Array:
    """The times of the events in a network of reactions between two molecules."""
    counts, times, now = np.full(changes.shape[1], 200.0), np.empty(len(draws)), 0.0
    for event in range(len(draws)):
        running = np.cumsum(constants * counts[first] * counts[second])
        total = running[-1]
        counts += changes[np.count_nonzero(running <= draws[event, 0] * total)]
        now -= np.log(1 - draws[event, 1]) / total
        times[event] = now
    return times


@compiled
def shallow_water(start: Array) -> Array:
    """Lax-Friedrichs steps of the depth h and the discharge q in a channel with closed ends."""
    h, q = start.copy(), np.zeros_like(start)
    for _ in range(300):
        c = 0.45 / (np.abs(q / h) + np.sqrt(9.81 * h)).max()
        flux = q * q / h + 4.905 * h * h
        next_h = 0.5 * (h[2:] + h[:-2]) - c * (q[2:] - q[:-2])
        q[1:-1] = 0.5 * (q[2:] + q[:-2]) - c * (flux[2:] - flux[:-2])
        h[1:-1] = next_h
        h[0], h[-1] = h[1], h[-2]
        q[0], q[-1] = -q[1], -q[-2]
    return h


@compiled
def givens_qr(matrix: Array) -> Array:
    """The triangle of a QR decomposition, by rotations of two rows at a time."""
    r = matrix.copy()
    for j in range(r.shape[1]):
        for i in range(j + 1, len(r)):
            length = np.sqrt(r[j, j] ** 2 + r[i, j] ** 2)
            c, s = r[j, j] / length, r[i, j] / length
            r[j, j:], r[i, j:] = c * r[j, j:] + s * r[i, j:], c * r[i, j:] - s * r[j, j:]
    return r


@compiled
def elman_network(recurrent: Array, weights: Array, inputs: Array) -> Array:
    h, states = np.zeros(len(recurrent)), np.empty((len(inputs), len(recurrent)))
    for t in range(len(inputs)):
        h = np.tanh(recurrent @ h + weights @ inputs[t])
        states[t] = h
    return states


@compiled
def hmm_forward(moves: Array, emission: Array, observed: Array) -> Array:
    belief, beliefs = np.ones(len(moves)), np.empty((len(observed), len(moves)))
    for t in range(len(observed)):
        belief = (belief @ moves) * emission[observed[t]]
        belief /= belief.sum()
        beliefs[t] = belief
    return beliefs


@compiled
def casteljau(controls: Array, places: Array) -> Array:
    """Points on a Bezier curve."""
    curve = np.empty((len(places), controls.shape[1]))
    for i in range(len(places)):
        t, points = places[i], controls.copy()
        for k in range(len(controls) - 1, 0, -1):
            points[:k] = (1 - t) * points[:k] + t * points[1:k + 1]
        curve[i] = points[0]
    return curve


@compiled
def adaptive_filter(signal: Array, wanted: Array) -> Array:
    """Normalised least mean squares."""
    weights = np.zeros(len(signal) - len(wanted))
    for t in range(len(wanted)):
        window = signal[t:t + len(weights)]
        error = wanted[t] - weights @ window
        weights += 0.5 * error / (0.01 + window @ window) * window
    return weights


@compiled
def lasso(features: Array, targets: Array) -> Array:
    """Coordinate descent, with one feature in each row."""
    w, residual = np.zeros(len(features)), targets.copy()
    norms = (features ** 2).sum(axis=1)
    for _ in range(30):
        for j in range(len(w)):
            pull = features[j] @ residual + w[j] * norms[j]
            following = np.sign(pull) * max(abs(pull) - 0.1, 0.0) / norms[j]
            residual -= (following - w[j]) * features[j]
            w[j] = following
    return w


@compiled
def gauss_jordan(system: Array) -> Array:
    a = system.copy()
    for k in range(len(a)):
        pivot = a[k] / a[k, k]
        a -= np.outer(a[:, k], pivot)
        a[k] = pivot
    return a


@compiled
def time_warping(first: Array, second: Array) -> Array:
    """The least costs of matching a series to a part of another, which may pause but not skip."""
    above = np.zeros(len(second))
    for i in range(len(first)):
        costs = np.sqrt(((second - first[i]) ** 2).sum(axis=1))
        above[1:] = np.minimum(above[1:], above[:-1])
        above += costs
    return above


def jittered_lattice(side: int) -> Array:
    sites = np.indices((side, side, side)).reshape(3, -1).T.copy()
    return 1.1 * sites + uniform(sites.shape, 0, "f8", -0.1, 0.1)


def triangles(vertices: int, width: int) -> Array:
    """Two for each vertex of a grid that wraps round."""
    corners = np.array([0, 1, width, 1, width + 1, width])
    return (np.arange(vertices)[:, None] + corners).reshape(-1, 3) % vertices


def reaction_network(species: int, reactions: int) -> list[Array]:
    """Rate constants, both reactants and the change in each count, for reactions A + B -> C + D."""
    a, b, c, d = np.argsort(uniform((reactions, species), 0))[:, :4].T.copy()
    one = np.eye(species)
    return [uniform((reactions,), 1, "f8", 0.5, 2), a, b, one[c] + one[d] - one[a] - one[b]]


FILES: dict[str, Inputs] = {
    "solvers": {
        "triangular_solve": lambda: [np.tril(uniform((120, 120), 0)) + 20 * np.eye(120),
                                     uniform((120,), 1)],
        "gram_schmidt": lambda: [uniform((50, 30), 0)],
        "pivoted_lu": lambda: [uniform((60, 60), 0)],
        "durbin": lambda: [1 / np.arange(2, 202)],
    },
    "graphs": {
        "sparse_rows": lambda: sparse_matrix(3000),
        "viterbi": lambda: [uniform((12, 12), 0), uniform((20, 12), 1),
                            uniform((500,), 2, "i8", 0, 20)],
        "pair_forces": lambda: [jittered_lattice(4)],
        "mesh_normals": lambda: [uniform((500, 3), 0), triangles(500, 20)],
    },
    "iterations": {
        "logistic_sgd": lambda: [uniform((2000, 20), 0), uniform((2000,), 1, "f8", 0, 1).round()],
        "lorenz96": lambda: [8 + uniform((40,), 0)],
        "knapsack": lambda: [uniform((1000,), 0, "i8", 1, 60), uniform((1000,), 1, "i8", 1, 100)],
        "online_kmeans": lambda: [uniform((1000, 6), 0)],
    },
    "simulations": {
        "kalman_filter": lambda: [np.eye(6) + 0.1 * np.eye(6, k=3), uniform((3, 6), 0),
                                  uniform((300, 3), 1)],
        "dijkstra": lambda: [uniform((150, 150), 0, "f8", 1, 100)],
        "gillespie": lambda: [*reaction_network(10, 25), uniform((2000, 2), 2, "f8", 0, 1)],
        "shallow_water": lambda: [np.where(np.arange(100) < 40, 2.0, 1.0)],
    },
    "recurrences": {
        "givens_qr": lambda: [uniform((40, 25), 0)],
        "elman_network": lambda: [0.2 * uniform((20, 20), 0), uniform((20, 5), 1),
                                  uniform((500, 5), 2)],
        "hmm_forward": lambda: [uniform((10, 10), 0, "f8", 0, 1), uniform((15, 10), 1, "f8", 0, 1),
                                uniform((1000,), 2, "i8", 0, 15)],
        "casteljau": lambda: [uniform((8, 3), 0), uniform((300,), 1, "f8", 0, 1)],
    },
    "held_out_loops": {
        "adaptive_filter": lambda: [uniform((1524,), 0), uniform((1500,), 1)],
        "lasso": lambda: [uniform((30, 70), 0), uniform((70,), 1)],
        "gauss_jordan": lambda: [uniform((18, 21), 0) + 10 * np.eye(18, 21)],
        "time_warping": lambda: [uniform((200, 5), 0), uniform((45, 5), 1)],
    },
}
