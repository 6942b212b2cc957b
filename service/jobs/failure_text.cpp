#include "service/jobs/failure_text.h"

#include <algorithm>
#include <new>
#include <optional>
#include <system_error>
#include <vector>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kTailBytes = 1024;

using Lines = std::vector<std::string_view>;

// An error's message, and the lines that it was taken from.
struct Message {
  std::string text;
  std::size_t begin = 0, end = 0;
};

// PowerShell and newer Pythons colour their errors.
std::string without_colours_and_returns(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\x1B[") {
      i = std::min(text.find_first_not_of("0123456789;", i + 2), text.size());
    } else if (text[i] != '\r') {
      plain += text[i];
    }
  }
  return plain.erase(plain.find_last_not_of(" \t\n") + 1);
}

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string joined(const Lines& lines, std::size_t begin, std::size_t end) {
  std::string text;
  for (std::size_t i = begin; i < end; ++i) text.append(i == begin ? "" : "\n").append(lines[i]);
  return text;
}

template <typename Test>
std::optional<std::size_t> last_line(const Lines& lines, Test test) {
  for (std::size_t i = lines.size(); i-- > 0;) {
    if (test(lines[i])) return i;
  }
  return std::nullopt;
}

// The exception is the first line after the frames that is not indented. Its message may go on.
std::optional<Message> python_error(const Lines& lines) {
  const auto frame = last_line(lines, [](auto line) { return line.starts_with("  File \""); });
  if (!frame) return std::nullopt;
  std::size_t begin = *frame;
  while (begin < lines.size() && (lines[begin].empty() || lines[begin].starts_with(' '))) ++begin;
  if (begin == lines.size()) return std::nullopt;
  std::size_t end = begin + 1;
  for (std::size_t size = 0; end < lines.size() && (size += lines[end].size() + 1) < kTailBytes;)
    ++end;
  return Message{joined(lines, begin, end), begin, end};
}

// PowerShell 7 wraps the message behind bars, under the code and a row of tildes.
std::optional<Message> powershell_error(const Lines& lines) {
  const auto after_bar = [](std::string_view line) {
    line = core::trim(line);
    return line.starts_with('|') ? std::optional(core::trim(line.substr(1))) : std::nullopt;
  };
  const auto tildes = last_line(lines, [&](std::string_view line) {
    const std::string_view text = after_bar(line).value_or("");
    return !text.empty() && text.find_first_not_of('~') == text.npos;
  });
  if (!tildes) return std::nullopt;
  Message message{{}, *tildes + 1, *tildes + 1};
  for (; message.end < lines.size(); ++message.end) {
    const auto text = after_bar(lines[message.end]);
    if (!text) break;
    message.text.append(message.text.empty() ? "" : " ").append(*text);
  }
  return message.text.empty() ? std::nullopt : std::optional(message);
}

// An error that PowerShell 7 has no line of code for.
std::optional<Message> short_powershell_error(const Lines& lines) {
  const auto line = last_line(lines, [](auto one) { return one.starts_with("Write-Error: "); });
  if (!line) return std::nullopt;
  return Message{std::string(lines[*line]), *line, *line + 1};
}

// Windows PowerShell has the message, the place, the code behind plus signs, and then a category.
std::optional<Message> windows_powershell_error(const Lines& lines) {
  const auto category =
      last_line(lines, [](auto line) { return line.starts_with("    + CategoryInfo"); });
  if (!category) return std::nullopt;
  std::size_t end = *category;
  while (end > 0 && lines[end - 1].starts_with('+')) --end;
  if (end > 0 && end < *category) --end;
  std::size_t begin = end;
  while (begin > 0 && !core::trim(lines[begin - 1]).empty()) --begin;
  return begin == end ? std::nullopt
                      : std::optional(Message{joined(lines, begin, end), begin, end});
}

// Cuts between UTF-8 characters.
std::string tail_of(std::string text) {
  if (text.size() <= kTailBytes) return text;
  std::size_t start = text.size() - kTailBytes;
  for (int skipped = 0; skipped < 3 && (text[start] & 0xC0) == 0x80; ++skipped) ++start;
  return text.substr(start);
}

// Its innermost frame in the file that the last traceback begins in, with the line of code.
std::string scripts_own_frame(const Lines& lines) {
  constexpr std::string_view kFrame = "  File \"";
  const auto top = last_line(lines, [](auto line) { return line.starts_with("Traceback ("); });
  std::string_view file;
  std::string frame;
  for (std::size_t i = top.value_or(lines.size()); i < lines.size(); ++i) {
    if (!lines[i].starts_with(kFrame)) continue;
    const std::string_view place = lines[i].substr(0, lines[i].rfind("\", line "));
    const bool is_python_itself = place.ends_with("runpy.py") || place.ends_with("runpy>");
    if (file.empty() && !is_python_itself) file = place;
    if (place != file) continue;
    const bool has_code = i + 1 < lines.size() && lines[i + 1].starts_with("    ");
    frame = joined(lines, i, has_code ? i + 2 : i + 1);
  }
  return frame.size() > kTailBytes ? frame.substr(0, frame.find('\n')) : frame;
}

}  // namespace

StartFailure as_start_failure(const std::exception& error) {
  using End = JobResult::End;
  if (const auto* const known = dynamic_cast<const StartFailure*>(&error)) return *known;
  if (dynamic_cast<const std::bad_alloc*>(&error)) {
    return {End::shortage, {"cannot start the job: the server is short of memory"}};
  }
  const auto* const refusal = dynamic_cast<const std::system_error*>(&error);
  if (!refusal || refusal->code() == std::errc::text_file_busy)
    return {End::start_failed, {error.what()}};
  return {os::is_shortage(refusal->code()) ? End::shortage : End::cannot_start, {error.what()}};
}

std::string describe_exit(const os::ProcessExit& exit) {
  if (exit.signal != 0) return fmt::format("killed by signal {}", exit.signal);
  // Windows reports a crash as a status such as 0xC0000005, which is known by that spelling.
  if (exit.code < 0x80000000) return fmt::format("exit code {}", exit.code);
  constexpr long long kNoSuchLibrary = 0xC0000135;
  return fmt::format("exit code 0x{:X}{}", exit.code,
                     exit.code == kNoSuchLibrary ? " (a DLL that it needs was not found)" : "");
}

std::string explain_errors(std::string_view standard_error) {
  const std::string text = without_colours_and_returns(standard_error);
  Lines lines = lines_of(text);
  std::optional<Message> last;
  for (const auto find :
       {python_error, powershell_error, short_powershell_error, windows_powershell_error}) {
    if (auto found = find(lines); found && (!last || found->begin > last->begin)) last = found;
  }
  if (!last) return core::escape_controls(tail_of(text));
  lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(last->begin),
              lines.begin() + static_cast<std::ptrdiff_t>(last->end));
  std::string rest = tail_of(joined(lines, 0, lines.size()));
  const std::string frame = scripts_own_frame(lines);
  if (rest.find(frame) == std::string::npos) rest.insert(0, frame + "\n  ...\n");
  return core::escape_controls(rest.empty() ? last->text : last->text + '\n' + rest);
}

}  // namespace tidepool::service
