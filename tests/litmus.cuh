// A trial that interprets a litmus test. tests/test_litmus.py writes the program into its State.
// type: Litmus
#pragma once

#include "harness/trial.cuh"

struct Litmus : bl::harness::Trial {
  enum Kind : bl::u32 { end, load, store, fetch_add, add, fence, fence_sc, read, write };
  struct Instruction { bl::u32 thread, kind, word, value, scope, order, only_after, result; };
  struct State {
    Instruction program[16];
    bl::u32 words[4];
  };

  BL_DEVICE Litmus(const bl::harness::Run& run, const Axes&) : Trial(run) {}

  // An instruction with `only_after` runs only if the thread's last strong read gave that value.
  template <bl::harness::Mode> BL_DEVICE void round(bl::u32) {
    using namespace bl;
    State& state = *static_cast<State*>(run.state);
    u32 last = 0;
    for (Instruction& it : state.program) {
      if (it.thread != block_rank() * block_threads() + thread_rank()) continue;
      if (it.only_after != 0 && it.only_after != last) continue;
      u32* word = &state.words[it.word];
      const Scope scope = Scope(it.scope);
      const Order order = Order(it.order);
      if (it.kind == load) last = it.result = host::load(word, 4, scope, order);
      if (it.kind == store) host::store(word, 4, scope, order, it.value);
      if (it.kind == fetch_add || it.kind == add) {
        const auto kind = it.kind == add ? host::Atomic::reduction : host::Atomic::fetching;
        last = it.result = host::atomic(word, 4, scope, order, kind, host::sum, it.value);
      }
      if (it.kind == fence) host::fence(scope, order);
      if (it.kind == fence_sc) host::fence(scope, Order::acq_rel, host::all_memory, true);
      if (it.kind == read) it.result = *word;
      if (it.kind == write) *word = it.value;
    }
  }
};
