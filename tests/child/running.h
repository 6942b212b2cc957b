#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/os/process.h"
#include "core/text.h"

// For the tests that run the child program.
namespace tidepool::child {

inline std::filesystem::path program() {
  return std::filesystem::absolute(core::path_from_utf8(TIDEPOOL_JOB_CHILD));
}

struct Finished : os::ProcessOutput {
  os::ProcessExit exit;
};

inline Finished finish(os::Process& process) {
  Finished finished;
  for (;;) {
    if (const auto exit = process.exchange(core::Instant::max(), finished)) {
      finished.exit = *exit;
      return finished;
    }
  }
}

inline Finished run_with(const os::ProcessOptions& options, std::string_view input = {}) {
  os::Process process(options, input);
  return finish(process);
}

inline Finished run(std::vector<std::string> arguments, std::string_view input = {}) {
  return run_with({program(), std::move(arguments)}, input);
}

template <typename Condition>
bool eventually(Condition holds) {
  const core::Instant deadline = core::Clock::now() + std::chrono::seconds(30);
  while (!holds()) {
    if (core::Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

class Folder {
 public:
  Folder() { create_directories(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code still_in_use;
    remove_all(path, still_in_use);
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     core::path_from_utf8("job \xE4\xBD\x9C\xE4\xB8\x9A " +
                                                          std::to_string(std::random_device()()));
};

// The process that the child's "tree" mode leaves behind.
class Grandchild {
 public:
  std::string pid_file() const { return core::to_utf8(file_); }
  bool starts() const {
    return eventually([this] { return exists(file_); });
  }
  bool is_alive() const {
    std::string pid;
    std::ifstream(file_) >> pid;
    return run({"alive", pid}).out != "no";
  }
  bool dies() const {
    return eventually([this] { return !is_alive(); });
  }

 private:
  Folder folder_;
  std::filesystem::path file_ = folder_.path / "pid";
};

}  // namespace tidepool::child
