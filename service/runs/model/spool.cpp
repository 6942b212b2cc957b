#include "service/runs/model/spool.h"

#include <algorithm>
#include <system_error>

#include "core/os/file.h"

namespace tidepool::service {
namespace {

template <typename Use>
auto on_disk(const char* action, Use use) {
  try {
    return use();
  } catch (const std::system_error& error) {
    throw SpoolError(net::ErrorCode::unavailable,
                     std::string("cannot ") + action + " a run's file: " + error.code().message());
  }
}

}  // namespace

std::shared_ptr<Spool> Spool::open(const std::filesystem::path& file) {
  return on_disk("open", [&] {
    const auto opened = std::make_shared<os::File>(file, os::File::Mode::read);
    auto spool = std::make_shared<Spool>();
    const std::uint64_t size = opened->size();
    const os::Lock lock(spool->mutex_);
    spool->file_ = opened;
    spool->size_ = size;
    return spool;
  });
}

std::uint64_t Spool::size() const {
  const os::Lock lock(mutex_);
  return size_;
}

std::shared_ptr<os::File> Spool::file() const {
  const os::Lock lock(mutex_);
  return file_;
}

bool Spool::is_in_memory() const { return !file(); }

std::string Spool::problem() const {
  const os::Lock lock(mutex_);
  return problem_ ? problem_->what() : "";
}

std::optional<std::string> Spool::read_from_memory(std::uint64_t offset, std::size_t most) const {
  const os::Lock lock(mutex_);
  if (offset >= size_) return "";
  if (file_) return std::nullopt;
  return memory_.substr(static_cast<std::size_t>(offset), most);
}

std::string Spool::read(std::uint64_t offset, std::size_t most) const {
  os::Lock lock(mutex_);
  if (offset >= size_) return {};
  const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(most, size_ - offset));
  if (!file_) return memory_.substr(static_cast<std::size_t>(offset), count);
  const std::shared_ptr<os::File> file = file_;
  lock.unlock();
  std::string bytes = on_disk("read", [&] { return file->read(offset, count); });
  if (bytes.size() < count) {
    throw SpoolError(net::ErrorCode::unavailable, "a run's file has been cut short");
  }
  return bytes;
}

void Spool::append(std::string_view bytes) {
  os::Lock lock(mutex_);
  if (is_closed_) return;
  if (overflow_.folder && !problem_ && size_ + bytes.size() > kSmallBytes) {
    lock.unlock();
    try {
      return append_to_file(bytes);
    } catch (const SpoolError& why) {
      if (size() + bytes.size() > overflow_.most_in_memory) throw;
      return_to_memory(why);
    }
    lock.lock();
  }
  if (problem_ && size_ + bytes.size() > overflow_.most_in_memory) throw SpoolError(*problem_);
  if (is_closed_) return;
  memory_ += bytes;
  size_ += bytes.size();
}

void Spool::append_to_file(std::string_view bytes) {
  std::shared_ptr<os::File> written = file();
  const std::string so_far = written ? "" : read(0, kSmallBytes);
  overflow_.folder->reserve(so_far.size() + bytes.size());
  on_disk("write", [&] {
    if (!written) {
      written = std::make_shared<os::File>(overflow_.folder->make() / overflow_.name,
                                           os::File::Mode::create);
    }
    written->append(so_far);
    written->append(bytes);
  });
  const os::Lock lock(mutex_);
  if (is_closed_) return;
  file_ = written;
  size_ += bytes.size();
  std::string().swap(memory_);
}

// What was written is deleted, so that a result that is too big does not leave the disk full.
void Spool::return_to_memory(const SpoolError& why) {
  std::string all = read(0, static_cast<std::size_t>(size()));
  std::shared_ptr<os::File> written;
  os::Lock lock(mutex_);
  memory_ = std::move(all);
  problem_ = why;
  written.swap(file_);
  lock.unlock();
  os::remove_entry(overflow_.folder->path() / overflow_.name);
}

void Spool::close() {
  const os::Lock lock(mutex_);
  is_closed_ = true;
}

}  // namespace tidepool::service
