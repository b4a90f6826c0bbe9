// Register allocation. Compilers name thousands of registers, of which few are live at once, and
// each of a launch's many threads needs its own.
#include <queue>

#include "statement.h"

namespace bl {
namespace {

struct BasicBlock {
  u32 first, last;
  std::vector<u32> predecessors = {};
  u32 defines = none, live_in = none;  // the register that the present search has found so
};

struct Lifetime {
  u32 first = none, last = 0;
  bool is_read = false;
  std::vector<u32> defined_in, needed_by;  // basic blocks

  void cover(u32 site) { first = std::min(first, site), last = std::max(last, site); }
};

std::vector<u32> targets_of(const Module& module, const Instruction& instruction) {
  if (instruction.op == Op::branch) return {u32(instruction.offset)};
  if (instruction.op == Op::branch_indexed) return module.branch_tables[instruction.offset];
  return {};
}

bool falls_through(const Instruction& instruction) {
  const Op op = instruction.op;
  return instruction.guard != constant_one ||
         (op != Op::branch && op != Op::branch_indexed && op != Op::ret && op != Op::exit);
}

std::vector<BasicBlock> basic_blocks(const Module& module, const Function& function) {
  std::vector<u32> starts = {function.first, function.end};
  for (u32 site = function.first; site < function.end; ++site) {
    const std::vector<u32> targets = targets_of(module, module.code[site]);
    starts.insert(starts.end(), targets.begin(), targets.end());
    if (!targets.empty() || !falls_through(module.code[site])) starts.push_back(site + 1);
  }
  std::sort(starts.begin(), starts.end());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  std::vector<BasicBlock> blocks;
  for (u32 i = 0; i + 1 < starts.size(); ++i) blocks.push_back({starts[i], starts[i + 1] - 1});
  for (u32 i = 0; i < blocks.size(); ++i) {
    const Instruction& last = module.code[blocks[i].last];
    if (falls_through(last)) blocks[i + 1].predecessors.push_back(i);
    for (const u32 target : targets_of(module, last))
      blocks[std::lower_bound(starts.begin(), starts.end(), target) - starts.begin()]
          .predecessors.push_back(i);
  }
  return blocks;
}

std::vector<Lifetime> lifetimes(const Module& module, const Function& function, u32 registers) {
  std::vector<BasicBlock> blocks = basic_blocks(module, function);
  std::vector<Lifetime> lives(registers);
  for (u32 block = 0; block < blocks.size(); ++block) {
    for (u32 site = blocks[block].first; site <= blocks[block].last; ++site) {
      const Instruction& instruction = module.code[site];
      const auto read = [&](Operand operand) {
        if (operand <= frame_pointer) return;
        Lifetime& life = lives[operand];
        life.cover(site), life.is_read = true;
        if (life.defined_in.empty() || life.defined_in.back() != block)
          life.needed_by.push_back(block);
      };
      read(instruction.guard);
      for (const Operand operand : instruction.in) read(operand);
      for (u32 i = 0; i < instruction.outputs; ++i) {
        lives[instruction.out[i]].cover(site);
        if (instruction.guard == constant_one)
          lives[instruction.out[i]].defined_in.push_back(block);
      }
    }
  }
  // A register lives backwards from each block that needs it, as far as the blocks that define it.
  for (u32 index = 0; index < registers; ++index) {
    Lifetime& life = lives[index];
    for (const u32 block : life.defined_in) blocks[block].defines = index;
    while (!life.needed_by.empty()) {
      BasicBlock& block = blocks[life.needed_by.back()];
      life.needed_by.pop_back();
      if (block.live_in == index) continue;
      block.live_in = index, life.cover(block.first);
      for (const u32 earlier : block.predecessors) {
        life.cover(blocks[earlier].last);
        if (blocks[earlier].defines != index) life.needed_by.push_back(earlier);
      }
    }
  }
  return lives;
}

}  // namespace

void allocate_registers(Module& module, Function& function, u32 named_registers) {
  const std::vector<Lifetime> lives = lifetimes(module, function, named_registers);
  using Entry = std::pair<u32, u32>;
  std::vector<Entry> by_start;
  for (u32 index = 1; index < named_registers; ++index)
    if (lives[index].first != none) by_start.emplace_back(lives[index].first, index);
  std::sort(by_start.begin(), by_start.end());

  std::vector<Operand> slots(named_registers, frame_pointer);
  std::priority_queue<Entry, std::vector<Entry>, std::greater<Entry>> taken_until;
  for (const auto& [start, index] : by_start) {
    if (!taken_until.empty() && taken_until.top().first < start) {
      slots[index] = taken_until.top().second;
      taken_until.pop();
    } else {
      slots[index] = function.registers++;
    }
    taken_until.emplace(lives[index].last, slots[index]);
  }

  for (u32 site = function.first; site < function.end; ++site) {
    Instruction& instruction = module.code[site];
    instruction.result_unused = instruction.outputs == 1 && !lives[instruction.out[0]].is_read;
    if (instruction.guard >= 0) instruction.guard = slots[instruction.guard];
    for (Operand& operand : instruction.in)
      if (operand >= 0) operand = slots[operand];
    for (Operand& operand : instruction.out) operand = slots[operand];
  }
}

}  // namespace bl
