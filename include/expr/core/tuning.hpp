#pragma once

#include <expr/core/index.hpp>

// Every size at which Weft changes its way of working, with the reason. They are constants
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
/// The same for a transpose with this many rows and columns, whose tiles need long runs both ways.
inline constexpr Index transposed_bytes = 3 * packed_bytes, wide_transpose = 32;
/// An operand that is broadcast, or transposed, is computed or packed for this many rows at once.
/// For floats that is a whole cache line of each column.
inline constexpr Index reuse_rows = 16;
/// A tile of this many bytes stays in the first-level cache beside what is read into it.
inline constexpr Index first_level_tile = 16 << 10;

// Loops and copies.

/// A scalar loop of fewer turns spends its time on starting, and changes places with a longer one.
inline constexpr Index short_loop = 8;
/// This many short rows take less time with idle lanes than packing them takes to set up.
inline constexpr Index unpacked_rows = 64;
/// A row of 8 cache lines repays a short first batch that aligns the others, or streams them.
inline constexpr Index long_row_bytes = 512;
/// Rows with gaps between them must be this long for `together` to run one loop on each.
inline constexpr Index least_joint_row = 64;
/// A block of a copy with fewer elements takes less time than its call.
inline constexpr Index tiny_block = 32;
/// Setting up a permutation takes as long as moving this many elements one by one.
inline constexpr Index least_permuted = 128;
/// So blocks of up to this size share one permutation.
inline constexpr Index small_block_bytes = 1 << 10;
/// An interleaving of more pieces than this has rows that are long enough to copy.
inline constexpr Index interleaved_pieces = 16;
/// A transpose closes gaps of up to this many bytes first, in square tiles with this side, if its
/// rows lie this far apart. Single elements would each cost a cache line.
inline constexpr Index widest_gap = 32, gapped_tile = 64, gapped_row_bytes = 256;
/// A formula with no more work than this would spend as long on its loop, so it takes two batches.
inline constexpr int paired_cost = 8;
/// Rows of fewer batches go a column at a time, so that this many rows share the work of a mask.
inline constexpr Index least_row_batches = 3, rows_per_mask = 32;
/// `repeat` writes this many indices whatever the count, which saves a branch on small ones.
inline constexpr Index few_repeats = 4;

// Folds.

/// The most work for one element in a fold with unrolled loops. A longer formula hides the latency
/// of a step by itself.
inline constexpr int unrolled_cost = 12;
/// A row of fewer batches, or fewer elements, does not repay a merge of its lanes, ...
inline constexpr Index short_row_batches = 2, short_row = 20;
/// ... and this many batches of such rows repay a second pass over their states.
inline constexpr Index many_row_batches = 32;
/// The most rows in a segment that is transposed, so that the segments of a batch fit one tile.
inline constexpr Index packed_segment = 64;
/// The elements that should go into a state before it is stored, which costs about as much as one.
inline constexpr Index least_folded = 16;
/// `any` and `all` first try a sixteenth of the elements, which is about as many as a scalar loop
/// reads while a vector loop reads all. With fewer for each result, a second call would cost more.
inline constexpr Index early_share = 16, least_decided_early = 1024;
/// A large fold has this many tasks, enough for 8 threads, until they reach the largest size. The
/// cuts must not depend on the real number of threads.
inline constexpr Index fold_tasks = 32, largest_fold_task = 8 * task_box;
/// One cut of a reduced axis makes at most this many parts, which may always keep that many states.
/// Both stay in cache until they are merged.
inline constexpr Index most_fold_parts = 512, partial_states = 16 << 10;
/// A large input may keep one state for this many elements, which is hardly more memory.
inline constexpr Index elements_per_state = 1024;
/// The states that a fold down the columns keeps on the stack: in the first-level cache if they are
/// its results, and else enough for long runs of each row.
inline constexpr int final_states_bytes = 8 << 10, waiting_states_bytes = 64 << 10;
/// The lines of a scan whose carries stay in cache, and those whose transposed input does too.
inline constexpr Index most_scan_lines = 1024, transposed_scan_lines = 128;

// Stages.

/// The elements in a block of rows that is computed together with its stages.
inline constexpr Index block_elements = 32 << 10;
/// A row with more work than this would not stay in cache, and would starve the other threads.
inline constexpr double most_work_per_row = 4 << 20;

// Statements that run directly, without plans.

