#include "runner/isolation/channel.hpp"

#include <unistd.h>

#include <cerrno>

#include "runner/base/text.hpp"

namespace cts {
namespace {

// Fields are made printable, so none holds these control bytes.
constexpr std::string_view record_start = "\x1egraphlet";
constexpr char field_start = '\x1f';
constexpr char record_end = '\x1d';

}  // namespace

void send(const Record& record) {
  std::string bytes{record_start};
  bytes += static_cast<char>(record.kind);
  for (const std::string& field : record.fields) bytes += field_start + printable(field);
  bytes += record_end;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = write(record_descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(2);  // No one is listening.
    if (written > 0) rest.remove_prefix(written);
  }
}

void RecordReader::feed(std::string_view bytes, const std::function<void(const Record&)>& on_record,
                        const std::function<void(std::string_view)>& on_output) {
  pending_ += bytes;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const std::size_t end = rest.find(record_end);
    if (rest.starts_with(record_start) && end != std::string_view::npos) {
      const std::vector<std::string_view> parts = split(rest.substr(0, end), field_start);
      on_record({static_cast<Record::Kind>(parts[0].back()), {parts.begin() + 1, parts.end()}});
      rest.remove_prefix(end + 1);
    } else if (rest.starts_with(record_start) || record_start.starts_with(rest)) {
      break;  // The rest of this record is still to come.
    } else {
      const std::string_view output = rest.substr(0, rest.find(record_start[0], 1));
      on_output(output);
      rest.remove_prefix(output.size());
    }
  }
  pending_.erase(0, pending_.size() - rest.size());
}

}  // namespace cts
