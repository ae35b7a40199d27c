#include "runner/results/json_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "runner/base/text.hpp"

namespace cts {
namespace {

/// Builds the document from the parser's events.
class DocumentBuilder : public nlohmann::json_sax<nlohmann::json> {
 public:
  using Value = nlohmann::json;
  using Take = std::function<void(const Value&, const Value&)>;

  DocumentBuilder(const std::string& text, Value& document, const Take& take)
      : text_{&text}, document_{&document}, take_{&take} {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (open_.size() == 1) in_cells_ = name == "cells" || name == "changes";
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Value::exception& /*error*/) override {
    if (position > text_->size()) throw std::runtime_error{"it is truncated"};
    const auto line = 1 + std::count(text_->data(), text_->data() + position - 1, '\n');
    throw std::runtime_error{fmt::format("line {} is not valid JSON", line)};
  }

 private:
  static constexpr std::size_t most_depth = 16;
  static constexpr std::size_t most_cells = 1'000'000;
  static constexpr std::size_t most_values_in_cell = 1'000;
  static constexpr std::size_t most_other_values = most_cells + 100'000;  // A shard lists cells.

  static void count(std::size_t& number, std::size_t limit, const char* what) {
    if (++number <= limit) return;
    throw std::runtime_error{fmt::format("it has more than {} {}", with_commas(limit), what)};
  }

  [[nodiscard]] bool in_cell() const {
    return in_cells_ && open_.size() >= 2 && open_[1]->is_array();
  }

  Value& place(Value value) {
    if (in_cell()) {
      count(values_in_cell_, most_values_in_cell, "values in one cell");
    } else {
      count(other_values_, most_other_values, "values outside its cells");
    }
    if (open_.empty()) return *document_ = std::move(value);
    Value& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[key_] = std::move(value);
  }

  bool add(Value value) {
    place(std::move(value));
    return hand_over();
  }

  bool open(Value container) {
    if (open_.size() == most_depth) {
      throw std::runtime_error{fmt::format("it is nested more than {} deep", most_depth)};
    }
    open_.push_back(&place(std::move(container)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return hand_over();
  }

  bool hand_over() {
    if (!in_cell() || open_.size() != 2) return true;
    count(cells_, most_cells, "cells");
    (*take_)(open_[1]->back(), *document_);
    open_[1]->clear();
    values_in_cell_ = 0;
    return true;
  }

  const std::string* text_;
  Value* document_;
  const Take* take_;
  std::vector<Value*> open_;
  std::string key_;
  bool in_cells_ = false;
  std::size_t cells_ = 0;
  std::size_t values_in_cell_ = 0;
  std::size_t other_values_ = 0;
};

}  // namespace

nlohmann::json parse_results_json(const std::string& text, const DocumentBuilder::Take& take) {
  if (trimmed(text).empty()) throw std::runtime_error{"it is empty"};
  if (trimmed(text).front() != '{') throw std::runtime_error{"it is not a Graphlet results file"};
  nlohmann::json document;
  DocumentBuilder builder{text, document, take};
  nlohmann::json::sax_parse(text, &builder);
  return document;
}

}  // namespace cts
