#include "service/client/runs.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/format.h"
#include "core/os/event.h"
#include "core/text.h"
#include "core/utc.h"
#include "service/client/binary_stdio.h"
#include "service/text_table.h"

namespace tidepool::service {
namespace {

namespace chrono = std::chrono;
using Json = nlohmann::ordered_json;

// Each request is a connection, so output that trickles is fetched no more often than this.
constexpr chrono::milliseconds kFollowPeriod{100};
constexpr std::size_t kLargePiece = 256 << 10;
constexpr std::size_t kLongestError = 60;

std::string request(const RunsClient& client, const std::string& text) {
  net::ParsedReply reply = ask(client.server, client.token, text, std::nullopt);
  if (!reply.ok) throw std::runtime_error("ERR " + core::escape_controls(reply.content));
  return std::move(reply.content);
}

void print(std::string_view text) {
  if (!(std::cout << text << std::flush))
    throw std::runtime_error("cannot write to standard output");
}

std::string text_of(const Json& value) {
  if (value.is_null()) return "-";
  return core::escape_controls(value.is_string() ? value.get<std::string>() : value.dump());
}

// From "2026-01-31T23:59:59.999Z".
chrono::system_clock::time_point time_of(const Json& value) {
  const auto text = value.get<std::string>();
  const auto at = [&](std::size_t start, std::size_t size) {
    return core::parse_number<int>(text.substr(start, size)).value_or(0);
  };
  return core::parse_date(text.substr(0, 10)).value_or(chrono::sys_days()) +
         chrono::hours(at(11, 2)) + chrono::minutes(at(14, 2)) + chrono::seconds(at(17, 2)) +
         chrono::milliseconds(at(20, 3));
}

std::string time_taken(const Json& attempt) {
  if (attempt.at("started_at").is_null()) return "-";
  const Json& ended = attempt.at("ended_at");
  const auto end = ended.is_null() ? chrono::system_clock::now() : time_of(ended);
  const double seconds = std::max(core::to_seconds(end - time_of(attempt.at("started_at"))), 0.0);
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

// Cut between characters.
std::string shortened(std::string text) {
  if (text.size() <= kLongestError) return text;
  std::size_t end = kLongestError;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.erase(end) + "...";
}

TableRow row_of(const Json& run) {
  std::string queued = text_of(run.at("queued_at")).substr(0, 19);
  std::ranges::replace(queued, 'T', ' ');
  return {text_of(run.at("id")),
          text_of(run.at("job")),
          text_of(run.at("state")),
          text_of(run.at(run.at("caller").is_null() ? "peer" : "caller")),
          queued,
          time_taken(run),
          run.at("error").is_null() ? "" : shortened(text_of(run.at("error")))};
}

std::string attempt_summary(const Json& attempt) {
  return fmt::format("{} after {}: {}", text_of(attempt.at("state")), time_taken(attempt),
                     text_of(attempt.at("error")));
}

// An error comes on one line, with \n for each line end. A backslash is not escaped there, so in a
// line that has begun a Windows path, \n before a small letter is taken for part of a name.
std::vector<std::string> lines_of_error(std::string_view error) {
  std::vector<std::string> lines(1);
  for (std::size_t i = 0; i < error.size(); ++i) {
    const std::string& line = lines.back();
    const char after = i + 2 < error.size() ? error[i + 2] : ' ';
    const bool has_path = line.find('\\') != line.npos || line.ends_with("C:");
    const bool is_in_name = has_path && after >= 'a' && after <= 'z';
    if (error.substr(i, 2) == "\\n" && !is_in_name) {
      lines.emplace_back();
      ++i;
    } else {
      lines.back() += error[i];
    }
  }
  return lines;
}

// The name stands beside the first line alone.
void add_rows(std::vector<TableRow>& rows, std::string name,
              const std::vector<std::string>& lines) {
  for (const std::string& line : lines) rows.push_back({std::exchange(name, {}), line});
}

std::vector<std::string> param_lines(const Json& params) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : params.items()) {
    lines.push_back(core::escape_controls(name) + '=' +
                    (value.is_null() ? "(secret)" : text_of(value)));
  }
  return lines;
}

std::vector<std::string> file_lines(const Json& files) {
  std::vector<std::string> lines;
  for (const Json& file : files) {
    lines.push_back(
        fmt::format("{} ({} bytes)", text_of(file.at("name")), text_of(file.at("size"))));
  }
  return lines;
}

}  // namespace

void RunsClient::list(const std::string& choice, bool as_json) const {
  const std::string reply = request(*this, "RUNS " + choice);
  if (as_json) return print(reply + '\n');
  std::vector<TableRow> rows = {{"id", "job", "state", "caller", "queued (UTC)", "time", "error"}};
  for (const Json& run : Json::parse(reply)) rows.push_back(row_of(run));
  print(rows.size() > 1 ? text_table(rows) : "no runs\n");
}

void RunsClient::show(const std::string& id, bool as_json) const {
  const std::string reply = request(*this, "STATUS " + id);
  if (as_json) return print(reply + '\n');
  const Json run = Json::parse(reply);
  std::vector<TableRow> rows;
  for (const auto& [name, value] : run.items()) {
    if (value.is_null() || value.is_structured() || name == "error") continue;
    rows.push_back({name, text_of(value)});
  }
  if (!run.at("started_at").is_null()) rows.push_back({"time", time_taken(run)});
  add_rows(rows, "params", param_lines(run.value("params", Json::object())));
  add_rows(rows, "files", file_lines(run.value("files", Json::array())));
  std::size_t number = 0;
  for (const Json& attempt : run.at("earlier_attempts")) {
    rows.push_back({fmt::format("attempt {}", ++number), attempt_summary(attempt)});
  }
  if (!run.at("error").is_null()) add_rows(rows, "error", lines_of_error(text_of(run.at("error"))));
  print(text_table(rows));
}

void RunsClient::cancel(const std::string& id) const {
  const std::string before = text_of(Json::parse(request(*this, "STATUS " + id)).at("state"));
  request(*this, "CANCEL " + id);
  const bool was_live = before == "queued" || before == "running";
  print(was_live ? "cancelled\n" : "it had already ended: " + before + '\n');
}

void RunsClient::follow(const std::string& id) const {
  use_binary_stdio();
  std::size_t retries = 0;
  for (std::uint64_t offset = 0;;) {
    const core::Instant asked = core::Clock::now();
    const std::string piece = request(*this, fmt::format("FOLLOW {} {}", id, offset));
    const Json run = Json::parse(request(*this, "STATUS " + id));

    // After a retry, the piece may be of either attempt.
    if (const Json& earlier = run.at("earlier_attempts"); earlier.size() > retries) {
      for (; retries < earlier.size(); ++retries) {
        std::cerr << fmt::format("attempt {} {}\n", retries + 1, attempt_summary(earlier[retries]));
      }
      offset = 0;
      continue;
    }
    if (piece.empty()) {
      if (run.at("state") == "ok") return;
      throw std::runtime_error(text_of(run.at("state")) + ": " + text_of(run.at("error")));
    }
    print(piece);
    offset += piece.size();
    if (piece.size() < kLargePiece && run.at("ended_at").is_null()) {
      os::Event().wait_until(asked + kFollowPeriod);
    }
  }
}

}  // namespace tidepool::service
