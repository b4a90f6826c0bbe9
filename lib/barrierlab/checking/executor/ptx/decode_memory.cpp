// Loads, stores, atomics, asynchronous copies, and the conversions between address spaces.
#include "qualifiers.h"

namespace bl {
namespace {

// PTX says that these are hints, which leave the memory model as it is.
void take_cache_hints(Statement& s) {
  s.take_any({".ca", ".cg", ".cs", ".lu", ".cv", ".wb", ".wt"});
  s.take_any({".L1::evict_normal", ".L1::evict_unchanged", ".L1::evict_first", ".L1::evict_last",
              ".L1::no_allocate"});
  s.take_any({".L2::evict_normal", ".L2::evict_first", ".L2::evict_last"});
  s.take_any({".L2::64B", ".L2::128B", ".L2::256B"});
  if (s.take(".L2::cache_hint") && !s.arguments.empty()) s.arguments.pop_back();
}

// Returns the type as it is written. A 128-bit word is kept as two halves that move together.
Type take_data_type(Statement& s) {
  Instruction& result = s.result;
  result.count = 1 << (s.take_any({".v2", ".v4", ".v8"}) + 1);
  const Type type = result.type = s.take_type(true);
  if (type.kind == Type::predicate) s.fail("cannot move a predicate");
  if (type.bits != 128) return type;
  if (result.count != 1) s.unmodelled_form();
  result.type = {}, result.indivisible = true;
  return type;
}

void decode_access(Statement& s, Op op) {
  Instruction& result = s.result;
  result.op = op, result.space = take_space(s);
  take_cache_hints(s);
  result.order = take_order(s, Order::weak);
  if (result.order != Order::weak)
    result.scope = Scope(s.take_one({".cta", ".cluster", ".gpu", ".sys"}));
  if (s.take(".volatile")) result.order = Order::relaxed;
  if (result.order == Order::relaxed) s.take(".mmio");
  if (op == Op::load ? releases(result.order) : acquires(result.order))
    s.fail("cannot have that memory order");
  result.non_coherent = op == Op::load && (s.take(".nc") || s.opcode == "ldu");
  const Type type = take_data_type(s);
  s.expect_arguments(2);
  if (op == Op::load) s.address(1), s.outputs(0, result.count, type);
  else s.address(0), s.inputs(1, result.count, type);
  if (result.indivisible) result.count = 2;
}

void decode_atomic(Statement& s) {
  Instruction& result = s.result;
  result.op = Op::atomic, result.space = take_space(s);
  take_cache_hints(s);
  result.order = take_order(s, Order::relaxed), result.scope = take_scope(s, Scope::device);
  if (result.order >= Order::sc) s.fail("cannot have that memory order");
  const Reduction reduction = take_reduction(s);
  result.mode = u8(reduction);
  s.take(".noftz");
  const Type type = take_data_type(s);
  if (result.indivisible && reduction < Reduction::exch) s.unmodelled_form();
  const u32 first = s.opcode == "atom" ? 1 : 0;
  s.expect_arguments(first + (reduction == Reduction::cas ? 3 : 2));
  s.address(first), s.inputs(first + 1, result.count, type);
  if (reduction == Reduction::cas && result.count != 1) s.unmodelled_form();
  if (reduction == Reduction::cas) s.input(first + 2, type);
  if (s.opcode == "atom") s.outputs(0, result.count, type);
  if (result.indivisible) result.count = 2;
}

// Inputs: the destination, the mbarrier, and then the values.
void decode_store_async(Statement& s) {
  Instruction& result = s.result;
  s.take_one({".mbarrier::complete_tx::bytes"});
  result.op = Op::store_async, result.space = take_space(s);
  result.reduces = s.opcode == "red";
  s.take(result.reduces ? ".relaxed" : ".weak"), s.take(".cluster");
  if (result.reduces) result.mode = u8(take_reduction(s));
  const Type type = take_data_type(s);
  s.expect_arguments(3);
  s.address(0), s.address(2), s.inputs(1, result.count, type);
  if (result.indivisible) result.count = 2;
}

// Inputs: the destination, the source, the size, and then any mbarrier and mask of blocks.
void decode_bulk_copy(Statement& s) {
  Instruction& result = s.result;
  if (s.take(".tensor")) throw Unmodelled{"a copy through a tensor map"};
  result.op = Op::bulk_copy;
  result.space = take_space(s), result.source_space = take_space(s);
  result.has_mbarrier = s.take_one({".bulk_group", ".mbarrier::complete_tx::bytes"});
  result.multicast = result.has_mbarrier && s.take(".multicast::cluster");
  if (result.reduces) {
    result.mode = u8(take_reduction(s));
    s.take(".noftz");
    result.type = s.take_type();
    if (result.type.bytes() == 0) s.unmodelled_form();
  }
  take_cache_hints(s);
  s.expect_arguments(3 + result.has_mbarrier + result.multicast);
  s.address(0), s.address(1), s.input(2);
  if (result.has_mbarrier) s.address(3);
  if (result.multicast) s.input(4);
}

// Inputs: the destination, the source, the size, and how much of that is read.
void decode_cp_async(Statement& s) {
  Instruction& result = s.result;
  result.op = Op::cp_async;
  result.space = take_space(s), result.source_space = take_space(s);
  take_cache_hints(s);
  s.expect_arguments(3, 4);
  const u64 bytes = s.argument(2).value;
  if (s.argument(2).kind != Argument::integer || (bytes != 4 && bytes != 8 && bytes != 16))
    s.fail("copies 4, 8 or 16 bytes");
  s.address(0), s.address(1), s.input(2);
  const Argument& last = s.arguments.back();
  Operand read = s.source(last);
  if (last.kind == Argument::name && s.symbol(last.symbol).type.kind == Type::predicate) {
    Instruction choice = Statement::step(Op::select, constant_zero, result.in[2]);
    choice.in[2] = read;
    read = s.prepare(choice);
  }
  s.add_input(read);
}

void do_nothing(Statement& s) { s.result = {}, s.add_output(s.temporary()); }

void decode_copy(Statement& s) {
  Instruction& result = s.result;
  s.take_one({".async"});
  result.bulk = s.take(".bulk"), result.reduces = s.take(".reduce");
  if (s.take(".commit_group")) {
    result.op = Op::commit_group;
  } else if (s.take(".wait_group")) {
    result.op = Op::wait_group, result.reads_only = result.bulk && s.take(".read");
    s.expect_arguments(1), s.input(0);
  } else if (s.take(".wait_all")) {
    result.op = Op::commit_group;
    s.after.push_back(Statement::step(Op::wait_group, constant_zero));
  } else if (s.take(".mbarrier")) {
    s.take_one({".arrive"});
    result.op = Op::cp_async_arrive, result.counted = s.take(".noinc");
    result.space = take_space(s);
    s.take_type(), s.expect_arguments(1), s.address(0);
  } else if (result.bulk && s.take(".prefetch")) {
    s.take(".L2"), take_space(s), take_cache_hints(s), do_nothing(s);
  } else if (result.bulk) {
    decode_bulk_copy(s);
  } else if (result.reduces) {
    s.unmodelled_form();
  } else {
    decode_cp_async(s);
  }
}

// Only shared and local addresses differ from their generic ones.
void decode_cvta(Statement& s) {
  Instruction& result = s.result;
  const bool from_generic = s.take(".to");
  result.space = take_space(s), result.type = s.take_type();
  s.expect_arguments(2), s.output(0), s.input(1);
  const bool is_window = result.space == Space::shared || result.space == Space::shared_cluster ||
                         result.space == Space::local;
  if (!is_window) return;
  result.op = from_generic ? Op::bit_and : Op::to_generic;
  if (from_generic) s.add_input(s.symbols.constant(low_bits(32)));
}

}  // namespace

bool decode_memory(Statement& s) {
  Instruction& result = s.result;
  if ((s.opcode == "st" || s.opcode == "red") && s.take(".async")) {
    decode_store_async(s);
  } else if (s.opcode == "ld" || s.opcode == "ldu") {
    decode_access(s, Op::load);
  } else if (s.opcode == "st") {
    if (s.take(".bulk")) s.unmodelled_form();
    decode_access(s, Op::store);
  } else if (s.opcode == "atom" || s.opcode == "red") {
    decode_atomic(s);
  } else if (s.opcode == "cp") {
    decode_copy(s);
  } else if (s.opcode == "cvta") {
    decode_cvta(s);
  } else if (s.opcode == "isspacep") {
    result.op = Op::is_space, result.space = take_space(s);
    s.expect_arguments(2), s.output(0), s.input(1);
  } else if (s.opcode == "mapa") {
    result.op = Op::map_to_rank, result.space = take_space(s), result.type = s.take_type();
    s.expect_arguments(3), s.output(0), s.input(1), s.input(2);
  } else if (s.opcode == "getctarank") {
    result.op = Op::rank_of_address, result.space = take_space(s), result.type = s.take_type();
    s.expect_arguments(2), s.output(0), s.input(1);
  } else if (s.opcode == "prefetch" || s.opcode == "prefetchu") {
    take_space(s), s.take_any({".L1", ".L2"}), take_cache_hints(s), do_nothing(s);
  } else if (s.opcode == "createpolicy") {
    s.modifiers.clear(), s.output(0);  // a policy is only ever a cache hint
  } else {
    return false;
  }
  return true;
}

}  // namespace bl
