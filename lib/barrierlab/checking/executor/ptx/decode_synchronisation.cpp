// Fences, barriers, mbarriers, and the instructions that a warp runs together.
#include "qualifiers.h"

namespace bl {
namespace {

void decode_proxy_fence(Statement& s) {
  Instruction& result = s.result;
  result.op = Op::proxy_fence, result.order = Order::acq_rel, result.scope = Scope::block;
  if (s.take(".async::generic")) {
    s.take_one({".acquire", ".release"}), s.take_one({".cluster"});
    result.space = s.take_one({".sync_restrict::shared::cta", ".sync_restrict::shared::cluster"})
                       ? Space::shared_cluster
                       : Space::shared;
  } else {
    s.take_one({".async"});
    result.space = take_space(s);
  }
}

void decode_fence(Statement& s) {
  Instruction& result = s.result;
  s.expect_arguments(0, 2);
  if (s.take(".proxy")) return decode_proxy_fence(s);
  result.op = Op::fence, result.mode = all_memory;
  if (s.opcode == "membar") {
    result.order = Order::sc;
    result.scope = s.take(".gl") ? Scope::device : Scope(s.take_one({".cta", "", "", ".sys"}));
    return;
  }
  result.order = take_order(s, Order::acq_rel);
  if (result.order == Order::relaxed || result.order == Order::weak) s.unmodelled_form();
  result.scope = Scope(s.take_one({".cta", ".cluster", ".gpu", ".sys"}));
  if (s.take(".sync_restrict::shared::cluster")) result.mode = cluster_shared_memory;
  if (s.take(".sync_restrict::shared::cta")) result.mode = own_shared_memory;
  if (s.take(".mbarrier_init")) result.mode = mbarrier_inits;
}

void decode_cluster_barrier(Statement& s) {
  Instruction& result = s.result;
  const bool waits = s.take_one({".arrive", ".wait"});
  result.op = waits ? Op::cluster_wait : Op::cluster_arrive;
  result.scope = Scope::cluster, result.aligned = s.take(".aligned");
  result.order = waits ? Order::acquire : Order::release;
  s.take(waits ? ".acquire" : ".release");
  if (!waits && s.take(".relaxed")) result.order = Order::relaxed;
  s.expect_arguments(0);
}

// Inputs: the barrier's number, its thread count, and a vote.
void decode_barrier(Statement& s) {
  Instruction& result = s.result;
  if (s.take(".cluster")) return decode_cluster_barrier(s);
  if (s.take(".warp")) {
    result.op = Op::warp_sync;
    return s.take_one({".sync"}), s.expect_arguments(1), s.input(0);
  }
  s.take(".cta");
  result.op = Op::barrier, result.aligned = s.take(".aligned") || s.opcode == "bar";
  result.mode = s.take_one({".sync", ".arrive", ".red"});
  if (result.as<BarrierMode>() < BarrierMode::count) {
    s.expect_arguments(result.as<BarrierMode>() == BarrierMode::arrive ? 2 : 1, 2);
    for (u32 i = 0; i < s.arguments.size(); ++i) s.input(i);
    return;
  }
  result.mode += s.take_one({".popc", ".and", ".or"});
  s.take_type(), s.expect_arguments(3, 4), s.output(0), s.input(1);
  s.add_input(s.arguments.size() == 4 ? s.source(s.argument(2)) : constant_zero);
  s.input(s.arguments.size() - 1, {Type::predicate, 1});
}

u64 pending_count_of_state(const Instruction&, u64 state, u64, u64, u64) { return state >> 32; }

// Inputs: the address, and then a count, a number of bytes, a state or a parity.
void decode_mbarrier(Statement& s) {
  Instruction& result = s.result;
  result.space = take_space(s), result.scope = take_scope(s, Scope::block);
  s.take_type();
  if (s.take(".init")) {
    result.op = Op::mbarrier_init;
    s.expect_arguments(2), s.address(0), s.input(1);
  } else if (s.take(".inval")) {
    result.op = Op::mbarrier_inval;
    s.expect_arguments(1), s.address(0);
  } else if (const int arrival = s.take_any({".arrive", ".arrive_drop"}); arrival >= 0) {
    result.op = Op::mbarrier_arrive, result.drops = arrival == 1;
    result.order = s.take_any({".release", ".relaxed"}) == 1 ? Order::relaxed : Order::release;
    result.expects_bytes = s.take(".expect_tx"), result.must_not_complete = s.take(".noComplete");
    s.expect_arguments(2, 3), s.output(0), s.address(1);
    s.add_input(s.arguments.size() == 3 ? s.source(s.argument(2)) : constant_one);
  } else if (const int wait = s.take_any({".test_wait", ".try_wait"}); wait >= 0) {
    result.op = Op::mbarrier_wait, result.may_time_out = wait == 1;
    result.order = s.take_any({".acquire", ".relaxed"}) == 1 ? Order::relaxed : Order::acquire;
    result.by_parity = s.take(".parity");
    s.expect_arguments(3, 4), s.output(0), s.address(1), s.input(2);
  } else if (s.take(".pending_count")) {
    result.op = Op::compute, result.compute = pending_count_of_state;
    s.expect_arguments(2), s.output(0), s.input(1);
  } else {
    result.op = Op::mbarrier_transact, result.order = Order::relaxed;
    result.expects_bytes = s.take_one({".complete_tx", ".expect_tx"});
    s.take(".relaxed"), s.expect_arguments(2), s.address(0), s.input(1);
  }
}

// The first input is the mask of lanes, which PTX writes last.
void warp_operation(Statement& s, Op op, u32 operands) {
  s.take_one({".sync"});
  s.result.op = op;
  if (op != Op::elect) s.result.type = s.take_type();
  s.expect_arguments(operands + 2), s.output_pair(0), s.input(operands + 1);
  for (u32 i = 1; i <= operands; ++i) s.input(i, i == 1 ? s.result.type : Type{});
}

void whole_warp_operation(Statement& s, Op op) {
  s.take_one({".sync"}), s.take_one({".aligned"});
  s.result.op = op, s.result.aligned = true;
}

void decode_matrix_access(Statement& s, Op op) {
  Instruction& result = s.result;
  whole_warp_operation(s, op);
  s.take_one({".m8n8"}), s.take_one({".b16"});
  result.count = 1 << s.take_one({".x1", ".x2", ".x4"});
  result.transposed = s.take(".trans"), result.space = take_space(s);
  s.expect_arguments(2);
  if (op == Op::load_matrix) s.address(1), s.outputs(0, result.count);
  else s.address(0), s.inputs(1, result.count, {});
}

void decode_mma(Statement& s) {
  const Type f64{Type::ieee, 64};
  if (!s.take(".m8n8k4") || !s.take(".f64")) throw Unmodelled{"this tensor-core shape"};
  whole_warp_operation(s, Op::mma);
  for (const char* modifier : {".row", ".col", ".f64", ".f64", ".f64"}) s.take_one({modifier});
  s.take(".rn"), s.expect_arguments(4);
  s.outputs(0, 2), s.inputs(1, 1, f64), s.inputs(2, 1, f64), s.inputs(3, 2, f64);
}

}  // namespace

bool decode_synchronisation(Statement& s) {
  Instruction& result = s.result;
  if (s.opcode == "fence" || s.opcode == "membar") {
    decode_fence(s);
  } else if (s.opcode == "bar" || s.opcode == "barrier") {
    decode_barrier(s);
  } else if (s.opcode == "mbarrier") {
    decode_mbarrier(s);
  } else if (s.opcode == "vote") {
    result.mode = s.take_one({".all", ".any", ".uni", ".ballot"});
    warp_operation(s, Op::vote, 1);
  } else if (s.opcode == "shfl") {
    result.mode = s.take_one({".up", ".down", ".bfly", ".idx"});
    warp_operation(s, Op::shuffle, 3);
  } else if (s.opcode == "match") {
    result.mode = s.take_one({".all", ".any"});
    warp_operation(s, Op::match, 1);
  } else if (s.opcode == "redux") {
    result.mode = u8(take_reduction(s));
    warp_operation(s, Op::redux, 1);
  } else if (s.opcode == "elect") {
    warp_operation(s, Op::elect, 0);
  } else if (s.opcode == "activemask") {
    result.op = Op::active_mask;
    s.take_type(), s.expect_arguments(1), s.output(0);
  } else if (s.opcode == "ldmatrix" || s.opcode == "stmatrix") {
    decode_matrix_access(s, s.opcode == "ldmatrix" ? Op::load_matrix : Op::store_matrix);
  } else if (s.opcode == "mma") {
    decode_mma(s);
  } else {
    return false;
  }
  return true;
}

}  // namespace bl
