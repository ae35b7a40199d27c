#include "runner/trace/arguments.hpp"

#include <cuda.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

#include "runner/trace/fields.hpp"

namespace cts::trace {
namespace {

constexpr std::size_t word_size = 8;
constexpr std::size_t longest_list = 1'000'000;

Fields parameters_of(const Function& function, std::span<const std::uint64_t> raw) {
  return {function.parameters(), {reinterpret_cast<const char*>(raw.data()), raw.size_bytes()}};
}

/// The member that a pointer member points to, as the one member of its own structure.
Member pointee_of(Member member) {
  --member.stars;
  member.offset = 0;
  member.size = member.stars > 0 ? word_size : member.type_size;
  if (member.size == 0) {  // An attribute's value, which is at most 8 bytes.
    member = {member.owner, member.name, "cuuint64_t", Basic::natural, 0, false, 8, 0, 8};
  }
  return member;
}

bool is_host_pointer(const Member& member) {
  return member.basic == Basic::none && member.stars == 1 && member.leaf() != "value";
}

/// The parameter sizes of the kernel that is named beside its arguments.
std::optional<std::span<const std::size_t>> layout_beside(const Knowledge& known,
                                                          const Fields& fields,
                                                          const Member& member) {
  for (const char* name : {"func", "f", "kern"}) {
    const ObjectId id = known.names.handle("CUfunction", fields.beside(member, name).value_or(0));
    if (id != no_object) return kernel_layout(known.names.objects()[id].stem);
  }
  return std::span<const std::size_t>{};
}

/// A fat binary, a cubin or a text. None comes with its size.
std::string image_at(std::uint64_t address) {
  const char* const image = reinterpret_cast<const char*>(address);
  if (std::strncmp(image, "\x50\xED\x55\xBA", 4) == 0) {
    return {image,
            peek_number(address + 6, 2).value_or(0) + peek_number(address + 8, 8).value_or(0)};
  }
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return image;
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  return {image, std::max(header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)),
                          header.e_phoff + (header.e_phnum * sizeof(Elf64_Phdr)))};
}

class ArgumentReader {
 public:
  ArgumentReader(const Function& function, Knowledge& known, Step& step)
      : function_{function}, known_{known}, step_{step} {}

  Value read(const Fields& fields, const Member& member, std::size_t element = 0) {
    const std::uint64_t raw = fields.read(member, element);
    Value value = member.stars == 0 ? scalar(fields, member, raw) : pointer(fields, member, raw);
    value.name = member.name;
    value.offset = member.offset + (element * member.type_size);
    if (value.form != Value::Form::block) {
      value.type = member.type_text();
      value.size = member.stars == 0 ? member.type_size : word_size;
    }
    return value;
  }

 private:
  static Value literal(std::uint64_t raw, std::string text) {
    return {.number = raw, .text = std::move(text)};
  }
  static Value reference_to(Place place) {
    return {.form = Value::Form::object, .number = place.offset, .object = place.object};
  }

  Value give_up(const std::string& obstacle) {
    step_.obstacle = obstacle;
    return literal(0, "nullptr");
  }

  Value scalar(const Fields& fields, const Member& member, std::uint64_t raw) {
    switch (member.basic) {
      case Basic::address:
        return address(fields, member, raw);
      case Basic::handle:
        return handle(member, raw);
      case Basic::callback:
        return raw == 0 ? literal(0, "nullptr") : reference_to({known_.names.callback(raw)});
      case Basic::structure:
        return give_up("takes a structure by value");
      default:
        return literal(raw, spelled(function_.name, member, raw));
    }
  }

  Value handle(const Member& member, std::uint64_t raw) {
    const std::string type = member.type;
    if (const ObjectId id = known_.names.handle(type, raw)) return reference_to({id});
    if (raw == 0) return literal(0, type.ends_with("Handle") ? "0" : "nullptr");
    if (type == "CUstream" && raw <= reinterpret_cast<std::uint64_t>(CU_STREAM_PER_THREAD)) {
      return literal(raw, raw == 1 ? "CU_STREAM_LEGACY" : "CU_STREAM_PER_THREAD");
    }
    constexpr std::uint64_t largest_made_up = 0xFFFF;
    if (raw <= largest_made_up) return literal(raw, fmt::format("{}({})", type, raw));
    return give_up("takes a " + type + " that no recorded call gave out");
  }

