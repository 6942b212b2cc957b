#include "service/client/probe/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "service/client/number_option.h"
#include "service/client/probe/probe.h"
#include "service/program.h"

namespace tidepool::service::probe {
namespace {

struct ProbeArguments {
  Options options;
  std::string ports;
  bool throughput = false;
  double seconds = 5;
  double timeout_ms = core::to_seconds(options.timeout) * 1000;
  std::optional<double> interval_ms, idle_s;

  Options whole() const {
    constexpr double kWatchIntervalMs = 250, kConnectIntervalMs = 100;
    Options all = options;
    try {
      all.ports = net::PortSet::parse(ports);
    } catch (const std::invalid_argument& error) {
      throw UsageError(error.what());
    }
    all.timeout = core::from_seconds(timeout_ms / 1000);
    const double usual_ms = all.is_endless() ? kWatchIntervalMs
                            : all.connect    ? kConnectIntervalMs
                                             : 0;
    all.interval = core::from_seconds(interval_ms.value_or(usual_ms) / 1000);
    if (all.max_loss && !all.counts_loss()) {
      throw UsageError("--max-loss needs --udp or --connect, since TCP hides the loss of an echo");
    }
    if (throughput) all.throughput_for = core::from_seconds(seconds);
    if (idle_s) all.longest_idle = core::from_seconds(*idle_s);
    return all;
  }
};

}  // namespace

void add_command(CLI::App& app) {
  const auto given = std::make_shared<ProbeArguments>();
  Options& options = given->options;
  CLI::App* command = app.add_subcommand("probe", "Test which ports get through, and how well");
  command->footer(
      R"(Example: probe server1 7100-7129, with this there: run --echo 7100-7129 --address "*")");
  command->add_option("HOST", options.host, "A name, or an IPv4 or IPv6 address")->required();
  command->add_option("PORTS", given->ports, "Such as 7007, or 7100-7129,8443")->required();
  CLI::Option* udp = command->add_flag("--udp", options.udp, "Use UDP instead of TCP");
  CLI::Option* connect =
      command->add_flag("--connect", options.connect, "Only connect, so any service will do")
          ->excludes(udp);
  CLI::Option* count =
      command->add_option("--count", options.count, "Echoes for each port; 0 watches until Ctrl+C")
          ->check(between(0, 1e9));
  command->add_option("--interval-ms", given->interval_ms, "Between echoes; 250 with --count 0")
      ->check(between(1, kDayMs))
      ->needs(count);
  command->add_option("--max-loss", options.max_loss, "More loss than this fails the port")
      ->type_name("PERCENT")
      ->check(between(0, 100))
      ->needs(count);
  CLI::Option* size = command->add_option("--size", options.size, "The bytes in each echo")
                          ->capture_default_str()
                          ->check(between(kLeastSize, kMostSize))
                          ->excludes(connect);
  CLI::Option* throughput =
      command->add_flag("--throughput", given->throughput, "Measure what one connection carries")
          ->excludes(udp, connect, count, size);
  command->add_option("--seconds", given->seconds, "How long --throughput sends for")
      ->capture_default_str()
      ->check(between(0.1, kDayMs / 1000))
      ->needs(throughput);
  command->add_option("--idle", given->idle_s, "Find the longest silence that survives, up to this")
      ->type_name("SECONDS")
      ->check(between(0.1, kDayMs / 1000))
      ->excludes(udp, connect, count, throughput);
  command->add_option("--timeout-ms", given->timeout_ms, "How long to wait for each answer")
      ->capture_default_str()
      ->check(between(1, kDayMs));
  command->add_flag("--json", options.json, "Print the result as JSON, and no progress");
  command->callback([given] { probe_and_print(given->whole()); });
}

}  // namespace tidepool::service::probe
