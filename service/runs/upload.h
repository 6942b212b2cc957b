#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/mutex.h"
#include "net/error.h"
#include "service/runs/model/run_record.h"

namespace tidepool::os {
class File;
}

namespace tidepool::service {

class TaskThreads;

// What a caller names a file, as a name that is safe in a path and as an argument.
std::string safe_file_name(std::string_view name);

// A run's input or uploaded files as they arrive. One thread feeds it, and no call blocks. What it
// holds is deleted with it, unless a run has taken it.
class Upload : public std::enable_shared_from_this<Upload> {
 public:
  struct Content {
    std::shared_ptr<Spool> input;
    std::vector<InputFile> files;
    std::shared_ptr<RunFolder> folder;
  };

  // Input beyond `most_in_memory` is refused if the disk will not have it. `found_no_room` is
  // called, on any thread, if runs.max_bytes refuses it.
  Upload(std::shared_ptr<RunFolder> folder, std::uint64_t most_in_memory, TaskThreads& disk,
         std::function<void()> found_no_room);
  ~Upload();

  // What is written from now on is this file, and not the input.
  void begin_file(std::string_view param, std::string_view name);
  void write(std::string_view bytes);

  // Whether to stop feeding it until it has drained. `resume` is called once, on any thread.
  bool is_backed_up() const;
  void when_drained(std::function<void()> resume);

  // Why the request must be refused, if so.
  std::optional<net::Error> error() const;

  // How much of it is in memory.
  std::size_t held_bytes() const;

  // Calls back once all has been written, and synced if it is to be durable: at once if the disk
  // was not needed, and otherwise on a thread that may block.
  void finish(bool durable, std::function<void(const Content&)> then);

 private:
  void enqueue(std::size_t bytes, std::function<void()> step);
  void take_steps();
  void fail(net::Error error);

  TaskThreads& disk_;
  const std::function<void()> found_no_room_;
  Content content_;

  // The feeding thread's.
  std::size_t files_begun_ = 0;
  bool uses_disk_ = false;

  // Used only by the thread that is in take_steps().
  std::unique_ptr<os::File> file_;

  mutable os::Mutex mutex_;
  std::deque<std::pair<std::size_t, std::function<void()>>> steps_ TIDEPOOL_GUARDED_BY(mutex_);
  std::size_t waiting_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  bool is_stepping_ TIDEPOOL_GUARDED_BY(mutex_) = false;
  std::vector<std::function<void()>> waiting_for_drain_ TIDEPOOL_GUARDED_BY(mutex_);
  std::optional<net::Error> error_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
