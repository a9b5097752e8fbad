#pragma once

#include <tensor/dist/global/distributed.hpp>
#include <tensor/io/mapped_npy.hpp>
#include <tensor/io/npy_reader.hpp>
#include <tensor/io/output_file.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail::global {

/// Fills this peer's slabs from a file. That is mapped anew for each piece, so that its pages do
/// not pile up in memory.
inline void read_slabs(const InputFile& file, const NpyHeader& header, const Index* strides,
                       const Decoder& decode, const Array& array, Scratch& scratch) {
  for (const Slab& slab : array.slabs) {
    Dims grain{};
    for (const int axis : Below(slab.box.rank))
      grain[axis] = header.fortran_order && axis == 0 ? whole_axis : 0;
    const Tiling pieces(slab.box,
                        tile_extents(slab.box, grain, tuning::slab_piece_bytes / header.type.size));
    parallel_for(pieces.size(), static_cast<double>(slab.box.size()), scratch,
                 [&](Index i, Scratch& own) {
                   const Allocation mapping = file.map(header.data_bytes());
                   DecodePlan(header.shape, strides, mapping.data, decode)
                       .fill(pieces[i], slab.memory.within(slab.box, pieces[i]), own);
                 });
  }
}

/// Writes a slab to its places in a row-major file, whose elements begin at `start`.
inline void write_slab(const FileJob& job, int file, Index start, const Array& array,
                       const Slab& slab) {
  const Strided places = Strided::dense(nullptr, *array.element, array.whole);
  // A run covers the last axis on which the slab is not whole, and all those after it.
  int axis = slab.box.rank;
  while (axis > 0 && (--axis, slab.box.extent[axis] == array.whole.extent[axis])) continue;
  Dims run = slab.box.extent;
  std::fill_n(run.begin(), axis, 1);
  const Tiling runs(slab.box, run);
  const std::byte* from = slab.memory.data;
  for (Index i = 0; i < runs.size(); ++i) {
    Index at = start + places.distance(array.whole, runs[i]);
    for (const Index end = at + runs[i].size() * array.element->size; at < end;) {
      const Index done =
          job.call("cannot write", [&] { return ::pwrite(file, from, end - at, at); });
      from += done;
      at += done;
    }
  }
}

/// Peer 0 makes the draft and tells its name, all write their slabs, and peer 0 commits it.
inline void save(Statement& statement, const std::filesystem::path& path, Plan& plan,
                 TypeCode type) {
  const Array& array = statement.stored(plan);
  const std::string header = format_npy_header(type, plan.shape(), false);
  const FileJob job("save_npy", path.native());
  const bool leads = statement.cal.rank() == 0;
  std::optional<OutputFile> file;
  std::string draft;
  if (leads) {
    file.emplace("save_npy", path);
    if (file->draft().empty()) job.fail("peers can write only a regular file together");
    file->reserve(std::ssize(header) + array.bytes());
    file->write(std::as_bytes(std::span(header)));
    draft = std::filesystem::absolute(file->draft());
  }
  statement.agree_on(std::hash<std::string>()(path.native()));
  const Peers::Outcome named = statement.round({}, {}, std::as_bytes(std::span(draft)));
  draft.assign(reinterpret_cast<const char*>(named.votes().data()), named.votes().size());
  if (!array.slabs.empty() && (leads || array.cut != 0)) {
    Descriptor own(job.call("cannot open the draft, which every peer must see",
                            [&] { return ::open(draft.c_str(), O_WRONLY | O_CLOEXEC); }));
    for (const Slab& slab : array.slabs)
      write_slab(job, own.get(), std::ssize(header), array, slab);
    job.call("cannot write", [&] { return ::close(own.release()); });
  }
  statement.round();
  if (leads) file->commit();
  statement.round();
}

}  // namespace detail::global

/// Collective. Reads any file that `load_npy(path)` does, each peer only its own part.
template <class T, int R>
Distributed<T, R> load_npy(Cal& cal, const std::filesystem::path& path,
                           const cut& axes = R > 0 ? cut{0} : cut{}) {
  using namespace detail;
  global::Statement statement(cal, global::signature<Distributed<T, R>, InputFile>(), true);
  global::SharedArray array;
  statement.run([&] {
    InputFile file("load_npy", path);
    const NpyHeader header = read_npy_header(file);
    check_fits(header, type_code_of<T>, R, file.job);
    array = statement.make(
        global::Partition::even(Box(header.shape), axis_set("cut", axes.axes(), R), cal), erased<T>,
        Contents::unset);
    global::read_slabs(file, header, strides_in<R>(header).data(), decoder_for<T>(header), *array,
                       statement.scratch);
    statement.round();
  });
  global::Statement::keep(*array);
  return Distributed<T, R>(std::move(array));
}

/// Collective. Writes one ordinary file, each peer its own part. If it throws, a file that was
/// there is untouched.
template <Expression E>
requires DistributedExpression<E>
void save_npy(const std::filesystem::path& path, const E& e) {
  using namespace detail;
  const auto& node = e.node();
  global::Statement statement(*global::first_array(node)->cal,
                              global::signature<decltype(node), OutputFile>(), true);
  statement.run([&] {
    global::save(statement, path, node.plan(statement.scratch), numpy_type_code<ValueOf<E>>());
  });
}

}  // namespace weft::inline WEFT_TARGET
