// Loads, stores and atomics. A word that has strong accesses keeps its latest few values in
// coherence order. A load may return any that its thread has not seen replaced, and a write may
// slip in before one that it has not seen.
#include "machine.h"

namespace bl {
namespace {

constexpr u64 values_kept = 8, observers_kept = 48;

Reach reach_of(Place place) { return place.region->owner ? own_shared_memory : all_memory; }
std::unique_ptr<Word>& words_near(Place place) {
  return place.region->cell(place.offset & ~7ull).words;
}

// One access to a word with a history.
struct Operation {
  Place place;
  u32 bytes;
  Scope scope;
  Order order;

  bool is_strong() const { return order != Order::weak; }
  bool is_morally_strong_with(const Value& value) const {
    if (!value.writer) return true;
    return is_strong() && value.strong &&
           distance(*value.writer, *gpu.actor->block) <= std::min(scope, value.scope);
  }
  Access access(bool writes) const { return {place, bytes, writes, is_strong(), scope}; }

  void log(const char* verb, u64 bits, const char* remark) const {
    note({verb, place.location(), bits, true, is_strong() ? name_of(scope) : nullptr, remark});
  }
};

bool is_observed(const Value& value, Reach reach) {
  if (value.seen_by_many) return true;
  for (const Stamp& stamp : value.seen_by)
    if (knows(stamp.thread, stamp.time, reach)) return true;
  return false;
}

// The latest value whose write, or some read of it, happens before the present step.
u64 observed_index(const Word& word, Place place) {
  u64 index = word.values.size() - 1;
  while (index > 0 && !is_observed(word.values[index], reach_of(place))) --index;
  return index;
}

void note_change(Word& word) { word.readers.clear(), wake(word.watchers); }

// A weak write, or one of another width, starts a word's history again.
void forget_words(Place place, u64 bytes, bool changes, const Word* except = nullptr) {
  for (u64 granule = place.offset & ~7ull; granule < place.offset + bytes; granule += 8) {
    for (Word* word = words_near({place.region, granule}).get(); word; word = word->next.get()) {
      const u64 start = granule + word->start;
      if (word == except || start >= place.offset + bytes || place.offset >= start + word->bytes)
        continue;
      word->values.clear(), word->last_release.clear();
      if (changes) note_change(*word);
    }
  }
}

Word& word_at(Place place, u32 bytes) {
  std::unique_ptr<Word>* link = &words_near(place);
  while (*link && ((*link)->start != place.offset % 8 || (*link)->bytes != bytes))
    link = &(*link)->next;
  if (!*link) *link = std::make_unique<Word>();
  Word& word = **link;
  word.start = place.offset % 8, word.bytes = bytes;
  if (!word.values.empty()) return word;
  Value first{place.read(bytes), {}, word.writes};
  for (const Word* other = words_near(place).get(); other; other = other->next.get())
    if (!other->values.empty() && widths_may_mix(bytes, other->bytes) &&
        other->start < word.start + bytes && word.start < other->start + other->bytes)
      first.carried.add(other->values.back().carried);
  word.values.push_back(std::move(first));
  return word;
}

// Whether the running thread has not read this word since it last changed.
bool is_news(Word& word) {
  const auto at = std::lower_bound(word.readers.begin(), word.readers.end(), gpu.self->id);
  if (at != word.readers.end() && *at == gpu.self->id) return false;
  word.readers.insert(at, gpu.self->id);
  return true;
}

// What an instruction's reads showed, so that a thread that only waits can be put to sleep.
struct Poll {
  bool saw_news = false;
  Word* word = nullptr;
  u64 location = 0, seen = 0;

  void add(Word& read, Place place, u64 bits, bool stale) {
    saw_news |= stale || is_news(read);
    if (!word) word = &read, location = place.location(), seen = bits;
    else if (!saw_news && gpu.self->idle_polls != 0) read.watchers.push_back(gpu.self->id);
  }

