#include "runner/trace/replay.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <semaphore>
#include <thread>
#include <tuple>

#include "runner/trace/host_memory.hpp"
#include "runner/trace/names.hpp"

namespace cts::trace {
namespace {

template <std::size_t Amount>
void add_to_counter(void* counter) {
  std::atomic_ref{*static_cast<int*>(counter)} += static_cast<int>(Amount);
}

Word stand_in_for(const Object& callback) {
  return reinterpret_cast<Word>(
      callback.size == callback_amounts[0]   ? add_to_counter<callback_amounts[0]>
      : callback.size == callback_amounts[1] ? add_to_counter<callback_amounts[1]>
                                             : add_to_counter<callback_amounts[2]>);
}

/// A thread that makes one call at a time, while its caller waits. It never ends.
class CallingThread {
 public:
  CallingThread() { std::thread{&CallingThread::serve, this}.detach(); }

  void run(const std::function<void()>& call) {
    call_ = &call;
    posted_.release();
    done_.acquire();
  }

 private:
  [[noreturn]] void serve() {
    while (true) {
      posted_.acquire();
      (*call_)();
      done_.release();
    }
  }

  const std::function<void()>* call_ = nullptr;
  std::binary_semaphore posted_{0};
  std::binary_semaphore done_{0};
};

class Round {
 public:
  Round(const Program& program, const ReplayDriver& driver)
      : driver_{&driver}, names_{*program.objects}, bound_(program.objects->size()) {
    bind(primary_context, reinterpret_cast<Word>(driver.context));
  }

  Observation take(const Statement& step) {
    Observation seen{.step = step.id};
    if (!std::ranges::all_of(step.uses, [&](ObjectId id) { return provide(id); })) {
      seen.result = Step::not_made;
      return seen;
    }
    char* const place = reinterpret_cast<char*>(value_of(step.object) + step.offset);
    switch (step.verb) {
      case Step::Verb::call:
        call(step, seen);
        break;
      case Step::Verb::write:
        write(step, place);
        break;
      case Step::Verb::check:
        seen.bytes.assign(place, step.size);
        break;
      case Step::Verb::pause:
        driver_->sleep(pause_microseconds);
    }
    return seen;
  }

 private:
  [[nodiscard]] Word value_of(ObjectId id) const { return names_.objects()[id].value; }

  void bind(ObjectId id, Word value) {
    names_.bind(id, value);
    bound_[id] = true;
  }

  /// Makes the object if it is the host's. Returns whether it exists.
  bool provide(ObjectId id) {
    const Object& object = names_.objects()[id];
    if (bound_[id]) return true;
    if (object.kind == Object::Kind::callback) bind(id, stand_in_for(object));
    if (object.kind == Object::Kind::pageable_memory || object.kind == Object::Kind::counter) {
      constexpr std::size_t page = 4096;
      const std::size_t size = ((object.size / page) + 1) * page;
      bind(id, reinterpret_cast<Word>(std::memset(std::aligned_alloc(page, size), 0, size)));
    }
    return bound_[id];
  }

  /// What to pass for the value. What it points to lasts until the next call.
  Word word_for(const Value& value) {
    switch (value.form) {
      case Value::Form::number:
        return value.number;
      case Value::Form::object:
        return value_of(value.object) + value.number;
      case Value::Form::text:
      case Value::Form::image:
        return reinterpret_cast<Word>(value.text.c_str());
      case Value::Form::block:
        return block_for(value);
      case Value::Form::arguments:
        break;
    }
    std::vector<Word> pointers;
    pointers.reserve(value.parts.size() + 1);
    for (const Value& part : value.parts) pointers.push_back(word_for(part));
    return reinterpret_cast<Word>(blocks_.emplace_back(std::move(pointers)).data());
  }

  Word block_for(const Value& block) {
    const std::size_t words = (block.count * block.size / sizeof(Word)) + 1;
    auto* const bytes = reinterpret_cast<char*>(blocks_.emplace_back(words).data());
    for (const Value& part : block.parts) {
      const Word word = word_for(part);
      const bool is_plain = part.form == Value::Form::number || part.form == Value::Form::object;
      std::memcpy(bytes + part.offset, &word, is_plain ? part.size : sizeof word);
    }
    return reinterpret_cast<Word>(bytes);
  }

  void write(const Step& step, char* place) {
    if (!step.arguments.empty()) {
      const Word word = word_for(step.arguments[0]);
      std::memcpy(place, &word, sizeof word);
    } else if (step.pattern != 0) {
      for (std::size_t i = 0; i < step.size; ++i) place[i] = pattern_byte(step.pattern, i);
    } else {
      std::memcpy(place, step.bytes.data(), step.size);
    }
  }

  void call(const Step& step, Observation& seen) {
    void* const address = driver_->find(function_named(step.function, step.version), step.binding);
    seen.result = Step::not_made;
    if (address == nullptr) return;
    blocks_.clear();
    Words words{};
    for (std::size_t i = 0; i < step.arguments.size(); ++i)
      words.at(i) = word_for(step.arguments[i]);
    const auto make_call = [&] {
      for (unsigned poll = 0; poll < most_polls; ++poll) {
        seen.result = std::apply(reinterpret_cast<AnyFunction>(address), words);
        if (!step.is_query() || seen.result != CUDA_ERROR_NOT_READY) break;
        driver_->sleep(poll_microseconds);
      }
    };
    static auto& threads = *new std::map<int, CallingThread>;
    step.thread == 0 ? make_call() : threads[step.thread].run(make_call);
    for (const Output& output : step.outputs) {
      seen.outputs.push_back(read(step, output, words.at(output.argument), seen.result));
    }
  }

  Reading read(const Step& step, const Output& output, Word address, int result) {
    std::optional<Word> raw = address;
    for (std::size_t i = 0; i < output.path.size() && raw; ++i) {
      const bool is_last = i + 1 == output.path.size();
      raw = peek_number(*raw + output.path[i], is_last ? output.size : sizeof(Word));
    }
    if (!raw) return {};
    if (output.kind == Output::Kind::number) return {no_object, *raw, true};
    if (output.kind == Output::Kind::time) {
      float time = 0;
      std::memcpy(&time, &*raw, sizeof time);
      return {no_object, time > 0, true};
    }

    std::optional<Place> place =
        output.kind == Output::Kind::word ? names_.word(*raw) : names_.address(*raw);
    if (const ObjectId id = names_.handle(output.type, *raw)) place = {id};
    const bool is_given = *raw != 0 || output.type.ends_with("Handle");
    if (output.defines != no_object && result == CUDA_SUCCESS && is_given) {
      const bool is_old = driver_->keeps_names && place && step.gives_old_handles() &&
                          output.type == names_.objects()[place->object].type;
      bind(output.defines, *raw);
      if (is_old) names_.bind(place->object, *raw);  // The first name stays the one to read.
      if (!is_old) place = {output.defines};
    }
    if (place) return {place->object, place->offset, true};
    return {no_object, *raw, *raw == 0 || output.kind == Output::Kind::word};
  }

  const ReplayDriver* driver_;
  Names names_;
  std::vector<bool> bound_;
  std::deque<std::vector<Word>> blocks_;
};

}  // namespace

void replay(const Program& program, const ReplayDriver& driver) {
  for (int number = 0; number < program.rounds; ++number) {
    Round round{program, driver};
    for (const std::shared_ptr<const Statement>& step : program.steps) {
      Observation seen = round.take(*step);
      seen.round = number;
      if (!driver.observe(*step, seen)) return;
    }
  }
}

}  // namespace cts::trace
