// The all-gather family: each block gives `payload_bytes`, and gets every block's in shared memory.
//   using Element;  static constexpr u32 slice_length;  struct State;  Barrier(State*);
//   void send(u32 element, Element);  void flip();  void receive(Element* vector);
#pragma once

#include "gathered_vector.cuh"

namespace bl::harness {

template <class Barrier>
class AllgatherTrial : public VectorTrial<typename Barrier::Element, Barrier::slice_length> {
  using Element = typename Barrier::Element;

 public:
  using State = typename Barrier::State;

  BL_DEVICE AllgatherTrial(const Run& run, const Trial::Axes&)
      : AllgatherTrial::VectorTrial(run), barrier_(static_cast<State*>(run.state)) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    this->template make_slice<mode>(round, [&](u32 i, Element value) { barrier_.send(i, value); });
    barrier_.flip();
    if (mode == Mode::checked && this->straggles(block_rank(), round + 1))
      spin_for(this->late_cycles);
    barrier_.receive(this->vector());
    this->template use_vector<mode>(round);
  }

 private:
  Barrier barrier_;
};

}  // namespace bl::harness
