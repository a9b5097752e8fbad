#pragma once

#include <expr/core/index.hpp>

// Every size at which the engine changes its way of working, with the reason. They are constants
// and not read from the processor, because the order of a float sum follows some of them.

namespace weft::inline WEFT_TARGET::detail::tuning {

// Threads.

/// Work is counted in simple operations on one element, such as loading it or adding it. Below this
/// much, waking a team and moving the data to its caches costs more than the team saves.
inline constexpr double parallel_work = 1 << 20;
/// The work of calling a function that takes one element, and may allocate.
inline constexpr int work_per_call = 32;
/// With this many tasks for each thread, an uneven share wastes little.
inline constexpr Index tasks_per_thread = 4;
/// The elements in one thread's task. They fit in the second-level cache.
inline constexpr Index task_box = 64 << 10;
/// The most parts of a histogram or a grouping. Each has all the bins, which must then be merged.
inline constexpr Index most_parts = 64;

// Boxes.

/// The most elements that a plan computes into scratch only to rearrange them.
inline constexpr Index buffered_box = 8 << 10;
/// The same for the input of a kernel, where each box costs a walk through the plans below it.
inline constexpr Index input_box = 32 << 10;
/// A cut at a concat's seam saves a copy but costs a call. It pays if each part has this many
/// elements, in rows of this many; rows must be twice as long if idle lanes are expensive.
inline constexpr Index least_cut_part = 512, least_cut_row = 16;
/// Asking a plan for one more box takes about as long as computing this many elements.
inline constexpr Index elements_per_call = 512;
/// A gather from a list with this many pieces for each index plans only those that it names.
inline constexpr Index pieces_per_index = 4;
/// The bytes of packed operands in a tile. The first-level cache would save less than more tiles
/// cost.
inline constexpr Index packed_bytes = 96 << 10;

// Stages.

/// The elements in a block of rows that is computed together with its stages.
inline constexpr Index block_elements = 32 << 10;
/// A row with more work than this would not stay in cache, and would starve the other threads.
inline constexpr double most_work_per_row = 4 << 20;

// Statements that run directly, without plans.

/// The most that one may keep in its frame, or copy on the way. It fits the scratch on the stack
/// and the first-level cache, and copying it takes about as long as making plans would.
inline constexpr Index direct_bytes = 20 << 10;
/// The elements in a block of rows, when a large statement runs directly. A block, its values and
/// its results fit the first-level cache together.
inline constexpr Index row_block = 4 << 10;
/// Up to this many rows are folded each by itself, however short.
inline constexpr Index rows_folded_singly = 24;
/// The most work for one element in a formula whose loop is compiled into its statement. A longer
/// one hardly notices the call of its kernel, and would take long to compile twice.
inline constexpr int inline_cost = 12;
/// From this many batches on, a kernel's aligned and unrolled loop repays its call.
inline constexpr Index inline_batches = 64;
/// Fewer elements than this at the end of a line go one by one. The next statement often reads
/// them, and would have to wait for a masked store to reach the cache.
inline constexpr Index one_lane_tail = 8;
/// Up to this length a strided line goes an element at a time. A longer one is packed,
inline constexpr Index one_lane_elements = 128;
/// unless its elements are this many bytes apart, when packing moves them one by one too.
inline constexpr Index far_stride = 32;
/// A fold of single elements adds runs of this many, and at most that many in all. No chain of
/// additions is then longer than 80, which keeps a sum of doubles within 1e-14.
inline constexpr Index one_lane_run = 64, one_lane_fold = 1024;

// Matrix products.

/// A sum is a chain of at most this many terms. A tile's operands then fit the caches, and storing
/// its sums takes a hundredth of its time.
inline constexpr Index product_run = 256;
/// The chains of this much depth are added in order. Such sums then meet in a tree that has this
/// many branches at a node, so that a float sum keeps its accuracy at any length.
inline constexpr Index product_leaf = 16 * product_run, product_branches = 16;
/// The packed block of a right operand: half of the second-level cache.
inline constexpr Index product_block_bytes = 512 << 10;
/// A right operand that spans no more than this is used where it is.
inline constexpr Index product_in_place_bytes = 64 << 10;
/// With no more rows than this, a product takes about as long as reading its right operand.
inline constexpr Index few_rows = 16;
/// That operand is then read this many rows at a time, which the processor can still prefetch,
/// while this many bytes of sums wait.
inline constexpr Index product_sweep = 16, product_sums_bytes = 64 << 10;
/// The most elements in the three matrices of a product that runs in one lane, beside others.
inline constexpr Index stacked_elements = 40;
/// The least rows in a block of a product. Each block packs the right operand again.
inline constexpr Index product_block_rows = 96;

// Main memory.

/// Writing an element to main memory and reading it back takes about as long as this much work.
inline constexpr double work_per_pass = 8;
/// An operand of this many bytes would push the others out of the last-level cache, so stores to it
/// bypass the cache and loads from it are prefetched.
inline constexpr Index streamed_bytes = Index{16} << 20;
/// The furthest that a kernel prefetches. More would leave the second-level cache before its use.
inline constexpr Index furthest_prefetch = 128 << 10;

// Overlap. Both searches give up by assuming an overlap, which costs a copy and nothing worse.

/// The steps for which the strides of two views are compared.
inline constexpr int overlap_steps = 4096;
/// The interleaved pieces of a destination that an operand is compared with. Thousands would take
/// quadratic time.
inline constexpr int overlap_pieces = 64;

// Allocation.

/// A few temporaries of this size make glibc give pages back between the turns of a loop.
inline constexpr Index paged_bytes = 32 << 10;
/// glibc maps a block of 32 MiB or more afresh each time, whatever has been freed before.
inline constexpr Index largest_kept_block = 31 << 20;
/// A buffer of this size holds a whole huge page of 2 MiB, wherever it starts.
inline constexpr Index huge_paged_bytes = 4 << 20;

// Scratch.

/// The scratch on the stack, which spares a small assignment any allocation.
inline constexpr Index inline_scratch_bytes = 32 << 10;
/// The scratch that a thread keeps between assignments, since fresh pages cost more than the work.
inline constexpr Index kept_scratch_bytes = 1 << 20;

// Collectives.

/// A formula this short is evaluated on the spot, since that takes less time than planning it.
inline constexpr Index unplanned_bytes = 1024;
/// Up to this, sending all of a reduction's states log P times costs less than rounds of chunks.
inline constexpr Index riding_states_bytes = 16 << 10;
/// The same for the values of a gather or a scatter: in all, and for each of very many givers.
inline constexpr Index riding_values_bytes = 8 << 10, least_riding_share = 256;
/// The chunks of states that a peer holds in a round of a long reduction, which bounds its memory.
inline constexpr Index chunks_per_round = 8;
/// Peers agree again after this many rounds of a long collective. That stops it soon after a
/// failure, and keeps senders from running far ahead of receivers.
inline constexpr Index rounds_between_checks = 6;

}  // namespace weft::inline WEFT_TARGET::detail::tuning
