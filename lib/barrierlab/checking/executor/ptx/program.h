// A PTX module, decoded once into the form that the interpreter runs.
#pragma once

#include "base.h"

namespace bl {

enum class Scope : u8 { block, cluster, device, system };
enum class Order : u8 { relaxed, acquire, release, acq_rel, sc, weak };
enum class Space : u8 { generic, global, shared, shared_cluster, local, param, constant };
enum class Rounding : u8 { nearest_even, zero, down, up, nearest_away };

// The accesses that a fence orders. Each is a part of the one before it.
enum Reach : u8 { all_memory, cluster_shared_memory, own_shared_memory, mbarrier_inits };

inline bool acquires(Order order) {
  return order == Order::acquire || order == Order::acq_rel || order == Order::sc;
}
inline bool releases(Order order) { return order >= Order::release && order <= Order::sc; }

struct Type {
  enum Kind : u8 { untyped, unsigned_int, signed_int, predicate, ieee, bfloat, tf32, e4m3, e5m2 };
  Kind kind = untyped;
  u8 bits = 64;  // of one element
  u8 elements = 1;

  bool is_float() const { return kind >= ieee; }
  bool is_signed() const { return kind == signed_int; }
  u32 width() const { return bits * elements; }
  u32 bytes() const { return width() / 8; }

  // Registers may hold anything above a type's width, so each reader extends from that width.
  u64 extend(u64 value) const {
    const u32 spare = 64 - bits;
    return is_signed() ? u64(i64(value << spare) >> spare) : value << spare >> spare;
  }
};

enum class Op : u8 {
  // These touch only their thread's registers.
  move, add, subtract, multiply_add, multiply_add_wide, bit_and, bit_or, bit_xor, shift_left,
  shift_right, select, compare, convert, compute, branch,
  // These need the machine.
  unpack, branch_indexed, special, call, ret, exit, trap, sleep, unmodelled, to_generic,
  is_space, map_to_rank, rank_of_address,
  load, store, atomic, fence, proxy_fence,
  barrier, warp_sync, vote, shuffle, match, redux, elect, active_mask, mma, load_matrix,
  store_matrix, cluster_arrive, cluster_wait,
  mbarrier_init, mbarrier_inval, mbarrier_arrive, mbarrier_transact, mbarrier_wait,
  cp_async, cp_async_arrive, bulk_copy, store_async, commit_group, wait_group,
  launch_dependents, await_prerequisites,
};

// The outcomes for which a comparison is true.
enum Outcomes : u8 { less = 1, equal = 2, greater = 4, unordered = 8 };
enum class Reduction : u8 { add, min, max, bit_and, bit_or, bit_xor, inc, dec, exch, cas };
enum class BarrierMode : u8 { sync, arrive, count, all, any };
enum class VoteMode : u8 { all, any, uniform, ballot };
enum class ShuffleMode : u8 { up, down, butterfly, index };
enum class Builtin : u8 { no, vprintf, assert_fail };

enum class Special : u8 {
  tid, ntid, ctaid, nctaid, clusterid, nclusterid, cluster_ctaid, cluster_nctaid, cluster_ctarank,
  cluster_nctarank, is_explicit_cluster, laneid, warpid, nwarpid, smid, nsmid, gridid, lanemask_eq,
  lanemask_lt, lanemask_le, lanemask_gt, lanemask_ge, clock, clock_hi, globaltimer, globaltimer_hi,
  dynamic_smem_size, total_smem_size, workspace_hi, workspace_lo, warp_size,
};

// A register's slot, or the complement of a constant's index.
using Operand = i32;
constexpr Operand frame_pointer = 0, constant_zero = ~0, constant_one = ~1;

struct Instruction;
using Compute = u64 (*)(const Instruction&, u64 a, u64 b, u64 c, u64 d);

struct Instruction {
  static constexpr u32 most_inputs = 9, most_outputs = 8;

  Op op = Op::move;
  u8 mode = 0;  // one of the enums above, a Reach or a dimension, by `op`
  bool guard_negated = false;
  Type type, source_type;
  u8 inputs = 0, outputs = 0;
  u8 count = 1;  // of a vector's elements
  Operand guard = constant_one;
  Operand in[most_inputs] = {~0, ~0, ~0, ~0, ~0, ~0, ~0, ~0, ~0};
  Operand out[most_outputs] = {};
  i64 offset = 0;  // added to the address in[0], or a branch's target, or a table's index
  Compute compute = nullptr;

  Space space = Space::generic, source_space = Space::generic;
  Scope scope = Scope::system;
  Order order = Order::weak;
  Rounding rounding = Rounding::nearest_even;
  bool ftz : 1, saturates : 1, relu : 1, finite : 1, keeps_nan : 1, to_integral : 1, xor_sign : 1;
  bool aligned : 1, non_coherent : 1, indivisible : 1, result_unused : 1, transposed : 1;
  bool drops : 1, expects_bytes : 1, must_not_complete : 1, by_parity : 1, may_time_out : 1;
  bool bulk : 1, reads_only : 1, reduces : 1, multicast : 1, has_mbarrier : 1, counted : 1;

  template <class Mode> Mode as() const { return Mode(mode); }
};

// A generic address is a region's number, then an offset. A buffer begins half-way through its
// region, so that an access before its start is still known as a miss of that buffer.
constexpr u32 region_shift = 36;
enum : u64 { local_region = 1, shared_region, param_region, code_region, first_buffer_region };
inline u64 region_base(u64 region) { return region << region_shift; }
inline u64 buffer_address(u64 index) {
  return region_base(first_buffer_region + index) + (1ull << (region_shift - 1));
}

struct Variable {
  std::string name, type;
  Space space = Space::global;
  u64 bytes = 0, alignment = 1;
  u64 offset = 0;  // in its frame, or among its kernel's parameters
  bool is_extern = false;
  Operand address = constant_zero;  // of a shared variable: a constant that each launch sets
  std::vector<u8> initial;
};

// The system's own part of shared memory, which starts zeroed where all the rest is rubbish.
constexpr u32 reserved_shared_variable = 0;

struct FrameSlice { u64 offset, bytes; };

struct Call {
  u32 callee = none;  // or the function whose address is in[0]
  std::vector<FrameSlice> arguments, results;
};

struct Function {
  std::string name;
  bool is_kernel = false, is_defined = false, calls_indirectly = false;
  Builtin builtin = Builtin::no;
  std::vector<Variable> parameters, results;
  u32 first = 0, end = 0, registers = 1;
  u64 frame_bytes = 0, parameter_bytes = 0;
  u32 required_block[3] = {}, largest_block[3] = {}, required_cluster[3] = {};
  std::vector<u32> callees, shared_variables;
};

struct SourceLine { u32 file, line, inlined_at; };

// What a trace says of an instruction.
struct Origin {
  u32 ptx_line, source_line;
  std::string why_unmodelled;
};

struct Module {
  std::string target;
  std::vector<Instruction> code;
  std::vector<Origin> origins;
  std::vector<u64> constants = {0, 1};
  std::vector<Function> functions;
  std::vector<Variable> globals, shared_variables;
  std::vector<Call> calls;
  std::vector<std::vector<u32>> branch_tables;
  std::vector<SourceLine> source_lines;
  std::vector<std::pair<u32, std::string>> files;
};

Module parse_module(std::string_view ptx);

// The new value of a word under an atomic, a reduction or `redux`.
u64 reduce(Reduction reduction, Type type, bool ftz, u64 old, u64 operand, u64 replacement = 0);

}  // namespace bl