/// The most that one may keep in its frame, or copy on the way. It fits the scratch on the stack
/// and the first-level cache, and copying it takes about as long as making plans would.
inline constexpr Index direct_bytes = 20 << 10;
/// The bytes of one array in a block of a row formula.
inline constexpr Index row_block_bytes = 8 << 10;
/// A few rows of this length still fit the second-level cache.
inline constexpr Index longest_block_row = 8 << 10;
/// Its folds merge up to this many runs of 16 one after another. No chain of additions is then
/// longer than 80, which keeps a sum of doubles within 1e-14.
inline constexpr Index interleaved_runs = 60;
/// A plain reduction folds four rows at once if all fit the first-level cache, ...
inline constexpr Index near_rows_bytes = 32 << 10;
/// ... or if they fit the next ones and each is this short, so that a kernel would mostly start and
/// end it. From main memory they must be so short that a kernel would transpose them.
inline constexpr Index far_rows_bytes = 4 << 20, near_row_bytes = 768, far_row_bytes = 128;
/// A reducer with more work than this for each step takes long to merge, too, which only a row of
/// more than this many elements repays.
inline constexpr int quick_merge_cost = 2, costly_merge_row = 64;
/// One or two rows of more batches than this repay the set-up of a kernel.
inline constexpr Index lone_row_batches = 64;
/// More rows than this are folded across if each fills less than half a batch, and one more for
/// each further plane of the state.
inline constexpr Index few_narrow_rows = 128;
/// Up to this many elements are followed one by one through any structure, which takes about as
/// long as making plans would.
inline constexpr Index followed_elements = 48;
/// One of them takes as long as computing this many in a loop.
inline constexpr Index followed_cost = 8;
/// From this many on, a slice of a concat or a pad repays a copy from each piece. A copy on several
/// axes takes four times as long to start.
inline constexpr Index least_sliced = 8;
/// A mask of up to this many flags, a cache line, lies in its node and needs no allocation.
inline constexpr Index held_mask = 64;
/// Up to this many rows are folded each by itself, however short.
inline constexpr Index rows_folded_singly = 24;
/// Up to this many narrow rows are folded with idle lanes, sooner than a second pass is set up.
inline constexpr Index idle_rows = 320;
/// From this many on, plans have a better way for folds of a few elements each.
inline constexpr Index many_short_folds = 2 << 10;
/// From this many elements on, a fold in several passes hardly notices plans.
inline constexpr Index direct_passes = 8 << 10;
/// Up to this many columns of a matrix, each no longer than a `short_row`, are folded in registers,
/// without a kernel's set-up.
inline constexpr Index few_short_folds = 64;
/// The most work for one element in a formula whose loop is compiled into its statement. A longer
/// one hardly notices the call of its kernel, and would take long to compile twice.
inline constexpr int inline_cost = 12;
/// GCC keeps a row formula whose nodes are larger than this in memory, so it might as well be a
/// call.
inline constexpr std::size_t inline_tree_bytes = 512;
/// From this many bytes of a line on, a kernel's aligned and unrolled loop repays its call.
inline constexpr Index inline_bytes = 4 << 10;
/// The same for a matrix, of which a kernel also takes longer to start each row.
inline constexpr Index few_rows_bytes = 12 << 10;
/// The same, in batches, for a fold, whose kernels take longer to set up.
inline constexpr Index inline_fold = 512;
/// The same for a fold of a costly formula, whose own loop is a slower one.
inline constexpr Index masked_fold_batches = 32;
/// Fewer elements than this at the end of a line go one by one. The next statement often reads
/// them, and would have to wait for a masked store to reach the cache.
inline constexpr Index one_lane_tail = 8;
/// With this much work for each, two elements take longer than that wait.
inline constexpr int masked_tail_cost = 8;
/// Up to this much work a strided line goes an element at a time. A longer one is packed,
inline constexpr Index one_lane_work = 3 << 10;
/// unless its elements are this many bytes apart, when packing moves them one by one too.
inline constexpr Index far_stride = 32;
/// The same limit, in elements, for a strided matrix, which is otherwise transposed in registers.
inline constexpr Index one_lane_matrix = 128;
/// A fold of single elements adds runs of this many by turns into two states, and at most that many
/// in all. No chain of additions is then longer than 80, which keeps a sum of doubles within 1e-14.
inline constexpr Index one_lane_run = 128, one_lane_fold = 1024;
/// Fewer elements than this go into one state, which takes less time than starting a second.
inline constexpr Index one_chain_fold = 24;
/// Up to this many elements in a line, and that many in all, a scan takes them one by one, sooner
/// than its kernel is set up. So short a chain of additions keeps doubles within 1e-14 without
/// runs.
inline constexpr Index one_lane_scan = 80, one_lane_scans = 256;
/// The carries of this many lines fit the scratch on the stack, beside a packed copy of the lines.
inline constexpr Index direct_scan_lines = 448;
/// Overlapping windows with up to this many elements are added up one by one, sooner than a vector
/// loop is set up for each place in a window.
inline constexpr Index added_singly = 2 << 10;