  Value address(const Fields& fields, const Member& member, std::uint64_t raw) {
    const bool is_pointer = member.stars > 0;
    if (raw == 0) return literal(0, is_pointer ? "nullptr" : "0");
    const std::size_t reach = fields.reach(member);
    const bool passing = step_.function.starts_with("cuMemcpy") && !known_.capturing;
    const bool overwritten = passing && member.leaf().starts_with("dst");
    if (overwritten) known_.memory.expect_change(raw, reach);
    if (std::string_view{member.name} == "waitValue.address") known_.memory.add_gate(raw);
    if (const auto place = known_.names.address(raw)) return reference_to(*place);
    if (!peek(raw, 1))
      return literal(raw, fmt::format("{}{:#x}", is_pointer ? "(void*)" : "", raw));
    if (reach > HostMemory::largest_range) return give_up("takes over 128 MiB of host memory");
    known_.memory.watch({raw, reach, address_space, passing, overwritten});
    Value value = reference_to({address_space, raw});
    value.count = std::max<std::size_t>(reach, 1);
    return value;
  }

  Value pointer(const Fields& fields, const Member& member, std::uint64_t raw) {
    const std::string_view leaf = member.leaf();
    if (leaf == "userData" && fields.beside(member, "fn") != 0) {
      return reference_to({known_.names.counter(raw)});
    }
    if (step_.function == "cuUserObjectCreate" && leaf == "ptr") {
      return reference_to(
          {known_.names.add({Object::Kind::counter, "int*", "destructions", raw, sizeof(int)})});
    }
    if (raw == 0) return literal(0, "nullptr");
    if (leaf == "code" || leaf == "image" || leaf == "fatCubin") {
      return {.form = Value::Form::image, .text = image_at(raw)};
    }
    if (is_host_pointer(member)) return address(fields, member, raw);
    if (member.basic == Basic::character && member.constant && member.stars == 1) {
      if (leaf != "name") return give_up("names a file");
      return {.form = Value::Form::text, .text = reinterpret_cast<const char*>(raw)};
    }
    if (std::strstr(member.type, "EXTERNAL_SEMAPHORE") != nullptr) {
      return give_up("takes a semaphore from outside CUDA");
    }
    if (leaf == "kernelParams") {
      const auto layout = layout_beside(known_, fields, member);
      return layout ? kernel_arguments(raw, *layout)
                    : give_up("takes a kernel from outside the suite");
    }
    if (leaf == "extra") return packed_arguments(raw);
    if (leaf == "data") {  // Room for each attribute of a pointer.
      const Value room{.form = Value::Form::block, .type = "CUdeviceptr"};
      return {.form = Value::Form::arguments,
              .parts = std::vector(fields.length(member).value_or(0), room)};
    }
    return block(fields, member, raw);
  }

  /// Bytes without a type. Each 8 of them may be an address or a handle.
  Value words(std::uint64_t address, std::size_t size) {
    const std::size_t unit = std::min(size, word_size);
    Value list{.form = Value::Form::block,
               .type = "CUdeviceptr",
               .size = unit,
               .count = (size + word_size - 1) / word_size,
               .is_list = size > word_size};
    for (std::size_t at = 0; at < size; at += word_size) {
      const std::uint64_t raw = peek_number(address + at, size - at).value_or(0);
      std::optional<Place> place = known_.names.word(raw);
      if (!place && known_.memory.is_watched(raw)) place = {address_space, raw};
      Value word =
          place && unit == word_size
              ? reference_to(*place)
              : literal(raw, raw >> 24U == 0 ? std::to_string(raw) : fmt::format("{:#x}", raw));
      word.type = list.type;
      word.offset = at;
      word.size = unit;
      list.parts.push_back(word);
    }
    return list;
  }

