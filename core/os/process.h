#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "core/time.h"

namespace tidepool::os {

struct ProcessOptions {
  std::filesystem::path program;  // Absolute.
  std::vector<std::string> arguments;
  std::filesystem::path cwd;               // Empty for this process's own.
  std::map<std::string, std::string> env;  // Added to what it inherits.
  bool low_priority = false;
  std::size_t max_memory_bytes = 0;  // See exceeds_memory(). Zero is no limit.

  // Its standard input is a channel: it stays open, and the program can write to it too.
  bool channel = false;

  // The tree dies with this process on Linux, as every tree does on Windows.
  bool dies_with_us = false;

  // It inherits no variable whose name begins with one of these. Windows ignores letter case.
  std::vector<std::string> withheld;
};

struct ProcessOutput {
  std::string out;
  std::string err;
  std::string channel;
};

struct ProcessExit {
  long long code = 0;
  int signal = 0;  // Set instead of the code if a signal ended it.

  bool succeeded() const { return code == 0 && signal == 0; }
};

// A program and all that it starts: a job object on Windows, a session elsewhere. It inherits three
// pipes and no other handle. One thread at a time owns it, but any may call interrupt() and kill().
class Process {
 public:
  // How long the program's children may go on writing after its exit, as a `tee` does.
  static constexpr std::chrono::milliseconds kOutputGrace{500};

  // Whether what the program writes on its channel ends a wait. If not, drain() fetches it.
  enum class Channel { heeded, ignored };

  // Throws std::system_error if the program cannot be started. None of it has then run.
  explicit Process(const ProcessOptions& options);

  // The same, with the whole of its input.
  Process(const ProcessOptions& options, std::string_view input) : Process(options) {
    send(std::string(input));
    end_input();
  }

  // Kills what is left of the tree, and waits for the program.
  ~Process();

  // Waits until a pipe is ready, the program exits or the deadline comes; then feeds it some input
  // and appends a bounded amount of output. Once the program has exited, and its output is closed
  // or kOutputGrace has passed, this kills the rest of the tree, appends all that remains in the
  // pipes and returns how it ended. Do not call it after that.
  std::optional<ProcessExit> exchange(core::Instant deadline, ProcessOutput& output,
                                      Channel channel = Channel::heeded);

  // Appends all that has been written so far, without waiting.
  void drain(ProcessOutput& output);

  // Whether all that was sent has been written, and the input is still open.
  bool wants_input() const;

  // Begins a write, which exchange() carries on. Call it only while wants_input().
  void send(std::string input);

  // Closes the input, or the channel, once all that was sent has been written.
  void end_input();

  // Whether the program has yet to read some of what was sent on its channel.
  bool has_unread_input();

  // Asks the tree to stop, as Ctrl+C would. On Windows the next exchange() passes it on.
  void interrupt() const;

  // Does not wait.
  void kill() const;

  // Processor time of the tree so far. It can dip for a moment as one member collects another.
  double cpu_seconds() const;

  // has_new_member() says whether a process that began after the last call of either of these is
  // still in the tree, or has left it and can write to its output. Quick enough to ask after every
  // request.
  void note_members();
  bool has_new_member();

  // Whether the tree holds more than max_memory_bytes, or Windows has refused it more.
  bool exceeds_memory();

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

// Whether the system has refused something for lack of memory, handles or processes.
bool is_shortage(const std::error_code& error);

// The absolute path of a program that can be started without a shell. A bare name is looked up in
// the absolute folders on PATH, never in the working folder.
std::optional<std::filesystem::path> find_program(const std::filesystem::path& name);

// The same for a .cmd or .bat file, whose extension may be left out. Only Windows has any.
std::optional<std::filesystem::path> find_batch_file(const std::filesystem::path& name);

// What starting programs is like on this system.
struct Conventions {
  std::string_view powershell;  // The name that it goes by.
  bool slash_begins_option;
  bool has_code_pages;  // Programs take a pipe to be in a legacy encoding.
  bool has_shebangs;    // A script can name its interpreter in a first line of "#!".
};
const Conventions& conventions();

// Makes this process a fit parent, whatever started it. As a container's first process it splits in
// two: the caller goes on in the child, while the parent passes on signals and collects orphans.
// That needs it to have only one thread.
void prepare_to_start_programs();

}  // namespace tidepool::os