// Matrix products.

/// A sum is a chain of at most this many terms. A tile's operands then fit the caches, and storing
/// its sums takes a hundredth of its time.
inline constexpr Index product_run = 256;
/// The chains of this much depth are added in order. Such sums then meet in a tree that has this
/// many branches at a node, so that a float sum keeps its accuracy at any length.
inline constexpr Index product_leaf = 16 * product_run, product_branches = 16;
/// The packed block of a right operand: half of the second-level cache.
inline constexpr Index product_block_bytes = 512 << 10;
/// A right operand that spans no more than this is used where it is, by up to this many rows.
inline constexpr Index product_in_place_bytes = 128 << 10, product_in_place_rows = 128;
/// A product with no longer axes than this needs neither blocks nor threads. A power of two.
inline constexpr Index small_product = 64;
/// Two matrices with no longer axes than this are multiplied sooner than a tile is set up. So are a
/// vector and a matrix with rows of up to this many elements.
inline constexpr Index tiny_product = 12, tiny_row = 32;
/// A stack of up to this many small products is a call for each. Plans take longer to set up, and
/// less time for each.
inline constexpr Index few_products = 24;
/// With more terms than this in all its sums, it hardly notices plans, and may repay threads.
inline constexpr Index stacked_terms = 256 << 10;
/// Copying its operands, so that their axes join into larger matrices, takes as long as this many.
inline constexpr Index products_per_packing = 8;
/// Nor do plans repay a chain whose operands and result have up to this many elements: 12 x 12.
inline constexpr Index chained_factor = 144;
/// With no more rows than this, a product takes about as long as reading its right operand.
inline constexpr Index few_rows = 16;
/// That operand is then read this many rows at a time, which the processor can still prefetch,
/// while this many bytes of sums wait.
inline constexpr Index product_sweep = 16, product_sums_bytes = 128 << 10;
/// The most elements in the three matrices of a product that runs in one lane, beside others.
inline constexpr Index stacked_elements = 40;
/// The least rows in a block of a product. Each block packs the right operand again.
inline constexpr Index product_block_rows = 96;
/// A reduction of a `Fixed` is unrolled if each result has at most this many elements, which keeps
/// that chain as short.
inline constexpr Index held_fold = 64;
/// The same for a product whose factors have at most this many: 12 x 12.
inline constexpr Index held_factor = 144;
/// A row of a `Fixed` with up to this many numbers takes longer to put into a register than to
/// compute singly.
inline constexpr Index held_short_row = 3;
/// The rows in a packed panel of a left operand: whole tiles of 6 rows, and whole cache lines.
inline constexpr Index product_panel_rows = 48;
/// Lines of an operand that lie further apart would share a few sets of the cache, and are packed.
inline constexpr Index product_far_stride = 512;
/// Rows of a right operand that lie further apart are not prefetched as one run, so they are swept.
inline constexpr Index product_swept_stride = 1024;
/// A block of a right operand up to this size stays in the first-level cache, so a call takes two
/// tiles of rows.
inline constexpr Index product_near_bytes = 32 << 10;
/// The cache lines ahead at which a tile prefetches an operand that is used where it is.
inline constexpr Index product_lines_ahead = 8;
/// With this many rows, a product's packing is a small part of its time.
inline constexpr Index product_enough_rows = 128;
/// A block of a statement, in cache, holds enough rows of a product if they are no longer.
inline constexpr Index product_short_row = 256;
/// The least rows in a tile of the result, each of which packs the other operand again: if it is
/// written in place, and the bounds on twice its width if it goes through scratch.
inline constexpr Index product_in_place_tile = 1024, least_product_tile = 768,
                       most_product_tile = 1536;
/// Up to this many rows of windows fit the cache at a whole leaf of depth.
inline constexpr Index windowed_tile = 512;
/// Longer runs than this make a copy of an operand no faster.
inline constexpr Index long_copy_run = 64;
/// The depth, for each dot product, that repays adding up its lanes.
inline constexpr Index depth_per_dot = 8;
/// A small matrix times a vector repays it sooner, since the matrix would have to be transposed.
inline constexpr Index least_small_dot = 4;
/// Thin products repay turning their images if they fill this many quarters of the lanes.
inline constexpr Index lanewise_quarters = 3;

// Decompositions and transforms.

