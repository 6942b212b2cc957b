#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/time.h"

namespace tidepool::os {

struct ProcessOptions {
  std::filesystem::path program;  // Absolute.
  std::vector<std::string> arguments;
  std::filesystem::path cwd;               // Empty for this process's own.
  std::map<std::string, std::string> env;  // Added to this process's own.
  bool low_priority = false;
};

struct ProcessOutput {
  std::string out;
  std::string err;
};

struct ProcessExit {
  long long code = 0;
  int signal = 0;  // Set instead of the code if a signal ended it.

  bool succeeded() const { return code == 0 && signal == 0; }
};

// A program and all that it starts: a job object on Windows, a process group elsewhere. It inherits
// three pipes and no other handle. One thread owns it, but any may call kill().
class Process {
 public:
  // `input` must outlive this. Throws std::system_error if the program cannot be started.
  Process(const ProcessOptions& options, std::string_view input);

  // Kills what is left of the tree, and waits for the program.
  ~Process();

  // Waits until a pipe is ready, the program exits or the deadline comes; then feeds it some input
  // and appends a bounded amount of output. Once the program has exited, this kills the rest of the
  // tree, appends all that remains in the pipes and returns how it ended. Do not call it after
  // that.
  std::optional<ProcessExit> exchange(core::Instant deadline, ProcessOutput& output);

  // Does not wait.
  void kill() const;

  // Processor time of the tree so far. It can dip for a moment as one member collects another.
  double cpu_seconds() const;

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

// The absolute path of a program that can be started without a shell. A bare name is looked up in
// the absolute folders on PATH, never in the working folder.
std::optional<std::filesystem::path> find_program(const std::filesystem::path& name);

// The name that this system's PowerShell goes by.
std::string_view powershell_name();

}  // namespace tidepool::os
