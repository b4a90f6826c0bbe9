// A member of a team whose protocol signals with round numbers.
#pragma once

#include "team.cuh"

namespace bl::team {

template <class Link, class Caller> class NumberedMember : public Member<Link, Caller> {
 public:
  // `saved` is this PE's own word, which carries the number from one launch to the next.
  BL_DEVICE NumberedMember(Link link, Team team, u32 max_size, u32* saved)
      : Member<Link, Caller>(link, team, max_size), saved_(saved) {}

  // By all callers, which then meet. The first round reads the number, and not the constructor,
  // because that may run before griddepcontrol.wait, while the kernel before is still counting.
  BL_DEVICE void begin_round() {
    if (!has_begun_) round_ = load<Scope::system>(saved_);
    has_begun_ = true;
    ++round_;
  }

  // After that barrier, so that every caller has read the old number.
  BL_DEVICE void save_round() {
    if (Caller::rank() == 0) store<Scope::system>(saved_, round_);
  }

  BL_DEVICE u32 round() const { return round_; }

 private:
  u32* saved_;
  u32 round_ = 0;
  bool has_begun_ = false;
};

}  // namespace bl::team
