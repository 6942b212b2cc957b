#include "service/logging/rotating_file.h"

#include <stdexcept>
#include <system_error>

#include "core/text.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxWriters = 100;

// logs/name.log with `tag` after "name".
fs::path tagged(const fs::path& path, const std::string& tag) {
  fs::path name = path.stem();
  name += tag;
  name += path.extension();
  return path.parent_path() / name;
}

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error).type() != fs::file_type::not_found;
}

bool try_rename(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return !error;
}

}  // namespace

RotatingFile::RotatingFile(const fs::path& wanted) {
  const std::string failure = "cannot open the log " + core::to_utf8(wanted) + ": ";
  try {
    for (int writer = 1; !file_ && writer <= kMaxWriters; ++writer) {
      path_ = writer == 1 ? wanted : tagged(wanted, '-' + std::to_string(writer));
      file_ = claim();
    }
  } catch (const std::system_error& error) {
    throw std::runtime_error(failure + error.code().message() +
                             "; set log.path to a file that this account may write");
  }
  if (!file_) throw std::runtime_error(failure + "other programs are writing to it");
}

std::unique_ptr<AppendFile> RotatingFile::claim() const {
  if (!is_there(path_.parent_path())) fs::create_directories(path_.parent_path());
  return AppendFile::claim(path_);
}

// Until this succeeds, lines go to the old file under its new name.
void RotatingFile::reopen() {
  try {
    auto fresh = claim();
    displaced_ = !fresh;
    if (fresh) file_ = std::move(fresh);
  } catch (const std::system_error&) {
    displaced_ = true;
  }
}

fs::path RotatingFile::archive(std::size_t number) const {
  return tagged(path_, '.' + std::to_string(number));
}

// The live file moves first, to archive 0, so no archive is touched while a reader holds the log.
bool RotatingFile::rotate(std::size_t max_archives) {
  if (displaced_ || !settle_archives(max_archives) || !try_rename(path_, archive(0))) return false;
  reopen();
  settle_archives(max_archives);
  return !displaced_;
}

// Moves archive 0 and those after it up by one. It shifts only as far as the first gap, so an
// attempt that a reader cut short resumes where it stopped and expires nothing twice.
bool RotatingFile::settle_archives(std::size_t max_archives) const {
  if (!is_there(archive(0))) return true;
  std::size_t gap = 1;
  while (gap < max_archives && is_there(archive(gap))) ++gap;
  for (; gap > 0; --gap) {
    if (!try_rename(archive(gap - 1), archive(gap))) return false;
  }
  std::error_code ignored;
  std::size_t surplus = max_archives + 1;  // Left from a time when more were kept.
  while (fs::remove(archive(surplus), ignored)) ++surplus;
  return true;
}

std::size_t RotatingFile::append(std::span<const std::string> lines, const Rotation& rotation) {
  if (displaced_ || !is_there(path_)) reopen();
  settle_archives(rotation.max_archives);

  std::size_t done = 0;
  while (const auto size = file_->size()) {
    // An empty file takes one line of any length.
    std::size_t end = done;
    for (std::uint64_t total = *size; end < lines.size(); total += lines[end++].size()) {
      if (total > 0 && total + lines[end].size() > rotation.max_bytes) break;
    }
    done += write(lines.subspan(done, end - done));
    if (done < end || done == lines.size()) return done;
    if (!rotate(rotation.max_archives)) break;
  }
  return done + write(lines.subspan(done));
}

std::size_t RotatingFile::write(std::span<const std::string> lines) {
  if (lines.empty() || (mid_line_ && file_->write("\n") == 0)) return 0;
  std::string bytes;
  for (const std::string& line : lines) bytes += line;

  std::size_t written = file_->write(bytes);
  std::size_t whole = 0;
  while (whole < lines.size() && written >= lines[whole].size()) written -= lines[whole++].size();
  mid_line_ = written > 0;
  return whole;
}

}  // namespace tidepool::service
