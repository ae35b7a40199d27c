// A recorded run as a program: driver calls, and the host's writes and reads between them. Handles
// and addresses are objects in it, so it can be replayed in another process, or printed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace cts::trace {

/// A place in Program::objects.
using ObjectId = std::size_t;
inline constexpr ObjectId no_object = 0;
/// While recording, pageable memory is an offset in this. Its buffers are told apart at the end.
inline constexpr ObjectId address_space = 1;
inline constexpr ObjectId primary_context = 2;

struct Object {
  enum class Kind : char {
    handle,
    device_memory,
    mapped_memory,  ///< From the driver, and the host can reach it.
    pageable_memory,
    counter,   ///< In place of a callback's data.
    callback,  ///< In place of a callback. It adds `size` to its counter.
  };
  Kind kind{};
  std::string type;
  std::string stem;         ///< For its name.
  std::uint64_t value = 0;  ///< In the recorded process.
  std::size_t size = 0;

  void fields(auto& all) { all(kind, type, stem, value, size); }
};

/// An argument, or a part of what one points to.
struct Value {
  enum class Form : char {
    number,     ///< `number`, spelled `text`.
    object,     ///< `object` plus `number`.
    text,       ///< A pointer to `text`.
    image,      ///< A pointer to `text`, which is code.
    block,      ///< A pointer to `count` elements, which are zero but for `parts`.
    arguments,  ///< A pointer to pointers, to the blocks in `parts`.
  };
  Form form{};
  std::string name;        ///< Of the parameter or member. Empty for a whole element.
  std::string type;        ///< For a block, that of an element.
  std::size_t offset = 0;  ///< In the block of which this is a part.
  std::size_t size = 8;    ///< For a block, that of an element.
  std::uint64_t number = 0;
  ObjectId object = no_object;
  std::string text;
  std::size_t count = 1;
  bool is_list = false;  ///< A block that is an array, even of one element.
  std::vector<Value> parts;

  void fields(auto& all) {
    all(form, name, type, offset, size, number, object, text, count, is_list, parts);
  }
};

/// Something that a call gives back through an argument.
struct Output {
  enum class Kind : char {
    number,
    pointer,  ///< A handle or an address, which differs from run to run.
    word,     ///< Of a kernel's argument, which may be either.
    time,     ///< A float, of which only the sign is kept.
  };
  Kind kind{};
  std::size_t argument = 0;
  /// An offset in the argument's block. Each further one is from the pointer that lies there.
  std::vector<std::size_t> path;
  std::size_t size = 0;
  std::string expression;  ///< In C++, with $ for the block's name.
  std::string type;
  ObjectId defines = no_object;

  void fields(auto& all) { all(kind, argument, path, size, expression, type, defines); }
};

/// How a call's entry point is got, where a cell has chosen that.
struct Binding {
  std::string symbol;  ///< Exported under this name.
  bool looked_up = false;
  bool per_thread = false;  ///< The lookup asks for the per-thread default stream.

  void fields(auto& all) { all(symbol, looked_up, per_thread); }
};

struct Step {
  enum class Verb : char {
    call,
    write,  ///< The host stores `bytes` in the place; or a pattern, or its one argument.
    check,  ///< The host reads the place.
    pause,  ///< The host leaves the driver time to run destructors.
  };
  /// For `result`: the call never returned.
  static constexpr int unfinished = -1;
  /// For `result`: the driver lacks the entry point, or a replay lacks an object that it needs.
  static constexpr int not_made = -2;

  Verb verb{};
  std::size_t id = 0;  ///< It stays the same while a program is cut down.
  int thread = 0;      ///< 0 is the cell's own.

  std::string function;
  int version = 0;
  Binding binding;
  std::vector<Value> arguments;
  std::vector<Output> outputs;
  int result = unfinished;
  std::string obstacle;  ///< Why no program can make this call, or empty.

  ObjectId object = no_object;
  std::size_t offset = 0;
  std::size_t size = 0;
  std::string bytes;
  unsigned pattern = 0;   ///< If not 0, pattern_byte() gives a write's bytes.
  bool doubtful = false;  ///< A write seen while the device was busy, so it may be the device's.

  void fields(auto& all) {
    all(verb, id, thread, function, version, binding, arguments, outputs, result, obstacle, object,
        offset, size, bytes, pattern, doubtful);
  }

  /// Whether it asks if work has finished. A program repeats it for a while, until that is so.
  [[nodiscard]] bool is_query() const;
  /// Whether it only reads the driver's state.
  [[nodiscard]] bool is_getter() const;
  /// Whether it changes the work of an executable graph.
  [[nodiscard]] bool is_update() const;
  /// Whether the handles that it gives out may have been given out before.
  [[nodiscard]] bool gives_old_handles() const;
  /// Whether, once it has succeeded, the host may read what earlier work wrote.
  [[nodiscard]] bool is_wait() const;
  [[nodiscard]] const Value* argument(std::string_view name) const;
};

/// Calls `visit` for each argument of the step, and for all their parts.
void for_each_value(Step& step, const std::function<void(Value&)>& visit);

/// A step that programs share, with the objects that it needs and makes.
struct Statement : Step {
  explicit Statement(Step step);

  std::vector<ObjectId> uses;
  std::vector<ObjectId> needs;  ///< Those that it uses outside lists of edges.
  std::vector<ObjectId> defines;
};
using Statements = std::vector<std::shared_ptr<const Statement>>;

[[nodiscard]] std::shared_ptr<const Statement> statement(Step step);

struct Program {
  std::shared_ptr<const std::vector<Object>> objects;
  Statements steps;
  int rounds = 1;          ///< How often all steps are taken. A race may not show at once.
  bool by_symbol = false;  ///< It links its entry points, and does not ask cuGetProcAddress.
};

/// How long a pause lasts, and how often and at what intervals a query is repeated.
inline constexpr unsigned pause_microseconds = 100'000;
inline constexpr unsigned most_polls = 1000;
inline constexpr unsigned poll_microseconds = 500;

/// The period is a prime, so that bytes which are out of place by a power of two show.
[[nodiscard]] constexpr char pattern_byte(unsigned pattern, std::size_t index) {
  return static_cast<char>((index + (std::size_t{37} * pattern)) % 251);
}

/// The program without the steps that `unwanted` picks, and without those that need their objects.
/// A list of dependencies gets a removed node's own dependencies in its place.
[[nodiscard]] Program without(const Program& program,
                              const std::function<bool(const Statement&)>& unwanted);

/// Whether a result means that the device has faulted, and the context is lost.
[[nodiscard]] bool is_device_fault(int result);

}  // namespace cts::trace
