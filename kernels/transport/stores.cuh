// The transport over memory that every PE can address, where a put is a store.
//
// A transport, or link, is all that a team barrier knows of the machine. It is a small value.
// `word` is a symmetric address: the caller's own copy of a word that every PE has.
#pragma once

#include "poll_all.cuh"

namespace bl::transport {

// `Map` has pe(), pes() and offset(pe): the bytes from this PE's copy of a word to that PE's.
template <class Map> class Stores : public Map {
 public:
  using Map::Map;

  // A release fence then completes puts, as it does any other store.
  static constexpr bool puts_are_stores = true;
  // Where an acquire fence would be a full one, the polls themselves acquire.
  static constexpr Order poll_order = poll_load_order<Order::acquire>;

  // Returns once the source may be reused, which for a register is at once.
  template <class T> BL_DEVICE void put(T* word, Same<T> value, u32 pe) {
    put_nbi(word, value, pe);
  }

  template <class T> BL_DEVICE void put_nbi(T* word, Same<T> value, u32 pe) {
    store<Scope::system>(peer_pointer(word, pe), value);
    sent();
  }

  // Between GPUs this needs native peer atomics.
  template <class T> BL_DEVICE void atomic_add(T* word, Same<T> value, u32 pe) {
    add<Scope::system>(peer_pointer(word, pe), value);
    sent();
  }

  // Polls this PE's own copy. To read what it announces, follow it with team::acquire.
  template <class Condition, class T>
  BL_DEVICE void wait_until(const T* word, Condition done, Same<T> awaited, u32 backoff_ns = 0) {
    bl::wait_until<Scope::system, poll_order>(word, done, awaited, backoff_ns);
  }

  // The same for many words, shared among the callers as poll_all says.
  template <class Caller>
  BL_DEVICE void wait_until_all(Caller callers, const u32* words, u32 count, u32 awaited) {
    poll_all<poll_order>(callers, words, count, awaited);
  }

  // Completes, at every peer, the puts and adds of this thread and of all that have met it since.
  BL_DEVICE void quiet() { fence<Scope::system, Order::release>(); }

  // Where PE `pe`'s copy is, for plain loads and stores, as nvshmem_ptr gives it.
  template <class T> BL_DEVICE T* peer_pointer(T* word, u32 pe) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(word) + Map::offset(pe));
  }

 private:
  BL_DEVICE void sent() {
#ifdef __gfx90a__
    quiet();  // this card needs a further system fence to push a flag out to its peer
#endif
  }
};

}  // namespace bl::transport