  Value kernel_arguments(std::uint64_t list, std::span<const std::size_t> sizes) {
    Value arguments{.form = Value::Form::arguments};
    for (const std::size_t size : sizes) {
      const std::uint64_t address = peek_number(list, word_size).value_or(0);
      if (address == 0) return give_up("takes a list of arguments with one missing");
      arguments.parts.push_back(words(address, size));
      list += word_size;
    }
    return arguments;
  }

  Value packed_arguments(std::uint64_t list) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> options;
    std::size_t size = 0;
    for (; const std::uint64_t key = peek_number(list, word_size).value_or(0); list += 16) {
      options.emplace_back(key, peek_number(list + word_size, word_size).value_or(0));
      if (key > CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) return give_up("takes an unknown option");
      if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) {
        size = peek_number(options.back().second, word_size).value_or(0);
      }
    }
    Value extra{.form = Value::Form::block, .type = "void*", .is_list = true};
    const auto add = [&](Value part) {
      part.offset = extra.parts.size() * word_size;
      extra.parts.push_back(std::move(part));
    };
    for (const auto& [key, address] : options) {
      const bool is_size = key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT;
      add(literal(key, is_size ? "CU_LAUNCH_PARAM_BUFFER_SIZE" : "CU_LAUNCH_PARAM_BUFFER_POINTER"));
      Value target = words(address, is_size ? word_size : std::clamp<std::size_t>(size, 8, 65536));
      if (is_size) target.type = "size_t";
      add(target);
    }
    add(literal(0, "CU_LAUNCH_PARAM_END"));
    extra.count = extra.parts.size();
    return extra;
  }

  Value block(const Fields& fields, const Member& member, std::uint64_t raw) {
    const Member pointee = pointee_of(member);
    // A cell may preset an output, to see whether the driver fills it.
    const bool is_preset =
        pointee.basic == Basic::enumeration && pointee.stars == 0 &&
        !enumerator(pointee.type, peek_number(raw, pointee.size).value_or(~0U)).empty();
    const bool is_input = fields.outer != nullptr || is_preset || is_read(function_, member);
    const auto length = pointee.stars == 0 ? fields.length(member) : std::nullopt;
    if (is_input && length == 0) return literal(0, "nullptr");
    if (length > longest_list) return give_up("takes a list of over a million elements");
    Value list{.form = Value::Form::block,
               .type = pointee.type_text(),
               .size = pointee.size,
               .count = std::max<std::size_t>(length.value_or(1), 1),
               .is_list = length.has_value()};
    for (std::size_t i = 0; is_input && i < list.count; ++i) {
      std::optional<std::string> bytes = peek(raw + (i * list.size), list.size);
      if (!bytes) return give_up("takes a pointer to no memory");
      const bool is_structure = pointee.basic == Basic::structure;
      const Fields element{is_structure ? members_of(pointee.type) : std::span{&pointee, 1},
                           std::move(*bytes), &fields};
      for (Value& part : members(element)) {
        if (!is_structure) part.name.clear();
        part.offset += i * list.size;
        list.parts.push_back(std::move(part));
      }
    }
    return list;
  }

  /// Those that count and are not zero. Reserved ones come last, where no other covers them.
  std::vector<Value> members(const Fields& fields) {
    std::vector<Value> parts;
    std::vector<bool> covered(fields.bytes.size());
    for (const bool reserved : {false, true}) {
      for (const Member& member : fields.members) {
        if (is_reserved(member) != reserved || !fields.counts(member)) continue;
        const std::size_t size = member.stars > 0 ? word_size : member.type_size;
        for (std::size_t i = 0; i < member.size / size; ++i) {
          const auto place = covered.begin() + static_cast<long>(member.offset + (i * size));
          if (std::find(place, place + static_cast<long>(size), true) != place + size) continue;
          std::fill_n(place, size, true);
          if (is_filled_member(member)) continue;
          Value part = read(fields, member, i);
          if (member.size > size) part.name += fmt::format("[{}]", i);
          // A kernel node's type is zero too, and a reader should see it.
          const bool is_type =
              std::string_view{member.name} == "type" && member.basic == Basic::enumeration;
          if (part.form != Value::Form::number || part.number != 0 || is_type)
            parts.push_back(std::move(part));
        }
      }
    }
    return parts;
  }

  const Function& function_;
  Knowledge& known_;
  Step& step_;
};

