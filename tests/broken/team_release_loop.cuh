// summary: Peers mis-mapped: the release loop forgets the stride, so {0, 2, 4} signals PE 3.
// family: team
// type: ReleaseLoop
// backends: cuda hip
// participants: 1..1024
// tunables: by_threads=0|1
//
// The defect of rocSHMEM's by-waves and by-threads barriers, found by reading and rebuilt here. It
// has not been tried on rocSHMEM itself or on AMD hardware. team/direct_waves and
// team/direct_threads are the mended versions.
#include "transport/rooted.cuh"

template <class Link, class Caller, int by_threads> class ReleaseLoop {
 public:
  using State = bl::team::Slots;

  BL_DEVICE ReleaseLoop(Link link, State* state, bl::team::Team team)
      : me_(link, team), state_(state) {}
  BL_DEVICE ReleaseLoop(Link link, State* state)
      : ReleaseLoop(link, state, bl::team::world(link)) {}

  BL_DEVICE void sync() {
    using namespace bl;
    const team::Team& team = me_.team;
    const u32 spacing = by_threads ? 1 : warp_size(), index = Caller::rank() / spacing;
    const u32 helpers = least((Caller::size() + spacing - 1) / spacing, warp_size());
    const bool helps = me_.is_root() && Caller::rank() % spacing == 0 && index < helpers;
    if (helps) gather(me_, state_, index, helpers);
    Caller::meet();
    if (helps) {
      fence<Scope::system, Order::release>();
      u32 pe = team.first + team.stride + index;  // should be first + stride * (index + 1)
      for (u32 rank = index + 1; rank < team.size; rank += helpers, pe += team.stride * helpers)
        me_.link.put_nbi(&state_->slot[0], 1, pe);
      me_.link.quiet();
    } else if (!me_.is_root() && Caller::rank() == 0) {
      visit_root(me_, state_);
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  bl::team::Member<Link, Caller> me_;
  State* state_;
};
