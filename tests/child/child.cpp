#include "tests/child/child.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

namespace child {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// So that a failed test leaves nothing behind for long.
constexpr auto kLongestLife = 120s;

fs::path path_of(const std::string& text) { return std::u8string(text.begin(), text.end()); }

void put(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void copy_input(std::initializer_list<std::FILE*> streams) {
  std::string block(4096, '\0');
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), stdin)) {
    for (std::FILE* stream : streams) put(stream, block.substr(0, size));
  }
}

void burn(long long milliseconds) {
  const std::clock_t end =
      std::clock() + static_cast<std::clock_t>(milliseconds * CLOCKS_PER_SEC / 1000);
  for (volatile std::uint64_t sink = 0; std::clock() < end;) {
    for (int i = 0; i < 100'000; ++i) sink = sink + 1;
  }
}

// The file appears only once it is whole.
void publish(const std::string& file, long long pid) {
  std::ofstream(path_of(file + ".part")) << pid;
  fs::rename(path_of(file + ".part"), path_of(file));
}

template <typename Condition>
void wait_until(Condition holds) {
  const auto end = std::chrono::steady_clock::now() + kLongestLife;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(10ms);
}

std::atomic<bool> is_interrupted{false};

}  // namespace

int run(const std::vector<std::string>& arguments) {
  const std::string& mode = arguments.at(0);
  const std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  const auto number = [&](std::size_t i) { return std::stoll(rest.at(i)); };

  if (mode == "cat") {
    copy_input({stdout});
  } else if (mode == "tee") {
    copy_input({stdout, stderr});
  } else if (mode == "fail") {  // CODE: the input goes to standard error.
    copy_input({stderr});
    return static_cast<int>(number(0));
  } else if (mode == "arguments") {
    for (const std::string& argument : rest) put(stdout, argument + '\0');
  } else if (mode == "variables") {
    for (const std::string& name : rest) put(stdout, variable(name) + '\n');
  } else if (mode == "folder") {
    const std::u8string name = fs::current_path().filename().u8string();
    put(stdout, {name.begin(), name.end()});
  } else if (mode == "write") {  // ERROR-BYTES OUTPUT-BYTES, with the input left unread.
    put(stderr, std::string(number(0), 'e'));
    put(stdout, std::string(number(1), 'o'));
  } else if (mode == "sleep") {
    std::this_thread::sleep_for(std::chrono::milliseconds(number(0)));
  } else if (mode == "wait-for") {  // FILE [THEN...]
    wait_until([&] { return fs::exists(path_of(rest.at(0))); });
    if (rest.size() > 1) return run({rest.begin() + 1, rest.end()});
  } else if (mode == "say") {  // TEXT [THEN...]
    put(stdout, rest.at(0));
    if (rest.size() > 1) return run({rest.begin() + 1, rest.end()});
  } else if (mode == "count-start") {  // FOLDER MS: leaves a mark for each start of a run.
    const std::string mark = rest.at(0) + '/' + variable("TIDEPOOL_RUN") + '.';
    for (int count = 1; !fs::create_directory(path_of(mark + std::to_string(count)));) ++count;
    std::this_thread::sleep_for(std::chrono::milliseconds(number(1)));
    copy_input({stdout});
  } else if (mode == "trap") {  // MS: says when Ctrl+C comes, and exits so much later.
    std::signal(SIGINT, [](int) { is_interrupted = true; });
    put(stderr, "waiting\n");
    wait_until([] { return is_interrupted.load(); });
    put(stdout, "interrupted");
    std::this_thread::sleep_for(std::chrono::milliseconds(number(0)));
  } else if (mode == "hang") {
    std::this_thread::sleep_for(kLongestLife);
  } else if (mode == "burn") {
    burn(number(0));
  } else if (mode == "burn-in-child") {  // Says when the child has ended, and stays.
    burn_in_copy(rest.at(0));
    put(stdout, "done");
    std::this_thread::sleep_for(kLongestLife);
  } else if (mode == "tree") {  // PID-FILE THEN...: leaves a child that holds the pipes.
    publish(rest.at(0), start_sleeping_copy(rest.at(0)));
    return run({rest.begin() + 1, rest.end()});
  } else if (mode == "alive") {
    put(stdout, is_alive(number(0)) ? "yes" : "no");
  } else if (mode == "has-handle") {
    put(stdout, has_handle(number(0)) ? "yes" : "no");
  } else if (mode == "parent-handles") {
    put(stdout, std::to_string(parent_handles()));
  } else if (mode == "priority") {
    copy_input({});  // The input ends only after the parent has set it.
    put(stdout, has_low_priority() ? "low" : "normal");
  } else if (mode == "crash") {
    crash();
  } else {
    put(stderr, "unknown mode " + mode);
    return 2;
  }
  return 0;
}

}  // namespace child