  void finish() const {
    if (saw_news) note_progress(), gpu.self->end_wait();
    else if (word) note_idle_poll(location, seen, word->watchers);
  }
};

void observe(Value& value, const Operation& read) {
  if (!read.is_strong() || !read.is_morally_strong_with(value) || value.seen_by_many) return;
  for (const Stamp& stamp : value.seen_by)
    if (stamp.thread == gpu.actor->id) return;
  value.seen_by.push_back({gpu.actor->id, gpu.time});
  // No thread reads behind such a value, which loses a few weak outcomes and bounds the cost.
  value.seen_by_many = value.seen_by.size() > observers_kept;
}

void acquire(const Value& value, const Operation& read) {
  if (!read.is_strong()) return;
  Thread& self = *gpu.self;
  const bool is_same_word = self.last_read == read.place.location();
  const bool is_repeat = is_same_word && value.carried == self.last_read_carried;
  // An acquire also completes the pattern of an earlier read of the same word.
  if (acquires(read.order) && is_same_word && !is_repeat)
    acquire_from(self.last_read_carried, read.scope, read.order);
  if (!read.is_morally_strong_with(value)) return;
  if (acquires(read.order) || !is_repeat) acquire_from(value.carried, read.scope, read.order);
  self.last_read = read.place.location(), self.last_read_carried = value.carried;
}

// Racing weak writes have no coherence order, so one may show again after another has been seen.
bool may_still_show(const Word& word, u64 index, Place place) {
  if (word.values[index].strong) return false;
  for (u64 later = index + 1; later < word.values.size(); ++later) {
    const Value& value = word.values[later];
    const Stamp writer = word.values[index].seen_by[0];
    const bool follows = value.seen_by[0].thread == writer.thread ||
                         value.writers_clock.knows(writer.thread, writer.time);
    if (follows && is_observed(value, reach_of(place))) return false;
  }
  return true;
}

u64 index_to_read(const Word& word, Place place) {
  const u64 last = word.values.size() - 1;
  if (last == 0 || !goes_stale()) return last;
  if (const u64 any = random_below(last); may_still_show(word, any, place)) return any;
  const u64 observed = observed_index(word, place);
  return observed == last ? last : observed + random_below(last - observed);
}

// PTX orders the elements of a vector in no way, so each may be stale, or slip, by itself.
bool moves_whole(const Instruction& instruction) {
  return instruction.indivisible || (instruction.count > 1 && gpu.request.has_whole_vectors);
}

u64 load_word(const Operation& read, const Instruction& instruction, Poll& poll) {
  Word& word = word_at(read.place, read.bytes);
  const u64 index =
      moves_whole(instruction) ? word.values.size() - 1 : index_to_read(word, read.place);
  Value& value = word.values[index];
  const bool stale = value.bits != word.values.back().bits;
  const char* remark = instruction.count > 1 ? "stale: PTX lets a vector tear" : "stale";
  read.log(acquires(read.order) ? "load-acquires" : "loads", value.bits, stale ? remark : nullptr);
  check_for_races(read.access(false));
  observe(value, read), acquire(value, read);
  poll.add(word, read.place, value.bits, stale);
  return value.bits;
}

// Nothing comes between an atomic and the value that it read, if it makes use of that value.
u64 position_to_write(const Word& word, const Operation& write) {
  const u64 end = word.values.size();
  if (end == 1 || !goes_stale()) return end;
  for (u64 position = observed_index(word, write.place) + 1; position < end; ++position) {
    const Value& next = word.values[position];
    if (!next.bound_to_predecessor || !write.is_morally_strong_with(next)) return position;
  }
  return end;
}

// Whether a write here would have released anything to those that have already read later values.
bool would_release_to_readers(const Word& word, u64 position, const Operation& write) {
  const Actor& actor = *gpu.actor;
  if (releases(write.order) || word.last_release.count(actor.id)) return true;
  for (u64 later = position; later < word.values.size(); ++later) {
    if (word.values[later].seen_by_many) return true;
    for (const Stamp& stamp : word.values[later].seen_by)
      for (u32 scope = u32(distance(block_of(stamp.thread), *actor.block)); scope < scope_count;
           ++scope)
        if (actor.fenced[scope]) return true;
  }
  return false;
}

void add_releases(Word& word, Value& value, const Operation& write) {
  const Actor& actor = *gpu.actor;
  // A release also covers its thread's later writes to the same word.
  if (const auto earlier = word.last_release.find(actor.id); earlier != word.last_release.end())
    value.carried.add(*actor.block, earlier->second.scope, earlier->second.clock);
  release_into(value.carried, write.scope, write.order);
  if (releases(write.order)) word.last_release[actor.id] = {write.scope, actor.clock};
}

void write_word(Word& word, u64 position, Value value, const Operation& write, const char* verb) {
  const bool lost = position != word.values.size();
  const bool changes = !lost && value.bits != word.values.back().bits;
  value.serial = lost ? word.values[position - 1].serial : ++word.writes;
  value.writer = gpu.actor->block, value.scope = write.scope, value.strong = write.is_strong();
  value.seen_by = {{gpu.actor->id, gpu.time}};
  if (gpu.request.has_weak_values) value.writers_clock = gpu.actor->clock;
  write.log(verb, value.bits, lost ? "lands before another thread's store" : nullptr);
  Access access = write.access(true);
  if (write.is_strong()) access.serial = std::max(value.serial, 1u);
  check_for_races(access);
  if (write.is_strong()) add_releases(word, value, write);
  for (u64 later = position; later < word.values.size() && word.values[later].atomic; ++later)
    if (write.is_morally_strong_with(word.values[later]))
      word.values[later].carried.add(value.carried);
  if (!lost) {
    memcpy(write.place.data(), &value.bits, write.bytes);
    forget_words(write.place, write.bytes, changes, &word);
  }
  word.values.insert(word.values.begin() + position, std::move(value));
  if (word.values.size() > values_kept) word.values.erase(word.values.begin());
  if (changes) note_change(word);
}

void store_word(const Operation& write, u64 bits, bool may_slip) {
  Word& word = word_at(write.place, write.bytes);
  write_word(word, may_slip ? position_to_write(word, write) : word.values.size(),
             {bits & low_bits(8 * write.bytes)}, write,
             releases(write.order) ? "store-releases" : "stores");
}

// PTX flushes subnormals in an atomic sum of floats in global memory, and nowhere else.
u64 reduced(const Instruction& instruction, Reduction reduction, Place place, u64 old, u64 operand,
            u64 replacement) {
  const Type type = instruction.type;
  const bool ftz = type.bits == 32 && !place.region->owner;
  return reduce(reduction, type, ftz, old, operand, replacement) & low_bits(type.width());
}

u64 update_word(const Operation& update, const Instruction& instruction, Reduction reduction,
                u64 operand, u64 replacement, Poll& poll) {
  Word& word = word_at(update.place, update.bytes);
  const auto new_bits = [&](const Value& old) {
    return reduced(instruction, reduction, update.place, old.bits, operand, replacement);
  };
  u64 position = word.values.size();
  if (!instruction.indivisible) {
    // An atomic that changes nothing fits in anywhere, so it may be as stale as a load.
    position = index_to_read(word, update.place) + 1;
    const Value& read = word.values[position - 1];
    if (position == word.values.size() || new_bits(read) != read.bits || !read.strong ||
        would_release_to_readers(word, position, update))
      position = position_to_write(word, update);
  }
  Value& old = word.values[position - 1];
  const bool stale = old.bits != word.values.back().bits, returns = instruction.outputs != 0;
  const u64 old_bits = old.bits;
  Value value{new_bits(old)};
  const bool only_reads = value.bits == old_bits;
  if (update.is_morally_strong_with(old)) value.carried = old.carried;
  value.atomic = true;
  value.bound_to_predecessor = reduction != Reduction::exch || !instruction.result_unused;
  observe(old, update);
  if (returns) acquire(old, update);  // `red` begins no acquire pattern
  write_word(word, position, std::move(value), update,
             only_reads ? "atomically reads" : "atomically sets");
  if (!only_reads) poll.saw_news = true;
  else if (returns && !instruction.result_unused) poll.add(word, update.place, old_bits, stale);
  return old_bits;
}

bool has_history(const Instruction& instruction, Place place) {
  return place.region->kind <= Region::shared &&
         (instruction.order != Order::weak || gpu.request.has_weak_values);
}

// A weak access to a block's own memory or to global memory lets nobody else run first, since
// whether it races does not depend on timing.
bool waits_for_turn(const Instruction& instruction, Place place) {
  const Region& region = *place.region;
  if (region.kind == Region::witness) return instruction.order != Order::weak && !take_turn(true);
  const bool is_remote = region.owner && region.owner != gpu.self->block;
  if ((is_remote || has_history(instruction, place)) && !take_turn()) return true;
  if (is_remote) require_resident(*region.owner);
  return false;
}

Place place_of(const Instruction& instruction, bool writes) {
  const u32 bytes = instruction.type.bytes() * instruction.count;
  return resolve(input(instruction, 0) + instruction.offset, instruction.space, bytes, bytes,
                 writes);
}

Operation element(const Instruction& instruction, Place place, u32 index) {
  const u32 bytes = instruction.type.bytes();
  return {place + index * bytes, bytes, instruction.scope, instruction.order};
}

}  // namespace

u32 observed_serial(Place place) {
  u32 serial = 0;
  for (const Word* word = words_near(place).get(); word; word = word->next.get()) {
    if (word->values.empty() || place.offset % 8 - word->start >= word->bytes) continue;
    const Value& value = word->values[observed_index(*word, place)];
    if (is_observed(value, reach_of(place))) serial = std::max({serial, value.serial, 1u});
  }
  return serial;
}

void write_bytes(Access access, const void* bytes) {
  const Place place = access.place;
  const bool changes = memcmp(place.data(), bytes, access.bytes) != 0;
  access.changes_nothing = !changes;
  check_for_races(access);
  memcpy(place.data(), bytes, access.bytes);
  if (place.region->kind <= Region::shared) forget_words(place, access.bytes, changes);
  if (changes && place.region->kind != Region::unshared) note_progress();
}

void reduce_in_place(Place place, const Instruction& instruction, Scope scope, u64 operand) {
  Poll unused;
  update_word({place, instruction.type.bytes(), scope, Order::relaxed}, instruction,
              instruction.as<Reduction>(), operand, 0, unused);
}

void load(const Instruction& instruction) {
  const Place place = place_of(instruction, false);
  if (waits_for_turn(instruction, place)) return;
  const u32 bytes = instruction.type.bytes();
  const Type type{instruction.type.kind, u8(8 * bytes)};
  if (has_history(instruction, place)) {
    Poll poll;
    for (u32 i = 0; i < instruction.count; ++i) {
      const u64 bits = load_word(element(instruction, place, i), instruction, poll);
      set_output(instruction, i, type.extend(bits));
    }
    return poll.finish();
  }
  if (place.region->kind <= Region::shared) {
    Access access{place, bytes * instruction.count, false};
    access.non_coherent = instruction.non_coherent;
    check_for_races(access);
    gpu.self->end_wait();
  }
  for (u32 i = 0; i < instruction.count; ++i)
    set_output(instruction, i, type.extend((place + i * bytes).read(bytes)));
}

void store(const Instruction& instruction) {
  const Place place = place_of(instruction, true);
  if (waits_for_turn(instruction, place)) return;
  const u32 bytes = instruction.type.bytes();
  if (has_history(instruction, place)) {
    for (u32 i = 0; i < instruction.count; ++i)
      store_word(element(instruction, place, i), input(instruction, 1 + i),
                 !moves_whole(instruction));
    return;
  }
  u8 data[sizeof(u64) * (Instruction::most_inputs + 1)];
  for (u32 i = 0; i < instruction.count; ++i) {
    const u64 value = input(instruction, 1 + i);
    memcpy(data + i * bytes, &value, sizeof value);
  }
  write_bytes({place, bytes * instruction.count, true}, data);
}

void atomic(const Instruction& instruction) {
  const Place place = place_of(instruction, true);
  if (place.region->kind == Region::unshared)
    stop_here("misuse", "makes an atomic access to memory that is neither global nor shared");
  if (waits_for_turn(instruction, place)) return;
  Reduction reduction = instruction.as<Reduction>();
  u64 operands[Instruction::most_inputs] = {};
  for (u32 i = 1; i < instruction.inputs; ++i) operands[i - 1] = input(instruction, i);
  if (instruction.indivisible && reduction == Reduction::cas) {
    const bool is_equal = memcmp(place.data(), operands, 16) == 0;
    memcpy(operands, is_equal ? static_cast<void*>(operands + 2) : place.data(), 16);
    reduction = Reduction::exch;
  }
  Poll poll;
  for (u32 i = 0; i < instruction.count; ++i) {
    const Operation update = element(instruction, place, i);
    u64 old = update.place.read(update.bytes);
    if (place.region->kind == Region::witness) {
      const u64 bits = reduced(instruction, reduction, place, old, operands[i], operands[1]);
      write_bytes(update.access(true), &bits);
      if (bits != old) note({"sets", update.place.location(), bits, true});
    } else {
      old = update_word(update, instruction, reduction, operands[i], operands[1], poll);
    }
    if (instruction.outputs != 0) set_output(instruction, i, old);
  }
  poll.finish();
}

}  // namespace bl
