// Steps as C++ statements.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runner/trace/difference.hpp"
#include "runner/trace/program.hpp"

namespace cts::trace {

/// Gives each variable a name of its own: `graph`, `graph2`, `graph3`.
class Variables {
 public:
  [[nodiscard]] std::string add(const std::string& stem);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> counts_;
};

using Lines = std::vector<std::string>;

/// Writes one program's steps, and notes what they need around them.
class StatementWriter {
 public:
  StatementWriter(const Program& program, const Difference& difference);

  /// The step's statements, with their own variables named by `locals`.
  [[nodiscard]] Lines write(const Step& step, Variables& locals);
  /// How the program calls that entry point.
  [[nodiscard]] std::string callee(const std::string& function, int version) const;

  /// The objects that steps use or define, with their names. Unused ones of a type share one.
  [[nodiscard]] const std::map<ObjectId, std::string>& names() const { return names_; }
  /// The names that are taken, with those of the objects.
  [[nodiscard]] const Variables& variables() const { return variables_; }
  /// The files that statements read, by their names.
  [[nodiscard]] const std::map<std::string, std::string>& files() const { return files_; }

  /// Once the last step is written: its difference in words.
  [[nodiscard]] const std::string& expected() const { return expected_; }
  [[nodiscard]] const std::string& seen() const { return seen_; }

 private:
  [[nodiscard]] std::string bound_callee(const Step& step);
  [[nodiscard]] std::string object_text(ObjectId id, std::uint64_t offset,
                                        const std::string& type) const;
  [[nodiscard]] std::string value_text(const Value& value);
  [[nodiscard]] std::string declare_block(const Value& block);
  [[nodiscard]] std::string declare_arguments(const Value& arguments);
  [[nodiscard]] std::string file_text(const std::string& image);
  [[nodiscard]] std::string reading_text(const Output& output, const Reading& reading) const;
  void write_call(const Step& step);
  void write_store(const Step& step);
  void write_check(const Step& step);
  void expect(const std::string& expression, const std::string& expected, const std::string& seen);

  const Program* program_;
  const Difference* difference_;
  Variables variables_;
  std::map<ObjectId, std::string> names_;
  std::set<ObjectId> used_;
  std::map<std::string, std::string> files_;
  std::map<std::size_t, std::size_t> data_offsets_;  ///< In data.bin, by the id of a write.
  std::string expected_;
  std::string seen_;
  Lines lines_;
  Variables* locals_ = nullptr;
};

}  // namespace cts::trace
