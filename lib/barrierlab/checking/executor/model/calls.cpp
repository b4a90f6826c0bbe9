// Calls: to a module's own functions, and to printf and assert.
#include "machine.h"

namespace bl {
namespace {

constexpr u64 most_frames = 1024, most_stack_bytes = 1 << 19, most_printed_bytes = 1 << 20;

u8* in_frame(u64 frame, u64 offset, u64 bytes) {
  return resolve(frame + offset, Space::local, bytes, 1, true).data();
}

u64 read_generic(u64 address, u32 bytes) {
  return resolve(address, Space::generic, bytes, 1, false).read(bytes);
}

u64 argument(const Call& site, u32 index, u32 bytes = 8) {
  if (index >= site.arguments.size()) stop_here("misuse", "makes a call with too few arguments");
  const u64 frame = gpu.self->registers[frame_pointer];
  return read_generic(region_base(local_region) + frame + site.arguments[index].offset, bytes);
}

std::string string_at(u64 address) {
  if (address == 0) return "(null)";
  std::string read;
  while (const char next = read_generic(address++, 1)) read += next;
  return read;
}

// `values` holds the arguments one after another, each aligned to its size.
std::string formatted(const std::string& format, u64 values) {
  const auto next = [&](u32 bytes) {
    values = round_up(values, bytes) + bytes;
    return read_generic(values - bytes, bytes);
  };
  std::string out;
  for (u64 at = 0; at < format.size(); ++at) {
    const u64 end = format[at] == '%' ? format.find_first_not_of("#-+ .0123456789*hlzjt", at + 1)
                                      : format.npos;
    if (end == format.npos) {
      out += format[at];
      continue;
    }
    std::string flags = "%";
    bool is_long = false;
    while (++at < end) {
      if (format[at] == '*') flags += std::to_string(i32(next(4)));
      else if (strchr("lzjt", format[at])) is_long = true;
      else if (format[at] != 'h') flags += format[at];
    }
    const char kind = format[end];
    const std::string plain = flags + kind, wide = flags + "ll" + kind;
    if (strchr("diouxX", kind) && is_long) out += text(wide.c_str(), next(8));
    else if (strchr("diouxXc", kind)) out += text(plain.c_str(), u32(next(4)));
    else if (strchr("eEfFgGaA", kind)) out += text(plain.c_str(), bit_cast<double>(next(8)));
    else if (kind == 's') out += text(plain.c_str(), string_at(next(8)).c_str());
    else if (kind == 'p') out += text("%#llx", next(8));
    else out += kind;
  }
  return out;
}

void call_builtin(const Function& callee, const Call& site) {
  if (callee.builtin == Builtin::assert_fail)
    return trap("failed assert", "fails the assertion `" + string_at(argument(site, 0)) + "`");
  if (callee.builtin != Builtin::vprintf)
    stop_here("unmodelled", "calls " + callee.name + ", which the module does not define");
  const std::string line = formatted(string_at(argument(site, 0)), argument(site, 1));
  if (gpu.printed.size() < most_printed_bytes) gpu.printed += line;
  for (const FrameSlice& result : site.results)
    memset(in_frame(gpu.self->registers[frame_pointer], result.offset, result.bytes), 0,
           result.bytes);
}

// Copies between a caller's .param variables and its callee's.
void pass(const std::vector<FrameSlice>& outer, u64 outer_frame, const std::vector<Variable>& inner,
          u64 inner_frame, bool inwards) {
  if (outer.size() != inner.size())
    stop_here("misuse", "makes a call that does not fit its callee");
  for (u64 i = 0; i < outer.size(); ++i) {
    const u64 bytes = std::min(outer[i].bytes, inner[i].bytes);
    u8* ours = in_frame(outer_frame, outer[i].offset, bytes);
    u8* theirs = in_frame(inner_frame, inner[i].offset, bytes);
    if (bytes != 0) memcpy(inwards ? theirs : ours, inwards ? ours : theirs, bytes);
  }
}

}  // namespace

void call(const Instruction& instruction) {
  Thread& self = *gpu.self;
  const Call& site = gpu.module->calls[instruction.offset];
  const u64 index =
      site.callee != none ? site.callee : input(instruction, 0) - region_base(code_region);
  if (index >= gpu.module->functions.size() || gpu.module->functions[index].is_kernel)
    stop_here("out of bounds", "calls an address at which there is no device function");
  const Function& callee = gpu.module->functions[index];
  if (!callee.is_defined) return call_builtin(callee, site);
  const u64 frame = round_up(self.frame_end, 64);
  if (self.frames.size() == most_frames || frame + callee.frame_bytes > most_stack_bytes)
    stop_here("unmodelled", "is over the limit of 1,024 nested calls or 512 KiB of stack");
  self.frames.push_back({self.site, self.registers, self.frame_end, &callee,
                         std::make_unique<u64[]>(callee.registers)});
  self.frame_end = frame + callee.frame_bytes;
  pass(site.arguments, self.registers[frame_pointer], callee.parameters, frame, true);
  self.registers = self.frames.back().registers.get();
  self.registers[frame_pointer] = frame, self.next_site = callee.first;
}

void return_from_call() {
  Thread& self = *gpu.self;
  const Frame& frame = self.frames.back();
  const Call& site = gpu.module->calls[gpu.code[frame.return_site].offset];
  pass(site.results, frame.callers_registers[frame_pointer], frame.callee->results,
       self.registers[frame_pointer], false);
  self.registers = frame.callers_registers, self.frame_end = frame.callers_frame_end;
  self.next_site = frame.return_site + 1;
  self.frames.pop_back();
}

}  // namespace bl
