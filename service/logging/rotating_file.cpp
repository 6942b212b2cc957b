#include "service/logging/rotating_file.h"

#include <stdexcept>
#include <system_error>
#include <vector>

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

// A link, a folder, a device or a pipe, which someone else must have put there.
bool is_foreign(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  return fs::exists(status) && !fs::is_regular_file(status);
}

// The names of a log's archives, passing over any that something foreign has taken.
class Archives {
 public:
  explicit Archives(const fs::path& log) : log_(log) {}

  fs::path operator[](std::size_t index) {
    while (names_.size() <= index) {
      fs::path name = tagged(log_, '.' + std::to_string(next_number_++));
      if (!is_foreign(name)) names_.push_back(std::move(name));
    }
    return names_[index];
  }

 private:
  const fs::path& log_;
  std::vector<fs::path> names_;
  std::size_t next_number_ = 0;
};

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

bool RotatingFile::is_at_its_path() const {
  const auto open = file_->stamp();
  if (!open) return true;  // A device, which does not move.
  const auto named = os::stamp_of(path_);
  return named && named->identity == open->identity;
}

void RotatingFile::reopen() {
  try {
    if (auto fresh = claim()) file_ = std::move(fresh);
  } catch (const std::system_error&) {
    // Each write tries again. Meanwhile lines go to the old file under its new name.
  }
}

// The live file moves first, to archive 0, so no archive is touched while a reader holds the log.
bool RotatingFile::rotate(std::size_t max_archives) {
  if (is_foreign(path_) || !is_at_its_path() || !settle_archives(max_archives) ||
      !try_rename(path_, Archives(path_)[0])) {
    return false;
  }
  reopen();
  settle_archives(max_archives);
  return is_at_its_path();
}

// Moves archive 0 and those after it up by one. It shifts only as far as the first gap, so an
// attempt that a reader cut short resumes where it stopped and expires nothing twice.
bool RotatingFile::settle_archives(std::size_t max_archives) const {
  Archives archives(path_);
  if (!is_there(archives[0])) return true;
  std::size_t gap = 1;
  while (gap < max_archives && is_there(archives[gap])) ++gap;
  for (; gap > 0; --gap) {
    if (!try_rename(archives[gap - 1], archives[gap])) return false;
  }
  std::error_code ignored;
  std::size_t surplus = max_archives + 1;  // Left from a time when more were kept.
  while (fs::remove(archives[surplus], ignored)) ++surplus;
  return true;
}

std::size_t RotatingFile::append(std::span<const std::string> lines, const Rotation& rotation) {
  if (!is_at_its_path()) reopen();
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
