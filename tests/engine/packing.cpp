#include <expr/engine/copy/interleave.hpp>
#include <expr/engine/copy/packing.hpp>
#include <guarantees/fenced.hpp>
#include <tensor/tensor.hpp>

#include <boost/test/unit_test.hpp>
#include <vector>

BOOST_AUTO_TEST_SUITE(packing)

using namespace weft;
using namespace weft::detail;

const ErasedElement* const layouts[] = {&erased_of_size<1>, &erased_of_size<2>, &erased_of_size<4>,
                                        &erased_of_size<8>, &erased_of_size<16>};

/// Strides in elements.
struct Steps {
  Index row, column;

  Index reach(Index rows, Index columns) const {
    return (rows - 1) * std::abs(row) + (columns - 1) * std::abs(column) + 1;
  }

  /// How far the first element lies above the lowest.
  Index origin(Index rows, Index columns) const {
    return (rows - 1) * std::max<Index>(-row, 0) + (columns - 1) * std::max<Index>(-column, 0);
  }
};

/// A source and a destination that each end, or begin, at a page that cannot be touched.
struct Ground {
  test::Fenced source{4 << 20}, target{4 << 20};

  Ground() {
    unsigned state = 1;
    for (std::byte* at = source.begin(); at != source.end(); ++at) {
      *at = static_cast<std::byte>((state = state * 1664525 + 1013904223) >> 25);
    }
  }

  /// Whether `copy` moves the elements of `blocks`, within `bytes` at `to`, and no other byte.
  static bool moves(std::span<const CopyBlock> blocks, Index size, std::byte* to, Index bytes,
                    const auto& copy) {
    std::vector<std::byte> expected(bytes, std::byte{255});
    std::memcpy(to, expected.data(), bytes);
    for (const CopyBlock& b : blocks) {
      for (Index i = 0; i < b.rows; ++i) {
        for (Index j = 0; j < b.columns; ++j) {
          std::memcpy(&expected[b.to - to + i * b.to_row + j * b.to_column],
                      b.from + i * b.from_row + j * b.from_column, size);
        }
      }
    }
    copy();
    return std::memcmp(to, expected.data(), bytes) == 0;
  }

  void check(const ErasedElement& element, Index rows, Index columns, Steps to, Steps from) const {
    const Index size = element.size, bytes = to.reach(rows, columns) * size;
    for (const bool at_end : {false, true}) {
      const std::byte* lowest =
          at_end ? source.end() - from.reach(rows, columns) * size : source.begin();
      const CopyBlock b{at_end ? target.end() - bytes : target.begin(),
                        lowest + from.origin(rows, columns) * size,
                        rows,
                        columns,
                        to.row * size,
                        to.column * size,
                        from.row * size,
                        from.column * size};
      if (moves({&b, 1}, size, b.to, bytes, [&] { element.copy(b); })) continue;
      BOOST_FAIL(rows << " by " << columns << " of size " << size << " to " << to.row << ", "
                      << to.column << " from " << from.row << ", " << from.column);
    }
  }
};

