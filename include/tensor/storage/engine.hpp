#pragma once

// Most of what a file of formulas compiles is untyped, and the same in every such file. Where
// WEFT_EXTERN_ENGINE is defined, as the CMake target weft::engine does, the functions that lead to
// that code are only declared, and cmake/weft_engine.cpp compiles them. A function that is missing
// from the list still works: each file compiles its own.

#include <expr/functions/repetition.hpp>
#include <expr/functions/reshape.hpp>
#include <expr/nodes/concat.hpp>
#include <expr/nodes/diff.hpp>
#include <expr/nodes/pad.hpp>
#include <expr/nodes/scan.hpp>

// clang-format off
#define WEFT_ENGINE_LOOPS(X, R) \
  X(operand_plans<R>); X(map_operands<R, 2>); X(map_operands<R, 3>); X(map_operands<R, 4>); \
  X(fold_in_two_loops<R, 2>); X(fold_in_two_loops<R, 3>)

#define WEFT_ENGINE_FUNCTIONS(X) \
  X(allocate<>); X(assign_jointly<>); X(assign_plans<>); X(broadcast_plan<>); \
  X(broadcast_shapes<>); X(complete_shape<>); X(concat_plan<>); X(copy<>); X(copy_indexed<>); \
  X(count_true<>); X(diff_plan<>); X(find_true<>); X(fold_and_finish<>); X(fold_by_plans<>); \
  X(for_each_leaf<>); X(map_by_plans<>); X(map_by_way_of_scratch<>); \
  X(map_plan<>); X(may_overlap<>); X(memory_plan<>); X(note_mistake<>); X(pack<>); \
  X(pad_plan<>); X(pad_shape<>); X(parallel_for<>); X(prepared<>); X(put_plans<>); \
  X(reduce_plan<>); X(repeated_indices<>); X(reshape_plan<>); X(restride_plan<>); \
  X(room_like<>); X(scan_plan<>); X(stage_plan<>); X(take_plan<>); X(tile_extents<>); \
  X(fold_in_passes<>); X(scan_directly<>); \
  X(transfer<>); X(transfer_in_tasks<>); X(write_flagged<>); \
  X(append_shape<>); X(append_number<int>); X(append_number<Index>); \
  X(copy_block<1>); X(copy_block<2>); X(copy_block<4>); X(copy_block<8>); X(copy_block<16>); \
  WEFT_ENGINE_LOOPS(X, 1); WEFT_ENGINE_LOOPS(X, 2); WEFT_ENGINE_LOOPS(X, 3)
// clang-format on

#define WEFT_COMPILED_HERE(...) template decltype(__VA_ARGS__) __VA_ARGS__
#define WEFT_COMPILED_ELSEWHERE(...) extern WEFT_COMPILED_HERE(__VA_ARGS__)

#ifdef WEFT_EXTERN_ENGINE
namespace weft::inline WEFT_TARGET::detail {
WEFT_ENGINE_FUNCTIONS(WEFT_COMPILED_ELSEWHERE);
}
#endif
