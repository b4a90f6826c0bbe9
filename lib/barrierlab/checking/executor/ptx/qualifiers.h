// The modifiers that memory and synchronisation instructions share.
#pragma once

#include "statement.h"

namespace bl {

// The first state space that is written, since a copy names its destination's and then its
// source's.
inline Space take_space(Statement& s) {
  static const std::pair<std::string_view, Space> spaces[] = {
      {".global", Space::global},      {".shared", Space::shared},
      {".shared::cta", Space::shared}, {".shared::cluster", Space::shared_cluster},
      {".local", Space::local},        {".const", Space::constant},
      {".param", Space::param},        {".param::entry", Space::param},
      {".param::func", Space::param}};
  for (const std::string_view modifier : s.modifiers)
    for (const auto& [name, space] : spaces)
      if (modifier == name) return s.take(name), space;
  return Space::generic;
}

inline Scope take_scope(Statement& s, Scope otherwise) {
  const int scope = s.take_any({".cta", ".cluster", ".gpu", ".sys"});
  return scope < 0 ? otherwise : Scope(scope);
}

inline Order take_order(Statement& s, Order otherwise) {
  const int order = s.take_any({".relaxed", ".acquire", ".release", ".acq_rel", ".sc", ".weak"});
  return order < 0 ? otherwise : Order(order);
}

inline Reduction take_reduction(Statement& s) {
  return Reduction(
      s.take_one({".add", ".min", ".max", ".and", ".or", ".xor", ".inc", ".dec", ".exch", ".cas"}));
}

}  // namespace bl
