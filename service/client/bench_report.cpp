#include "service/client/bench_report.h"

#include <array>
#include <iostream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "core/text.h"

namespace tidepool::service {
namespace {

constexpr std::array<std::pair<std::string_view, double>, 4> kPercentiles = {
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};

std::string latency_ms(const core::Histogram& latency, double fraction) {
  return core::fixed(latency.quantile_seconds(fraction) * 1000, 3);
}

void print_progress(const BenchResult& now, const BenchResult& before) {
  const double rate = static_cast<double>(now.ok - before.ok) / (now.seconds - before.seconds);
  std::cerr << core::concat(core::fixed(now.seconds, 0), " s: ", core::fixed(rate, 0),
                            " ok/s, p99 ", latency_ms(now.latency.since(before.latency), 0.99),
                            " ms, ", now.refused - before.refused, " refused, ",
                            now.errors() - before.errors(), " errors\n");
}

void print_summary(const BenchResult& result) {
  std::cout << "throughput  " << core::fixed(result.ok_per_second(), 1) << " ok/s over "
            << core::fixed(result.seconds, 2) << " s\n"
            << "replies     " << result.ok << " ok, " << result.refused << " refused, "
            << result.failed << " failed, " << result.wrong << " wrong, " << result.lost
            << " lost\nlatency ms";
  for (const auto& [name, fraction] : kPercentiles) {
    std::cout << "  " << name << ' ' << latency_ms(result.latency, fraction);
  }
  std::cout << std::endl;
}

void print_json(const BenchResult& result) {
  std::cout << R"({"ok": )" << result.ok << R"(, "refused": )" << result.refused
            << R"(, "errors": )" << result.errors() << R"(, "failed": )" << result.failed
            << R"(, "wrong": )" << result.wrong << R"(, "lost": )" << result.lost
            << R"(, "seconds": )" << core::fixed(result.seconds, 3) << R"(, "ok_per_s": )"
            << core::fixed(result.ok_per_second(), 3);
  for (const auto& [name, fraction] : kPercentiles) {
    std::cout << ", \"" << name << "_ms\": " << latency_ms(result.latency, fraction);
  }
  std::cout << '}' << std::endl;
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
