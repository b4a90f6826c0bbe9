// Strong accesses. A word keeps its latest few values in coherence order. A load may return any
// that the thread has not seen replaced, and a write may slip in before one that it has not seen.
#pragma once

#include "ordering.h"
#include "races.h"

namespace bl::host {

class Memory {
 public:
  void plain(const Access& access) {
    const auto found = words_.find(gpu.key(access.address));
    if (found == words_.end()) return races.access(access);
    races.access(access, found->second.observed().serial);
    if (!access.writes) return;
    found->second.values.clear();
    scheduler.wake(found->second.watchers);
  }

  u64 load(u64 address, u32 bytes, Scope scope, Order order) {
    Word& word = word_at(address, bytes);
    const Observed observed = word.observed();
    const u64 choices = word.values.size() - observed.index;
    const bool stale = choices > 1 && !is_witness(address) && scheduler.goes_stale();
    Value& value =
        word.values[stale ? observed.index + scheduler.below(choices - 1) : word.values.size() - 1];
    const u64 bits = value.bits;
    log(order == Order::acquire ? "load-acquires" : "loads", address, bits, scope,
        stale ? "stale" : nullptr);
    if (!is_witness(address)) races.access({address, bytes, false, true, scope}, observed.serial);
    read(value, address, scope, order, true);
    after_poll(word, address, bits, stale);
    return bits;
  }

  void store(u64 address, u32 bytes, Scope scope, Order order, u64 bits) {
    Word& word = word_at(address, bytes);
    write(word, position_to_write(word, address), {truncated(bits, bytes)}, address, scope, order,
          order == Order::release ? "store-releases" : "stores");
  }

  u64 atomic(u64 address, u32 bytes, Scope scope, Order order, Atomic kind, Change change,
             u64 operand, u64 other) {
    Word& word = word_at(address, bytes);
    const u64 position = position_to_write(word, address);
    Value& old = word.values[position - 1];
    const u64 old_bits = old.bits, bits = truncated(change(old_bits, operand, other), bytes);
    const u64 observed = word.observed().serial;
    read(old, address, scope, order, kind != Atomic::reduction);
    const bool stale = position != word.values.size();
    write(word, position,
          {bits, old.carried, true, kind == Atomic::exchange ? gpu.self->id : nobody}, address,
          scope, order, bits == old_bits ? "atomically reads" : "atomically sets", &observed);
    gpu.self->last_atomic = address;
    // An exchange that changes nothing is a poll, which may sleep before it can be pinned.
    if (bits == old_bits && kind == Atomic::exchange) pin_exchange();
    if (bits == old_bits && kind != Atomic::reduction) after_poll(word, address, bits, stale);
    return old_bits;
  }

  // The running thread needs what its exchange read, so nothing may slip in before it after all.
  void pin_exchange() {
    for (Value& value : words_[gpu.key(gpu.self->last_atomic)].values)
      if (value.unpinned_by == gpu.self->id) value.unpinned_by = nobody;
  }

  Races races;

 private:
  static constexpr u32 nobody = ~0u;
  struct Stamp { u32 thread; i32 epoch; };
  struct Value {
    u64 bits;
    Releases carried = {};
    bool atomic = false;
    u32 unpinned_by = nobody;  // the thread whose exchange wrote it and has not used its result
    u64 serial = 0;
    std::vector<Stamp> seen_by = {};  // its writer, then its readers
  };
  struct Observed { u64 index, serial; };

  struct Word {
    u32 bytes = 0;
    std::vector<Value> values;
    u64 writes = 0, changes = 1;
    std::vector<u64> changes_seen;  // by each thread
    std::vector<u32> watchers;
    std::unordered_map<u32, Release> last_release;  // by each thread
    Reach reach = all_memory;

    // The latest value whose write, or some read of it, happens before the running thread's step.
    Observed observed() const {
      for (u64 i = values.size(); i > 0; --i)
        for (const Stamp& stamp : values[i - 1].seen_by)
          if (gpu.self->clock.knows(stamp.thread, stamp.epoch, reach))
            return {i - 1, values[i - 1].serial};
      return {0, 0};
    }
  };

  static constexpr u64 values_kept = 8;

  static bool is_witness(u64 address) { return gpu.space(address) == Space::witness; }
  static u64 truncated(u64 bits, u32 bytes) { return bits & ~0ull >> (64 - 8 * bytes); }

