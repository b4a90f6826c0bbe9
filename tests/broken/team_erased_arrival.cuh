// summary: Reset too late: the root zeroes its counter after releasing, and erases a new arrival.
// family: team
// type: ErasedArrival
// backends: cuda hip
//
// The defect of rocSHMEM's atomic barrier, rebuilt here. It has not been tried on rocSHMEM itself
// or on AMD hardware. team/atomic is the mended version.
#include "transport/rooted.cuh"

template <class Link, class Caller> class ErasedArrival {
 public:
  using State = bl::u64;

  BL_DEVICE ErasedArrival(Link link, State* state, bl::team::Team team)
      : me_(link, team), word_(state) {}
  BL_DEVICE ErasedArrival(Link link, State* state)
      : ErasedArrival(link, state, bl::team::world(link)) {}

  BL_DEVICE void sync() {
    using namespace bl;
    Caller::meet();
    if (Caller::rank() == 0 && me_.is_root()) {
      me_.link.wait_until(word_, Equals{}, me_.team.size - 1);
      store<Scope::system>(word_, 1);  // the counter becomes the source of the release
      fence<Scope::system>();
      for (u32 rank = 1; rank < me_.team.size; ++rank)
        me_.link.put_nbi(word_, load<Scope::system>(word_), me_.team.pe(rank));
      me_.link.quiet();
      store<Scope::system>(word_, 0);  // a released member may already have arrived again
    } else if (Caller::rank() == 0) {
      fence<Scope::system, Order::release>();
      me_.link.atomic_add(word_, 1, me_.team.first);
      team::await_release(me_.link, word_);
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  bl::team::Member<Link, Caller> me_;
  bl::u64* word_;
};