/// A matrix with fewer rows does not repay a QR that shortens it.
inline constexpr Index least_shortened_rows = 64;
/// A block of such a QR has this many elements, which stay in cache, but is at least this many
/// times as long as wide, so that little is left of it.
inline constexpr Index qr_block = 4096, qr_block_aspect = 32;
/// Longer lines would not stay in the cache side by side, and shorter ones fold into a poor matrix.
inline constexpr Index longest_lanewise_fft = 4096, least_folded_fft = 128;
/// A larger prime factor takes longer in Eigen's butterflies than as a convolution.
inline constexpr Index largest_fft_factor = 23;

// Sorts, searches and scatters.

/// Keys are dealt into buckets until one has this many, which a network finishes. After this many
/// deals they are too uneven for buckets.
inline constexpr Index sort_bucket = 32, deepest_deal = 6;
/// The buckets whose ends stay in the first-level cache, and those of a line that is not in cache.
inline constexpr Index most_buckets = 4096, uncached_buckets = 1024;
/// The longest lines in a sorting network, for each lane. Registers of 64 bytes hold so much of one
/// line that a quicksort overtakes it far sooner.
inline constexpr Index network_per_lane = 512, wide_network_per_lane = 4;
/// Longer lines must fill more than half the lanes, even where there is no such quicksort.
inline constexpr Index long_network = 1024;
/// `top_k` tests this many elements at once for a better one, and most such blocks have none.
inline constexpr Index top_block = 64;
/// The binary searches that wait for memory together.
inline constexpr int searches_in_step = 8;
/// A part of a histogram or a grouping has this many elements for each bin, to repay its merge.
inline constexpr Index elements_per_bin = 16;
/// A weighted count looks for full bins once in this many amounts. A test for each costs a fifth.
inline constexpr Index amounts_per_check = 8;
/// Reading a short segment to the length of its longest neighbours costs less than a mispredicted
/// branch, up to this many batches.
inline constexpr Index padded_batches = 8;
/// A scatter of short rows to more bytes than this asks for each target so many rows ahead.
inline constexpr Index far_scatter_bytes = 256 << 10, scatter_rows_ahead = 16;
/// A thread scatters this many neighbouring lines at least, so that few cache lines are shared.
inline constexpr Index least_scattered_lines = 256;
/// Fewer columns with an index each make too short a loop, so the rows go inside.
inline constexpr Index least_scattered_columns = 4;
/// Slices of this many elements repay numbering their runs, so that most additions are plain ones.
inline constexpr Index least_run_slice = 8;

// Files.

/// A piece of this size repays a system call, and stays in cache to be converted or checksummed.
inline constexpr Index file_piece_bytes = 256 << 10;
/// The most for one call to read or write. Threads share such parts, and a signal is soon heard.
inline constexpr Index file_call_bytes = 4 << 20;
/// The pieces in which a formula is saved: enough for each thread to repay it, and little in all.
inline constexpr Index least_saved_bytes = 512 << 10, most_saved_bytes = 16 << 20;
/// The pieces in which a peer reads its part of a file, one for each task of a thread.
inline constexpr Index slab_piece_bytes = 2 << 20;

// Main memory.

/// Writing an element to main memory and reading it back takes about as long as this much work.
inline constexpr double work_per_pass = 8;
/// An operand of this many bytes would push the others out of the last-level cache, so stores to it
/// bypass the cache and loads from it are prefetched.
inline constexpr Index streamed_bytes = Index{16} << 20;
/// The furthest that a kernel prefetches. More would leave the second-level cache before its use.
inline constexpr Index furthest_prefetch = 128 << 10;
/// The processor prefetches by itself along a row of a page. Ahead of shorter rows that lie apart,
/// this many bytes are asked for, which covers the wait for main memory.
inline constexpr Index self_prefetched_bytes = 4 << 10, tile_prefetch = 3 << 10;
/// The same for each of the 8 rows that a fold down the columns reads at once.
inline constexpr Index sweep_prefetch = 384;
/// The same for a copy whose elements each have a cache line of their own.
inline constexpr Index far_elements_ahead = 128;
/// The side of a transpose that spans this much is not in the second-level cache.
inline constexpr Index uncached_bytes = 1 << 20;
/// The width of a stencil's strips. Five rows of one fit the first-level cache.
inline constexpr Index strip_bytes = 8 << 10;
/// With fewer rows, too few are read again to repay strips.
inline constexpr Index least_strip_rows = 8;
/// The most operands that a long formula prefetches. Each costs instructions in every turn.
inline constexpr int most_prefetched = 4;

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

// Messages.

