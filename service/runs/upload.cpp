#include "service/runs/upload.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "config/job_param.h"
#include "core/format.h"
#include "core/os/file.h"
#include "core/text.h"
#include "service/runs/model/task_threads.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMostWaitingBytes = 1 << 20;
constexpr std::size_t kMostUploadedFiles = 1000;

// What a file counts beyond its bytes: its folder, and a block of the disk.
constexpr std::uint64_t kFileOverhead = 4096;

bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

std::string_view trimmed_of(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

}  // namespace

// The result is always a valid value for a param of type `name`.
std::string safe_file_name(std::string_view name) {
  constexpr std::size_t kLongestStem = 64, kLongestExtension = 16;
  std::string plain(name.substr(name.find_last_of("/\\") + 1));
  const auto is_unsafe = [](char c) {
    const bool is_letter = core::to_lower(c) >= 'a' && core::to_lower(c) <= 'z';
    return !(c & 0x80) && !is_letter && (c < '0' || c > '9') && c != '.' && c != '-' && c != ' ';
  };
  std::ranges::replace_if(plain, is_unsafe, '_');
  std::string_view stem = trimmed_of(plain, ".- ");
  const std::size_t dot = stem.rfind('.');
  const bool has_extension = dot != stem.npos && stem.size() - dot <= kLongestExtension;
  const std::string extension(has_extension ? stem.substr(dot) : "");
  std::size_t size = std::min(stem.size() - extension.size(), kLongestStem);
  while (size > 0 && size < stem.size() && is_continuation(stem[size])) --size;
  const std::string kept = std::string(stem.substr(0, size)) + extension;

  const config::Param as_name{.type = config::Param::Type::name};
  for (const std::string& choice : {kept, '_' + kept, "upload" + extension}) {
    if (!kept.empty() && as_name.accept(choice)) return choice;
  }
  return "upload";
}

Upload::Upload(std::shared_ptr<RunFolder> folder, std::uint64_t most_in_memory, TaskThreads& disk,
               std::function<void()> found_no_room)
    : disk_(disk),
      found_no_room_(std::move(found_no_room)),
      content_{std::make_shared<Spool>(Spool::Overflow{folder, RunFolder::kInput, most_in_memory}),
               {},
               std::move(folder)} {}

Upload::~Upload() = default;

void Upload::begin_file(std::string_view param, std::string_view name) {
  uses_disk_ = true;
  if (++files_begun_ > kMostUploadedFiles) {
    return fail({net::ErrorCode::too_long,
                 fmt::format("a request may have at most {} files", kMostUploadedFiles)});
  }
  InputFile file{core::to_lower(param),
                 fmt::format("{}/{}/{}", RunFolder::kUploads, files_begun_, safe_file_name(name))};
  enqueue(kFileOverhead, [this, file = std::move(file)] {
    content_.folder->reserve(kFileOverhead);
    const std::filesystem::path path = content_.folder->make() / core::path_from_utf8(file.path);
    std::filesystem::create_directories(path.parent_path());
    file_ = std::make_unique<os::File>(path, os::File::Mode::create);
    content_.files.push_back(file);
  });
}

void Upload::write(std::string_view bytes) {
  uses_disk_ = uses_disk_ || content_.input->size() + bytes.size() > Spool::kSmallBytes;
  if (!uses_disk_) return content_.input->append(bytes);
  enqueue(bytes.size(), [this, bytes = std::string(bytes)] {
    if (!file_) return content_.input->append(bytes);
    content_.folder->reserve(bytes.size());
    file_->append(bytes);
    content_.files.back().size += bytes.size();
  });
}

void Upload::finish(bool durable, std::function<void(const Content&)> then) {
  if (!uses_disk_) return then(content_);
  enqueue(0, [this, durable] {
    file_.reset();
    if (!content_.input->is_in_memory()) {
      content_.files.push_back({"", RunFolder::kInput, content_.input->size()});
    }
    if (!durable) return;
    for (const InputFile& file : content_.files) content_.folder->sync(file.path);
  });
  // Unlike a step, this is called after a failure too.
  when_drained([self = shared_from_this(), then = std::move(then)] { then(self->content_); });
}

void Upload::enqueue(std::size_t bytes, std::function<void()> step) {
  os::Lock lock(mutex_);
  steps_.emplace_back(bytes, std::move(step));
  waiting_bytes_ += bytes;
  if (std::exchange(is_stepping_, true)) return;
  lock.unlock();
  disk_.post([self = shared_from_this()] { self->take_steps(); });
}

void Upload::take_steps() {
  os::Lock lock(mutex_);
  while (!steps_.empty()) {
    const auto [bytes, step] = std::move(steps_.front());
    steps_.pop_front();
    const bool has_failed = error_.has_value();
    lock.unlock();
    try {
      if (!has_failed) step();
    } catch (const SpoolError& error) {
      if (error.code == net::ErrorCode::busy) found_no_room_();
      fail({error.code, error.what()});
    } catch (const std::system_error& error) {
      fail({net::ErrorCode::unavailable, "cannot write an upload: " + error.code().message()});
    } catch (const std::bad_alloc&) {
      fail({net::ErrorCode::busy, "the server has no memory for the input"});
    }
    lock.lock();
    waiting_bytes_ -= bytes;
  }
  is_stepping_ = false;
  const auto waiting = std::exchange(waiting_for_drain_, {});
  lock.unlock();
  for (const auto& resume : waiting) resume();
}

void Upload::fail(net::Error error) {
  const os::Lock lock(mutex_);
  if (!error_) error_ = std::move(error);
}

bool Upload::is_backed_up() const {
  const os::Lock lock(mutex_);
  return waiting_bytes_ > kMostWaitingBytes;
}

void Upload::when_drained(std::function<void()> resume) {
  os::Lock lock(mutex_);
  if (is_stepping_) return waiting_for_drain_.push_back(std::move(resume));
  lock.unlock();
  disk_.post(std::move(resume));
}

std::optional<net::Error> Upload::error() const {
  const os::Lock lock(mutex_);
  return error_;
}

std::size_t Upload::held_bytes() const {
  const auto input = content_.input->is_in_memory() ? content_.input->size() : 0;
  const os::Lock lock(mutex_);
  return static_cast<std::size_t>(input) + waiting_bytes_;
}

}  // namespace tidepool::service
