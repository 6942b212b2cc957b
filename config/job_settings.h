#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/job_param.h"

namespace tidepool::config {

inline constexpr const char* kDefaultPool = "default";

inline constexpr const char* kPlainText = "text/plain; charset=utf-8";

enum class Warm { python, powershell, custom };
inline constexpr std::array<std::string_view, 3> kWarmNames = {"python", "powershell", "custom"};

struct Webhook {
  std::string secret;
  std::string header = "X-Hub-Signature-256";

  bool operator==(const Webhook&) const = default;
};

enum class Objects { json, csv };

// When the server starts a job by itself.
struct Schedule {
  std::string cron;    // Five fields, as written.
  std::string params;  // Escaped, as a URL's query is.

  bool operator==(const Schedule&) const = default;
};

struct JobSettings {
  // The words of a nested list, from `begin` up to `end`.
  struct Group {
    std::size_t begin = 0, end = 0;
    bool operator==(const Group&) const = default;
  };

  // With its nested lists flattened. The program is an absolute path, or a bare name for PATH.
  std::vector<std::string> command;
  std::vector<Group> groups;
  Params params;
  std::string description;
  std::string pool = kDefaultPool;
  std::chrono::milliseconds timeout{60'000};
  std::size_t max_output_bytes = 1 << 20;
  std::size_t max_memory_bytes = 0;
  std::size_t max_concurrent = 16;
  std::filesystem::path cwd;  // The config's folder unless set.
  std::map<std::string, std::string> env;
  std::optional<Warm> warm;
  std::size_t warm_min = 1;
  std::size_t max_runs = 0;
  std::size_t retries = 0;
  std::string content_type = kPlainText;
  bool content_type_follows_result = false;  // For a function with no "content_type".
  bool get = false;
  bool detach = false;
  std::optional<Webhook> webhook;
  std::vector<std::string> preload;
  std::string function;             // Empty for a script. With one, `warm` is python.
  std::optional<bool> reads_stdin;  // Unset unless the job says so, or takes a file.
  std::optional<std::uint64_t> max_input_bytes;
  std::uint64_t max_file_bytes = 256 << 20;
  bool has_out_folder = false;      // It uses {@out}, and so has history too.
  bool runs_in_out_folder = false;  // "cwd" is {@out}. A process started ahead waits in `cwd`.
  std::string reply;                // A file of that folder, or empty.
  std::map<std::int64_t, int> exit_codes;
  std::optional<Objects> objects;
  bool history = false;
  std::chrono::milliseconds grace{2000};
  std::vector<Schedule> schedules;
  std::string on_failure;
  std::vector<std::string> secrets;  // The values that were read from files, to be masked.
  std::string refusal;               // Why it may not run at all, if so.
  std::filesystem::path file;        // Its job file; empty for a job of the config.

  bool operator==(const JobSettings&) const = default;
};

}  // namespace tidepool::config