/// Stems for the memory that calls give out. That of a node is an "allocation".
const std::map<std::string_view, const char*> memory_stems{
    {"cuLibraryGetGlobal", "global"},
    {"cuMemAddressReserve", "reserved"},
    {"cuMemAlloc", "device"},
    {"cuMemAllocAsync", "pooled"},
    {"cuMemAllocFromPoolAsync", "pooled"},
    {"cuMemAllocHost", "pinned"},
    {"cuMemAllocManaged", "managed"},
    {"cuMemAllocPitch", "pitched"},
    {"cuMemHostAlloc", "pinned"},
    {"cuModuleGetGlobal", "global"},
};

/// As "node" for CUgraphNode: the type's last word.
std::string stem_of_type(std::string type) {
  if (type == "CUgraphConditionalHandle") return "condition";
  if (type == "CUmemGenericAllocationHandle") return "physical";
  if (type == "CUgraphDeviceNode") return "device_node";
  type.erase(0, std::max<std::size_t>(type.find_last_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 2));
  type[0] = static_cast<char>(std::tolower(type[0]));
  return type;
}

class OutputReader {
 public:
  OutputReader(Knowledge& known, Step& step) : known_{known}, step_{step} {}

  /// Reads what `member` points to. `route` leads to the first element, and has the expression of
  /// the pointer. Without `whole`, only the members that the driver fills are read.
  void follow(const Fields& fields, const Member& member, const Output& route, bool whole) {
    const std::uint64_t raw = fields.read(member);
    const Member pointee = pointee_of(member);
    const bool is_parameter = route.path.size() == 1;
    const auto length = pointee.stars == 0 ? fields.length(member) : std::nullopt;
    std::size_t count = std::min(length.value_or(1), longest_list);
    if (is_parameter) count = std::min(count, step_.arguments[route.argument].count);
    if (member.basic == Basic::character) return;

    for (std::size_t i = 0; i < count; ++i) {
      std::optional<std::string> bytes = peek(raw + (i * pointee.size), pointee.size);
      if (!bytes) return;
      Output element = route;
      element.path.back() += i * pointee.size;
      if (length || !is_parameter) element.expression += fmt::format("[{}]", i);
      if (pointee.basic == Basic::structure && pointee.stars == 0) {
        read_structure({members_of(pointee.type), std::move(*bytes), &fields}, element, whole);
      } else if (whole) {
        // It stands in its pointer's place, so that a length or a size is found beside it.
        Fields around = fields;
        Member inner = pointee;
        inner.offset = member.offset;
        around.bytes.replace(inner.offset, bytes->size(), *bytes);
        read_member(around, inner, element, true);
      }
    }
  }

 private:
  void read_structure(const Fields& fields, const Output& route, bool whole) {
    for (const Member& member : fields.members) {
      if (is_reserved(member) || !fields.counts(member)) continue;
      Output inner = route;
      inner.path.back() += member.offset;
      inner.expression += std::string{"."} + member.name;
      const bool filled = whole || is_filled_member(member);
      if (filled || member.leaf() == "attrs") read_member(fields, member, inner, filled);
    }
  }

  void read_member(const Fields& fields, const Member& member, Output route, bool whole) {
    if (member.stars == 0 || is_host_pointer(member)) return add(fields, member, route);
    if (step_.result != CUDA_SUCCESS || fields.read(member) == 0) return;
    route.path.push_back(0);
    if (member.leaf() == "kernelParams") {
      if (const auto layout = layout_beside(known_, fields, member)) add_words(route, *layout);
    } else if (member.basic != Basic::none) {
      follow(fields, member, route, whole);
    }
  }

