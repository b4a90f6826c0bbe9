// What the lib calls to read a module. Each answer is JSON, and lasts until the next call.
#include "program.h"

#define BL_EXPORT extern "C" __attribute__((visibility("default")))

namespace bl {
namespace {

std::string answer;

std::string variables_of(const std::vector<Variable>& variables) {
  std::string items;
  for (const Variable& variable : variables)
    append_item(items, "[" + json_string(variable.name) + "," + json_string(variable.type) +
                           text(",%llu,%llu,%d]", variable.bytes, variable.offset,
                                variable.space == Space::constant));
  return "[" + items + "]";
}

std::string kernels_of(const Module& module) {
  const auto extent = [](const u32 (&sizes)[3]) {
    return text(",[%u,%u,%u]", sizes[0], sizes[1], sizes[2]);
  };
  std::string items;
  for (const Function& function : module.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    append_item(items, text("[%td,", &function - module.functions.data()) +
                           json_string(function.name) + "," + variables_of(function.parameters) +
                           extent(function.required_block) + extent(function.largest_block) +
                           extent(function.required_cluster) + "]");
  }
  return "[" + items + "]";
}

}  // namespace

BL_EXPORT const char* bl_parse(const char* ptx, u64 bytes, Module** module) {
  try {
    *module = new Module(parse_module({ptx, bytes}));
  } catch (const Refused& refused) {
    return (answer = "{\"error\":" + json_string(refused.message) + "}").c_str();
  }
  answer = "{\"target\":" + json_string((*module)->target) +
           ",\"kernels\":" + kernels_of(**module) +
           ",\"variables\":" + variables_of((*module)->globals) + "}";
  return answer.c_str();
}

BL_EXPORT void bl_free(Module* module) { delete module; }

BL_EXPORT void bl_initialise(const Module* module, u32 variable, u8* zeroed) {
  const std::vector<u8>& initial = module->globals[variable].initial;
  std::copy(initial.begin(), initial.end(), zeroed);
}

BL_EXPORT u64 bl_buffer_address(u32 index) { return buffer_address(index); }

// From the innermost outwards.
BL_EXPORT const char* bl_source_lines(const Module* module, u32 ptx_line) {
  const auto origin =
      std::partition_point(module->origins.begin(), module->origins.end(),
                           [&](const Origin& each) { return each.ptx_line < ptx_line; });
  const u32 innermost = origin == module->origins.end() ? none : origin->source_line;
  std::string lines;
  for (u32 at = innermost; at != none; at = module->source_lines[at].inlined_at) {
    const SourceLine& source = module->source_lines[at];
    for (const auto& [number, path] : module->files)
      if (number == source.file)
        append_item(lines, "[" + json_string(path) + text(",%u]", source.line));
  }
  answer = "{\"lines\":[" + lines + "]}";
  return answer.c_str();
}

}  // namespace bl