  Word& word_at(u64 address, u32 bytes) {
    if (address % bytes != 0)
      stop_here("crash", "makes a misaligned access to " + gpu.place(address));
    u64 bits = 0;
    memcpy(&bits, reinterpret_cast<void*>(address), bytes);
    Word& word = words_[gpu.key(address)];
    // A plain write, or one of another width, starts the history again.
    if (word.values.empty() || word.bytes != bytes || word.values.back().bits != bits) {
      word.values.assign(1, {bits, {}, false, nobody, word.writes});
      word.bytes = bytes, ++word.changes;
      word.reach = gpu.space(address) == Space::shared ? own_shared_memory : all_memory;
    }
    return word;
  }

  // Nothing comes between an atomic and the value that it read, if it makes use of that value.
  static u64 position_to_write(const Word& word, u64 address) {
    if (is_witness(address) || !scheduler.goes_stale()) return word.values.size();
    for (u64 position = word.observed().index + 1; position < word.values.size(); ++position)
      if (!word.values[position].atomic || word.values[position].unpinned_by != nobody)
        return position;
    return word.values.size();
  }

  static void read(Value& value, u64 address, Scope scope, Order order, bool may_acquire) {
    Thread& self = *gpu.self;
    const auto is_mine = [&](const Stamp& stamp) { return stamp.thread == self.id; };
    if (std::none_of(value.seen_by.begin(), value.seen_by.end(), is_mine))
      value.seen_by.push_back({self.id, self.epoch});
    if (!may_acquire) return;
    // An acquire also completes the pattern of an earlier read of the same word.
    if (acquires(order) && self.last_read == address)
      acquire_from(self.last_read_carried, scope, order);
    acquire_from(
        self.last_read == address ? value.carried.without(self.last_read_carried) : value.carried,
        scope, order);
    self.last_read = address, self.last_read_carried = value.carried;
  }

  void write(Word& word, u64 position, Value value, u64 address, Scope scope, Order order,
             const char* verb, const u64* observed_before = nullptr) {
    const Thread& self = *gpu.self;
    const bool lost = position != word.values.size(),
               changes = value.bits != word.values.back().bits;
    value.serial = lost ? word.values[position - 1].serial : ++word.writes;
    value.seen_by = {{self.id, self.epoch}};
    if (is_witness(address)) {
      if (changes) scheduler.note_round();
      if (changes && gpu.progress.holds(address))
        trace.add({"begins round", self.id, self.site, 0, value.bits - 1, true});
      if (changes && !gpu.progress.holds(address))
        note("has left the barrier, and finds the violation");
    } else {
      log(verb, address, value.bits, scope, lost ? "lands before another thread's store" : nullptr);
      Access access{address, word.bytes, true, true, scope};
      access.serial = value.serial;
      races.access(access, observed_before ? *observed_before : word.observed().serial);
      // A release also covers its thread's later writes to the same word.
      if (const auto earlier = word.last_release.find(self.id); earlier != word.last_release.end())
        value.carried.add(earlier->second);
      if (const auto release = release_into(value.carried, scope, order))
        word.last_release[self.id] = *release;
    }
    if (!lost) memcpy(reinterpret_cast<void*>(address), &value.bits, word.bytes);
    for (u64 later = position; later < word.values.size() && word.values[later].atomic; ++later)
      for (const Release& release : value.carried) word.values[later].carried.add(release);
    word.values.insert(word.values.begin() + position, std::move(value));
    if (word.values.size() > values_kept) word.values.erase(word.values.begin());
    if (changes && !lost) ++word.changes, scheduler.wake(word.watchers);
  }

  static void after_poll(Word& word, u64 address, u64 bits, bool stale) {
    Thread& self = *gpu.self;
    self.polled = address, self.seen = bits;
    if (stale) return;
    word.changes_seen.resize(gpu.thread_count());
    const bool news = word.changes_seen[self.id] != word.changes;
    word.changes_seen[self.id] = word.changes;
    if (news) self.said_what_it_awaits = false;
    scheduler.after_poll(news, word.watchers);
  }

  static void log(const char* verb, u64 address, u64 bits, Scope scope, const char* remark) {
    if (!is_witness(address))
      trace.add({verb, gpu.self->id, gpu.self->site, address, bits, true, name(scope), remark});
  }

  std::unordered_map<u64, Word> words_;
};

}  // namespace bl::host
