// mbarriers, with the rules that PTX sets for their use.
#include "machine.h"

namespace bl {
namespace {

constexpr i32 mbarrier_limit = (1 << 20) - 1;

void log_mbarrier(const char* verb, Place place, u64 count, const char* remark, Scope scope) {
  note({verb, place.location(), count, true, name_of(scope), remark, true});
}

void require_own(Place place, const char* verb) {
  if (place.region->owner != gpu.actor->block)
    stop_here("misuse", text("%s an mbarrier that is not in its own block's shared memory", verb));
}

Mbarrier& mbarrier_at(Place place) {
  if (!place.region->owner) stop_here("misuse", "uses an mbarrier that is not in shared memory");
  require_resident(*place.region->owner);
  Mbarrier& barrier = place.region->owner->resident->mbarriers[place.offset];
  if (!barrier.is_valid)
    stop_here("misuse", "uses the mbarrier at " + name_of_location(place.location()) +
                            ", which is not initialised");
  Access use{place, sizeof(u64), false};
  use.is_remembered = false;
  check_for_races(use);
  return barrier;
}

void initialise(Place place, u32 count) {
  require_own(place, "initialises");
  if (count == 0 || count > mbarrier_limit)
    stop_here("misuse", text("initialises an mbarrier with a count of %u", count));
  Mbarrier& barrier = gpu.self->block->resident->mbarriers[place.offset];
  if (barrier.is_valid)
    stop_here("misuse", "initialises the mbarrier at " + name_of_location(place.location()) +
                            " again with no inval");
  Access access{place, sizeof(u64), true};
  access.reach = mbarrier_inits;
  check_for_races(access);
  barrier = {};
  barrier.is_valid = true, barrier.expected = barrier.pending = count;
  log_mbarrier("initialises", place, count, "arrivals expected", Scope::block);
}

void invalidate(Place place) {
  require_own(place, "invalidates");
  Mbarrier& barrier = mbarrier_at(place);
  barrier.is_valid = false;
  note({"invalidates the mbarrier", place.location()});
  wake(barrier.watchers);
}

void arrive_at_mbarrier(const Instruction& instruction, Place place) {
  const u32 operand = input(instruction, 1), arrivals = instruction.expects_bytes ? 1 : operand;
  if (operand > mbarrier_limit || arrivals == 0)
    stop_here("misuse", text("gives an mbarrier a count of %u", operand));
  Mbarrier& barrier = mbarrier_at(place);
  const u32 phase = barrier.phase;
  set_output(instruction, 0, u64(barrier.pending) << 32 | phase);
  if (instruction.drops) barrier.expected -= arrivals;
  update_mbarrier(place, instruction.scope, instruction.order, arrivals,
                  instruction.expects_bytes ? operand : 0);
  if (instruction.must_not_complete && barrier.phase != phase)
    stop_here("misuse", "ends an mbarrier's phase with a .noComplete arrival");
}

// A state, like a parity, tells only the present phase from the one before it.
void test_phase(const Instruction& instruction, Place place) {
  require_own(place, "waits on");
  const u32 awaited = input(instruction, 1);
  if (instruction.by_parity && awaited > 1)
    stop_here("misuse", text("waits for parity %u", awaited));
  Mbarrier& barrier = mbarrier_at(place);
  set_output(instruction, 0, false);
  if (barrier.phase % 2 == awaited % 2) {
    log_mbarrier("is held by", place, barrier.phase,
                 barrier.pending ? "phases ended, arrivals pending" : "phases ended, bytes pending",
                 instruction.scope);
    return note_idle_poll(place.location(), barrier.phase, barrier.watchers);
  }
  // A thread that was suspended in `try_wait` may time out just as the phase ends.
  if (instruction.may_time_out && !barrier.last_phase_was_seen && goes_stale()) return;
  barrier.last_phase_was_seen = true;
  Thread& self = *gpu.self;
  self.idle_polls = self.patience_used = 0, self.end_wait();
  log_mbarrier(acquires(instruction.order) ? "passes" : "passes, relaxed,", place, barrier.phase,
               "phases ended", instruction.scope);
  acquire_from(barrier.released, instruction.scope, instruction.order, instruction.scope);
  set_output(instruction, 0, true);
}

}  // namespace

// Expects `bytes` more, or completes them if they are negative, and then arrives.
void update_mbarrier(Place place, Scope scope, Order order, i32 arrivals, i64 bytes) {
  Mbarrier& barrier = mbarrier_at(place);
  if (arrivals > 0 && !barrier.last_phase_was_seen)
    stop_here("misuse", "arrives at " + name_of_location(place.location()) +
                            " before any wait has seen its last phase end");
  if (arrivals > barrier.pending)
    stop_here("misuse", text("arrives %d times at %s, where %d arrivals are pending", arrivals,
                             name_of_location(place.location()).c_str(), barrier.pending));
  barrier.pending -= arrivals, barrier.bytes += bytes;
  if (std::abs(barrier.bytes) > mbarrier_limit)
    stop_here("misuse", text("takes an mbarrier's byte count to %lld", barrier.bytes));
  release_into(barrier.gathered, scope, order, scope);
  if (bytes != 0)
    log_mbarrier(bytes > 0 ? "expects at" : "completes at", place, std::abs(bytes), "bytes", scope);
  if (arrivals > 0)
    log_mbarrier(releases(order) ? "arrives at" : "arrives, relaxed, at", place, barrier.pending,
                 "arrivals still pending", scope);
  note_progress();
  if (barrier.pending != 0 || barrier.bytes != 0) return;
  barrier.released = barrier.gathered;
  barrier.pending = barrier.expected, ++barrier.phase, barrier.last_phase_was_seen = false;
  wake(barrier.watchers);
}

void mbarrier_operation(const Instruction& instruction) {
  if (!take_turn()) return;
  const Place place = resolve(input(instruction, 0) + instruction.offset, instruction.space,
                              sizeof(u64), sizeof(u64), true);
  const i64 operand = u32(input(instruction, 1));
  switch (instruction.op) {
    case Op::mbarrier_init: return initialise(place, operand);
    case Op::mbarrier_inval: return invalidate(place);
    case Op::mbarrier_arrive: return arrive_at_mbarrier(instruction, place);
    case Op::mbarrier_wait: return test_phase(instruction, place);
    default:
      update_mbarrier(place, instruction.scope, Order::relaxed, 0,
                      instruction.expects_bytes ? operand : -operand);
  }
}

}  // namespace bl