/// The bytes of a chunk, unless the user sets them. It repays a message and stays in cache.
inline constexpr Index chunk_bytes = 128 << 10;
/// A message keeps this many bytes in itself, which makes it two cache lines.
inline constexpr std::size_t inline_message_bytes = 112;
/// A smaller one does not repay an allocation that starts on a cache line.
inline constexpr std::size_t aligned_message_bytes = 1024;
/// The blocks, and their bytes, that a peer keeps for later messages, to spare it fresh pages.
inline constexpr std::size_t pooled_blocks = 16, pooled_bytes = 32 << 20;
/// A waiting thread spins for a few tens of microseconds, about what sleeping and waking cost.
inline constexpr int spins_before_sleep = 100'000;
/// Nobody wakes a waiting process. It polls, then yields between polls, and then sleeps this long.
inline constexpr Index spins_before_yield = 4096, yields_before_sleep = 8192,
                       sleep_microseconds = 50;
/// Asking MPI who has left takes far longer than a poll, so only one in this many does.
inline constexpr Index polls_between_news = 1024;

// Collectives.

/// A formula this short is evaluated on the spot, since that takes less time than planning it.
inline constexpr Index unplanned_bytes = 1024;
/// Up to this, sending all of a reduction's states log P times costs less than rounds of chunks.
inline constexpr Index riding_states_bytes = 16 << 10;
/// The same for the values of a gather or a scatter: in all, and for each of very many givers.
inline constexpr Index riding_values_bytes = 8 << 10, least_riding_share = 256;
/// So few states always go that way, however large each is.
inline constexpr Index riding_states = 8;
/// The chunks of states that a peer holds in a round of a long reduction, which bounds its memory.
inline constexpr Index chunks_per_round = 8;
/// Chunks grow for a team only while this many remain, so that sending and computing still overlap.
inline constexpr Index least_team_chunks = 4;
/// Peers agree again after this many rounds of a long collective. That stops it soon after a
/// failure, and keeps senders from running far ahead of receivers.
inline constexpr Index rounds_between_checks = 6;
/// The same for a gather or the like, whose flow stops at each check. With one message in a round,
/// where a reduction has two, these still fit a ring of the shared window.
inline constexpr Index moves_between_checks = 12;

/// Over TCP, Open MPI sends up to 64 KiB at once, header included; more waits for the receiver's
/// word. A transport on which this size waits too does better with the usual chunks.
inline constexpr Index network_chunk_bytes = 65000;
/// A peer's share of a reduction repays that wait from this size on, and then goes in longer
/// chunks.
inline constexpr Index long_network_share = 3 * network_chunk_bytes,
                       long_network_chunk_bytes = 512 << 10;

// Distributed arrays.

/// A result of up to this many elements may be kept whole on every peer.
inline constexpr Index replicated_elements = 1 << 16;
/// An array of n elements has about sqrt(n) / 64 logical blocks, so that both their number and
/// their size grow. A block costs about as much to plan and merge as 4,000 elements do to sum.
inline constexpr Index block_grain = 64;
/// No block is much larger than this, since a peer may have to fetch part of one.
inline constexpr Index most_block_elements = 1 << 18;
/// The most blocks, since every peer keeps something for each.
inline constexpr Index most_blocks = 1 << 18;
/// A fetch tries to join only this many recent parcels. All would take quadratic time.
inline constexpr std::size_t recent_parcels = 32;
/// The most totals of blocks that every peer gets, for a running sum along a cut axis.
inline constexpr Index exchanged_totals = 1 << 18;
/// Up to this many elements, every peer gets all of them in less time than narrowing them down
/// takes.
inline constexpr Index gathered_selection = 1024;
/// The most samples for choosing pivots. Every peer sorts them all.
inline constexpr Index most_samples = 1 << 14;
/// With this many samples from each peer, a sort seldom gives one more than twice its share.
inline constexpr Index least_samples = 32;
/// A round of a sort has at least this many bytes for each peer, to repay a message to each.
inline constexpr Index least_dealt_bytes = 4 << 10;
/// A peer sorts whole lines in bands of about this many elements, whose copies then stay small.
inline constexpr Index sorted_band = 1 << 18;
/// Lines that must move do so in up to this many turns, so that their copies take less room than
/// the array. A turn has at least this many elements for each peer, to repay its pass over the
/// rows.
inline constexpr Index most_sort_turns = 8, least_turn_elements = 1 << 20;
/// A peer may fetch this many bytes in one exchange, and this many times its share of the operands.
inline constexpr Index fetched_bytes = 8 << 20, fetched_shares = 3;

}  // namespace weft::inline WEFT_TARGET::detail::tuning
