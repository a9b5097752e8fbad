#pragma once

#include <expr/core/tuning.hpp>
#include <expr/kernels/formula.hpp>
#include <expr/simd/lanewise.hpp>

// A row of known length is cut into chunks whose lengths are powers of two: 7 = 4 + 2 + 1. Each is
// loaded and stored whole, and always in the same way, so the compiler can keep it in a register.
//
// A short row of real numbers would not fill one, so its elements are loaded and stored singly.
// Plain arithmetic takes them singly too, and the compiler may then vectorise the user's loop
// around it.

namespace weft::inline WEFT_TARGET::detail {

/// Calls `visit(i)` from `First` up to `End`, without a loop unless there are many.
template <Index End, Index First = 0>
WEFT_INLINE void for_each_below(const auto& visit) {
  if constexpr (End - First <= 16) {
    for_each_axis<End - First>([&](Index i) WEFT_INLINE_LAMBDA { visit(First + i); });
  } else {
#pragma GCC unroll 16
    for (Index i = First; i < End; ++i) visit(i);
  }
}

template <class T>
concept MachineNumber = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

template <class T, Index Columns>
concept ShortRow = MachineNumber<T> &&(Columns <= tuning::held_short_row);

/// A functor or reducer that says it is `plain`: an instruction or two on a batch of one lane.
/// `where` is not, since it would be a branch.
template <class F>
concept Plain = F::plain;

/// `Count` elements of a row of `Columns`, from `column` on. If the batch has more lanes, they
/// repeat in it.
template <int Count, int Lanes, Index Columns>
struct Chunk {
  static constexpr int count = Count, lanes = Lanes;
  Index column;

  template <class T>
  WEFT_INLINE simd::BatchOf<T, Lanes> load(const T* row) const {
    if constexpr (Count == 1) {
      return simd::BatchOf<T, Lanes>(row[column]);
    } else if constexpr (goes_singly<T>) {
      return made_of<T>([&](Index i) WEFT_INLINE_LAMBDA { return row[column + i]; });
    } else if constexpr (std::floating_point<T>) {
      return simd::Batch<T, Lanes>(simd::extract<Lanes>(simd::load_typed<Count>(row + column)));
    } else {
      return simd::part<Lanes, 0>(simd::load<T, Count>(row + column));
    }
  }

  /// The batch of `element(0)`, `element(1)`, ... It is put together in a register if its type
  /// allows, because a load from several smaller stores would stall.
  template <class T>
  WEFT_INLINE static simd::BatchOf<T, Lanes> made_of(const auto& element) {
    return made_of<T>(element, IntsBelow<Lanes>());
  }

  template <class T, int... I>
  WEFT_INLINE static auto made_of(const auto& element, Ints<I...> /*lanes*/) {
    if constexpr (MachineNumber<T>) {
      using Batch = simd::Batch<T, Lanes>;
      return Batch(typename Batch::Lanes{element(I % Count)...});
    } else {
      const T all[] = {element(I % Count)...};
      return simd::load<T, Lanes>(all);
    }
  }

  template <class T>
  WEFT_INLINE void store(T* row, auto batch) const {
    if constexpr (Count == 1 || goes_singly<T>) {
      for_each_below<Count>([&](Index i) WEFT_INLINE_LAMBDA { row[column + i] = batch[i]; });
    } else if constexpr (std::floating_point<T>) {
      simd::store_typed(row + column, simd::extract<Count>(batch.lanes));
    } else {
      simd::store(row + column, simd::part<Count, 0>(batch));
    }
  }

 private:
  /// A chunk of three, in a short row of results, may also meet operands of other types.
  template <class T>
  static constexpr bool goes_singly = ShortRow<T, Columns> || Count == 3;
};

/// Calls `visit(chunk)` for the chunks of a row whose widest lane takes `Width` bytes. No batch is
/// narrower than 16 bytes, since compilers handle those badly. `ByOne` asks for batches of one lane
/// instead.
template <Index Length, int Width, bool ByOne = false, Index First = 0>
WEFT_INLINE void for_each_chunk(const auto& visit) {
  if constexpr (ByOne) {
    for_each_below<Length>([&](Index i) WEFT_INLINE_LAMBDA { visit(Chunk<1, 1, Length>{i}); });
  } else if constexpr (First < Length) {
    constexpr int count =
        std::min<Index>(std::bit_floor(std::size_t{Length - First}), simd::register_bytes / Width);
    constexpr Index chunks = (Length - First) / count;
    for_each_below<chunks>([&](Index i) WEFT_INLINE_LAMBDA {
      visit(Chunk<count, largest(count, 16 / Width), Length>{First + i * count});
    });
    for_each_chunk<Length, Width, false, First + chunks * count>(visit);
  }
}

/// Rows of `Columns` elements, `Size` in all.
template <class T, Index Size, Index Columns>
struct Chunked {
  /// Stores the batch `make(row, chunk)` in each chunk. If it `IsPlain`, a short row goes by one.
  template <bool IsPlain = true, int Width = simd::lane_bytes<T>>
  WEFT_INLINE static void generate(T* to, const auto& make) {
    constexpr bool is_short = ShortRow<T, Columns>;
    for_each_below<Size / Columns>([&](Index row) WEFT_INLINE_LAMBDA {
      const auto store = [&](auto chunk) WEFT_INLINE_LAMBDA {
        chunk.store(to + row * Columns, make(row, chunk));
      };
      if constexpr (is_short && !IsPlain && Columns == 3 && 4 * Width <= simd::register_bytes) {
        store(Chunk<3, 4, 3>{0});
      } else {
        for_each_chunk<Columns, Width, is_short && IsPlain>(store);
      }
    });
  }

  WEFT_INLINE static void copy(T* to, const T* from) {
    generate(to, [&]<class C>(Index row, C chunk) WEFT_INLINE_LAMBDA {
      constexpr int lanes = std::min(largest(C::count, 2), C::lanes);
      return Chunk<C::count, lanes, Columns>{chunk.column}.load(from + row * Columns);
    });
  }

  /// Sets each element to `element(i)`, where `i` counts in row-major order.
  WEFT_INLINE static void tabulate(T* to, const auto& element) {
    generate(to, [&](Index row, auto chunk) WEFT_INLINE_LAMBDA {
      const Index first = row * Columns + chunk.column;
      return chunk.template made_of<T>([&](Index i)
                                           WEFT_INLINE_LAMBDA { return element(first + i); });
    });
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
