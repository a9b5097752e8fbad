// Obeys with_numpy.py. Each line of input is `ACTION TYPE RANK FROM TO`, and is answered by a line.
#include <tensor/npz.hpp>

#include <fstream>
#include <iomanip>
#include <iostream>

namespace {

using namespace weft;

struct Request {
  std::string action, type;
  int rank = 0;
  std::string from, to;
};

/// `style` is a letter for the notation, and a precision.
void print_to(const std::string& path, const std::string& style, const auto& e) {
  std::ofstream out(path);
  if (style[0] == 'f') out << std::fixed;
  if (style[0] == '+') out << std::showpos;
  if (style[0] == 'u') out << unabridged;
  out << std::setprecision(std::stoi(style.substr(1))) << e;
}

template <class T, int R>
void obey(const Request& request) {
  const auto& [action, type, rank, from, to] = request;
  if (rank != R) {
    if constexpr (R < 3) return obey<T, R + 1>(request);
  } else if (action == "load") {
    save_npy(to, load_npy<T, R>(from));
  } else if (action == "map") {
    save_npy(to, map_npy<T, R>(from));
  } else if (action == "lazy") {
    save_npy(to, lazy_npy<T, R>(from));
  } else if (action.starts_with("print")) {
    if constexpr (R > 0) print_to(to, action.substr(5), load_npy<T, R>(from));
  } else {
    const NpzFile archive(from);
    const auto save = action == "npz" ? save_npz : save_npz_compressed;
    std::vector<NpzEntry> entries;
    for (const std::string& name : archive.names())
      entries.emplace_back(name, archive.load<T, R>(name));
    save(to, entries);
  }
}

template <class... Ts>
void obey(const Request& request, detail::TypeList<Ts...> /*all*/) {
  const auto obey_as = [&]<class T>(T /*element*/) {
    // NumPy has no such type.
    if constexpr (!std::same_as<T, bfloat16>) {
      if (request.type == detail::type_name<T>()) obey<T, 0>(request);
    }
  };
  (obey_as(Ts()), ...);
}

}  // namespace

int main() {
  for (Request r; std::cin >> r.action >> r.type >> r.rank >> r.from >> r.to;) {
    try {
      obey(r, detail::ElementTypes{});
      std::cout << "done" << std::endl;
    } catch (const IoError& error) {
      std::cout << error.what() << std::endl;
    }
  }
}
