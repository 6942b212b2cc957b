#include "config/config.h"

#include <algorithm>

#include "config/keys.h"
#include "tests/fuzz/fuzz.h"

namespace tidepool::fuzz {
namespace {

using config::Settings;

constexpr std::string_view kFile = "/etc/tidepool/tidepool.json";

// Any exception but config::Error ends the fuzzer.
Settings parse(std::string_view text) {
  return config::parse(text, kFile, {"ECHO", "WORK", "SLEEP", "LOCK", "RUN"});
}

void check_pools(const Settings& settings) {
  require(settings.pools.contains(config::kDefaultPool), "the default pool exists");
  for (const auto& [name, pool] : settings.pools) {
    require(pool.min_workers >= 1 && pool.min_workers <= pool.max_workers, "1 <= min <= max");
    require(pool.max_queue > 0 && pool.max_wait.count() > 0, "a request can wait");
  }
  for (const auto& [verb, pool] : settings.routes) {
    require(settings.pools.contains(pool), "a route's pool exists");
  }
  for (const auto& [name, job] : settings.jobs) {
    require(settings.pools.contains(job.pool), "a job's pool exists");
    require(!job.command.empty() && job.cwd.is_absolute(), "a job has a program and a folder");
  }
}

void check_access(const Settings& settings) {
  require(!settings.listeners.empty(), "something listens");
  require(settings.token != "", "a token is not empty");
  for (const auto& listener : settings.listeners) {
    const auto addresses = listener.addresses();
    require(!addresses.empty(), "a listener's address is valid");
    const bool remote =
        listener.proxy_from || !std::ranges::all_of(addresses, &net::IpAddress::is_loopback);
    const bool runs_jobs = listener.protocol == net::Protocol::work && !settings.jobs.empty() &&
                           (!listener.verbs || std::ranges::count(*listener.verbs, "RUN") > 0);
    require(!remote || !runs_jobs || settings.token || !settings.keys.empty(),
            "other machines need a secret to run jobs");
  }
}

void check_printing(const Settings& settings) {
  require(config::describe_changes(settings, settings).empty(), "no change is no news");

  const std::string printed = config::to_json(settings);
  if (printed.find(config::kHidden) != std::string::npos) return;  // That cannot be read back.
  const Settings reread = parse(printed);
  require(config::to_json(reread) == printed, "what check prints is the same config");
  require(reread.listeners == settings.listeners && reread.pools == settings.pools &&
              reread.routes == settings.routes && reread.limits == settings.limits &&
              reread.log == settings.log,
          "what check prints loses no setting");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Settings settings;
  try {
    settings = parse(as_text(data, size));
  } catch (const config::Error& error) {
    const std::string_view message = error.what();
    require(message.starts_with(kFile), "an error names the file");
    require(std::ranges::none_of(message, [](unsigned char c) { return c < ' '; }),
            "an error is one line of the log");
    return 0;
  }
  check_pools(settings);
  check_access(settings);
  check_printing(settings);
  return 0;
}

}  // namespace tidepool::fuzz