BOOST_FIXTURE_TEST_CASE(short_rows_and_steps_move_exactly_their_elements, Ground) {
  for (const ErasedElement* element : layouts) {
    for (Index k = 1; k <= 20; ++k) {
      for (const Index n : {7, 16, 65, 131, 700}) {
        check(*element, n, k, {k + 3, 1}, {k, 1});
        check(*element, n, k, {k, 1}, {k + 2, 1});
        check(*element, n, k, {2 * k + 1, 2}, {3 * k, 3});
        check(*element, n, k, {k, 1}, {1, 0});
        check(*element, n, k, {k, 1}, {0, 1});
        check(*element, n, k, {k, 1}, {1, 1});
        check(*element, n, k, {k, 1}, {k, -1});
        check(*element, n, k, {k, 1}, {-k, 1});
        check(*element, n, k, {k + 1, 1}, {-2 * k, -2});
        check(*element, 9, n / 4, {n / 4, 1}, {n * k, -k});
        check(*element, 9, n / 4, {n / 4, 1}, {n * k, k});
        check(*element, 9, n / 4, {n * k, k}, {n, 1});
        check(*element, 2, n, {n, 1}, {n * k + 1, k});
        check(*element, 2, n, {n * k + 1, k}, {n, 1});
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(transposes_of_any_sides_move_exactly_their_elements, Ground) {
  for (const ErasedElement* element : layouts) {
    for (Index k = 2; k <= 35; ++k) {
      for (const Index n : {3, 8, 16, 33, 150}) {
        check(*element, k, n, {n + 1, 1}, {1, k});
        check(*element, n, k, {k, 1}, {1, n + 1});
      }
    }
    check(*element, 130, 131, {131, 1}, {2, 300});
    check(*element, 130, 131, {270, 2}, {1, 300});
    check(*element, 130, 131, {270, 2}, {2, 300});
    check(*element, 70, 37, {20000 / element->size, 1}, {1, 71});
    check(*element, 37, 70, {71, 1}, {1, 20000 / element->size});
  }
}

BOOST_FIXTURE_TEST_CASE(narrow_blocks_are_interleaved_exactly, Ground) {
  const std::vector<Index> joins[] = {{1, 1},    {3, 1}, {3, 5}, {1, 1, 1},
                                      {2, 1, 4}, {7, 9}, {30, 3}};
  for (const ErasedElement* element : layouts) {
    for (const auto& widths : joins) {
      for (const Index rows : {9, 64, 523}) {
        for (const Index gap : {0, 1}) {
          const Index size = element->size;
          Index pitch = gap * size;
          for (const Index width : widths) pitch += width * size;
          const Index bytes = rows * pitch - gap * size;
          std::vector<CopyBlock> blocks;
          std::byte* to = target.end() - bytes;
          for (const Index width : widths) {
            const std::byte* end = source.end() - blocks.size() * size;
            blocks.push_back(
                {to, end - rows * width * size, rows, width, pitch, size, width * size, size});
            to += width * size;
          }
          const auto copy = size < 4 ? copy_side_by_side<1> : copy_side_by_side<4>;
          BOOST_TEST(moves(blocks, size, blocks[0].to, bytes, [&] { copy(blocks, *element, {}); }));
        }
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(many_small_blocks_move_exactly, Ground) {
  constexpr Index planes = 11, size = 4;
  for (const Index rows : {2, 7, 16}) {
    for (const Index columns : {2, 3, 8}) {
      for (const Steps from : {Steps{1, 0}, {32, 2}, {12, 1}, {-12, -1}}) {
        const Index to_plane = (rows * columns + 1) * size,
                    from_plane = from.reach(rows, columns) * size;
        const Index bytes = planes * to_plane - size;
        std::vector<CopyBlock> blocks;
        for (Index i = 0; i < planes; ++i) {
          blocks.push_back(
              {target.end() - bytes + i * to_plane,
               source.end() - (planes - i) * from_plane + from.origin(rows, columns) * size, rows,
               columns, columns * size, size, from.row * size, from.column * size});
        }
        BOOST_TEST(moves(blocks, size, blocks[0].to, bytes, [&] {
          const CopyBlock& b = blocks[0];
          const ErasedElement* element = &erased_of_size<size>;
          detail::copy(Box(Shape<3>{planes, rows, columns}),
                       {b.to, element, {to_plane, b.to_row, size}},
                       {bytes_at(b.from), element, {from_plane, b.from_row, b.from_column}});
        }));
      }
    }
  }
}

Tensor<float, 3> numbered(Index planes, Index rows, Index columns) {
  auto t = empty<float>({planes, rows, columns});
  for (Index i = 0; i < t.size(); ++i) t.data()[i] = static_cast<float>(i);
  return t;
}

BOOST_AUTO_TEST_CASE(a_narrow_concat_takes_views_and_formulas_of_any_width) {
  for (const Index rows : {5, 100, 3001}) {
    for (Index width = 1; width < 16; width += 2) {
      const auto p = numbered(3, rows + 1, width), q = numbered(3, rows, 2);
      const Tensor<float, 3> y = 2 * concat<2>(p(_, range(1, _), _), q + 1, q(_, _, range(1, _)));
      Index wrong = 0;
      for (Index i = 0; i < 3; ++i) {
        for (Index j = 0; j < rows; ++j) {
          for (Index k = 0; k < width; ++k) wrong += y(i, j, k) != 2 * p(i, j + 1, k);
          for (Index k = 0; k < 2; ++k) wrong += y(i, j, width + k) != 2 * (q(i, j, k) + 1);
          wrong += y(i, j, width + 2) != 2 * q(i, j, 1);
        }
      }
      BOOST_TEST(wrong == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_narrow_concat_takes_transposed_pieces) {
  const auto p = numbered(2, 300, 70);
  const auto piece = swapaxes(p, 0, 2);
  const Tensor<float, 3> y = concat<2>(piece, flip(piece, 2));
  Index wrong = 0;
  for (Index i = 0; i < 70; ++i) {
    for (Index j = 0; j < 300; ++j) {
      for (Index k = 0; k < 4; ++k) wrong += y(i, j, k) != p(std::min(k, 3 - k), j, i);
    }
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_transposed_operand_is_right_in_tiles_of_any_pitch) {
  for (const auto& [rows, columns] :
       {std::pair<Index, Index>{40, 128}, {131, 251}, {300, 384}, {513, 512}}) {
    const auto t = numbered(1, columns, rows), b = numbered(1, rows, columns);
    const Tensor<float, 3> y = swapaxes(t, 1, 2) + b;
    Index wrong = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) wrong += y(0, i, j) != t(0, j, i) + b(0, i, j);
    }
    BOOST_TEST(wrong == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_reshape_of_a_transposed_view_is_written_in_order) {
  for (const auto& [rows, columns] : {std::pair<Index, Index>{4, 3}, {70002, 2}, {300, 501}}) {
    auto t = numbered(1, columns, rows);
    const auto view = swapaxes(t, 1, 2);
    const auto holds = [&](const Tensor<float, 3>& dense) {
      Index wrong = 0;
      for (Index i = 0; i < t.size(); ++i)
        wrong += t(0, i % t.shape()[1], i / t.shape()[1]) != dense.data()[i];
      return wrong == 0;
    };
    const auto halves = numbered(1, 2, t.size() / 2);
    reshape(view, halves.shape()) = halves;
    BOOST_TEST(holds(halves));
    reshape(view, halves.shape()) += halves;
    BOOST_TEST(holds(halves + halves));
    const auto other = numbered(1, rows, columns);
    reshape(view, {1, columns, rows}) = swapaxes(other, 1, 2);
    BOOST_TEST(holds(swapaxes(other, 1, 2)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
