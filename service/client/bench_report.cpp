#include "service/client/bench_report.h"

#include <array>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "core/format.h"

namespace tidepool::service {
namespace {

constexpr std::array<std::pair<std::string_view, double>, 4> kPercentiles = {
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};

std::string latency_ms(const core::Histogram& latency, double fraction) {
  return fmt::format("{:.3f}", latency.quantile_seconds(fraction) * 1000);
}

void print_progress(const BenchResult& now, const BenchResult& before) {
  const double rate = static_cast<double>(now.ok - before.ok) / (now.seconds - before.seconds);
  std::cerr << fmt::format("{:.0f} s: {:.0f} ok/s, p99 {} ms, {} refused, {} errors\n", now.seconds,
                           rate, latency_ms(now.latency.since(before.latency), 0.99),
                           now.refused - before.refused, now.errors() - before.errors());
}

void print_summary(const BenchResult& result) {
  std::cout << fmt::format("throughput  {:.1f} ok/s over {:.2f} s\n", result.ok_per_second(),
                           result.seconds)
            << fmt::format("replies     {} ok, {} refused, {} failed, {} wrong, {} lost\n",
                           result.ok, result.refused, result.failed, result.wrong, result.lost)
            << "latency ms";
  for (const auto& [name, fraction] : kPercentiles) {
    std::cout << "  " << name << ' ' << latency_ms(result.latency, fraction);
  }
  std::cout << std::endl;
}

void print_json(const BenchResult& result) {
  const auto to_thousandths = [](double value) { return std::round(value * 1000) / 1000; };
  nlohmann::ordered_json json{{"ok", result.ok},
                              {"refused", result.refused},
                              {"errors", result.errors()},
                              {"failed", result.failed},
                              {"wrong", result.wrong},
                              {"lost", result.lost},
                              {"seconds", to_thousandths(result.seconds)},
                              {"ok_per_s", to_thousandths(result.ok_per_second())}};
  for (const auto& [name, fraction] : kPercentiles) {
    json[std::string(name) + "_ms"] =
        to_thousandths(result.latency.quantile_seconds(fraction) * 1000);
  }
  std::cout << json.dump() << std::endl;
}

}  // namespace

void bench_and_print(const BenchOptions& options, bool as_json) {
  BenchResult before;
  const BenchResult result = run_bench(options, [&](const BenchResult& now) {
    if (!as_json) print_progress(now, std::exchange(before, now));
  });
  if (as_json) {
    print_json(result);
  } else {
    print_summary(result);
  }
  if (!result.first_error.empty()) {
    throw std::runtime_error("the run had errors; the first: " + result.first_error);
  }
}

}  // namespace tidepool::service