  void add_words(const Output& route, std::span<const std::size_t> sizes) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] % 4 != 0) continue;
      const std::size_t unit = sizes[i] % word_size == 0 ? word_size : 4;
      for (std::size_t at = 0; at < sizes[i]; at += unit) {
        Output word = route;
        word.kind = unit == word_size ? Output::Kind::word : Output::Kind::number;
        word.path.back() = i * word_size;
        word.path.push_back(at);
        word.size = unit;
        word.type = unit == word_size ? "CUdeviceptr" : "unsigned";
        word.expression =
            fmt::format("(({}*){}[{}])[{}]", word.type, route.expression, i, at / unit);
        step_.outputs.push_back(word);
      }
    }
  }

  void add(const Fields& fields, const Member& member, Output output) {
    const bool is_memory = member.basic == Basic::address || member.stars > 0;
    output.size = member.stars > 0 ? word_size : member.type_size;
    output.type = member.type_text();
    if (is_memory || member.basic == Basic::handle || member.basic == Basic::callback) {
      output.kind = Output::Kind::pointer;
    } else if (step_.function == "cuEventElapsedTime") {
      output.kind = Output::Kind::time;
    }
    const std::uint64_t raw = fields.read(member);
    const bool is_zero_valid = std::string_view{member.type}.ends_with("Handle");
    if (step_.result == CUDA_SUCCESS && (raw != 0 || is_zero_valid)) {
      if (member.basic == Basic::handle) output.defines = define_handle(member.type, raw);
      if (is_memory) output.defines = define_memory(fields, member, raw);
    }
    step_.outputs.push_back(std::move(output));
  }

  /// Each handle is a new object, even if its value is known: the driver may have reused it.
  ObjectId define_handle(const std::string& type, std::uint64_t raw) {
    if (type == "CUcontext" && known_.names.handle(type, raw) == primary_context) return no_object;
    std::string stem = stem_of_type(type);
    if (type == "CUfunction" || type == "CUkernel") {  // Named after its kernel.
      const Value* const name = step_.argument("name");
      const Value* const kernel = step_.argument("kernel");
      const ObjectId same = kernel != nullptr ? kernel->object : known_.names.handle(type, raw);
      stem = name != nullptr     ? name->text
             : same != no_object ? known_.names.objects()[same].stem
                                 : stem;
    }
    return known_.names.add({Object::Kind::handle, type, stem, raw});
  }

  ObjectId define_memory(const Fields& fields, const Member& member, std::uint64_t raw) {
    const auto found = memory_stems.find(step_.function);
    if (found == memory_stems.end() && !step_.function.starts_with("cuGraphAdd")) return no_object;
    Object memory{Object::Kind::device_memory, member.stars > 0 ? "unsigned char*" : "CUdeviceptr",
                  found != memory_stems.end() ? found->second : "allocation", raw};
    const auto number = [&](const char* name) { return fields.beside(member, name).value_or(0); };
    memory.size = number("bytesize") + number("size") + number("bytes") +
                  (number("pPitch") * number("Height"));
    if (memory.size == 0) memory.size = std::size_t{1} << 16;  // Nobody asked for a global's size.
    const bool mapped = memory.stem == "pinned" || memory.stem == "managed";
    if (mapped) memory.kind = Object::Kind::mapped_memory;
    const ObjectId id = known_.names.add(memory);
    if (mapped && memory.size > HostMemory::largest_range) {
      step_.obstacle = "gives the host over 128 MiB of memory";
    } else if (mapped) {
      known_.memory.watch({raw, memory.size, id});
    }
    return id;
  }

  Knowledge& known_;
  Step& step_;
};

}  // namespace

void describe_arguments(const Function& function, std::span<const std::uint64_t> raw,
                        Knowledge& known, Step& step) {
  const Fields parameters = parameters_of(function, raw);
  ArgumentReader reader{function, known, step};
  for (const Member& parameter : parameters.members) {
    step.arguments.push_back(reader.read(parameters, parameter));
  }
}

void describe_outputs(const Function& function, std::span<const std::uint64_t> raw,
                      Knowledge& known, Step& step) {
  const Fields parameters = parameters_of(function, raw);
  OutputReader reader{known, step};
  for (std::size_t i = 0; i < step.arguments.size(); ++i) {
    const Member& parameter = parameters.members[i];
    if (step.arguments[i].form != Value::Form::block || parameter.leaf() == "extra") continue;
    reader.follow(parameters, parameter, {.argument = i, .path = {0}, .expression = "$"},
                  is_filled(function, parameter));
  }
}

}  // namespace cts::trace
