#include "service/client/size.h"

#include <cstddef>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "core/format.h"
#include "core/stats/sizing.h"
#include "core/text.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

constexpr double kMaxErlangs = 1e7;
constexpr std::size_t kLargestPool = 10'000;

struct Answer {
  double mean_busy = 0;
  core::Sizing sizing;
  std::vector<std::string> warnings;

  double percent_in_time() const { return 100 * (1 - sizing.share_over_tolerance); }
};

Answer answer_to(const SizeQuestion& question) {
  const core::Traffic traffic{question.rate, question.service_ms / 1000};
  if (traffic.erlangs() > kMaxErlangs) {
    throw UsageError(
        "that load keeps over ten million workers busy; check --rate and --service-ms");
  }
  Answer answer{traffic.erlangs(),
                core::smallest_pool(traffic, question.wait_ms / 1000, 1 - question.percent / 100)};

  const double cores_needed = traffic.erlangs() * question.cpu_share.value_or(0);
  if (cores_needed >= question.cores) {
    answer.warnings.push_back(
        fmt::format("this work needs {:g} cores of CPU and has {:g}, so no pool keeps up: "
                    "add cores or machines",
                    cores_needed, question.cores));
  }
  if (answer.sizing.workers > kLargestPool) {
    answer.warnings.push_back(
        fmt::format("a pool has at most {} workers: divide the load among machines", kLargestPool));
  }
  return answer;
}

}  // namespace

std::string size_advice(const SizeQuestion& question) {
  const Answer answer = answer_to(question);
  const std::size_t workers = answer.sizing.workers;
  std::ostringstream text;
  text << workers << (workers == 1 ? " worker" : " workers") << ": " << answer.percent_in_time()
       << "% of requests wait at most " << question.wait_ms << " ms, and " << answer.mean_busy
       << " workers are busy on average.\n\n"
       << R"(  "pools": { "default": { "min_workers": )" << workers << R"(, "max_workers": )"
       << workers << " } }\n\n"
       << "Erlang C assumes random arrivals at a steady rate, exponentially distributed run\n"
          "times, one first-come queue that nobody leaves, and workers that do not slow each\n"
          "other. Bursts need more workers; evenly timed work needs fewer.\n";
  if (!question.cpu_share) {
    text << "\nThe CPU was not checked: pass --cpu-share. If the work only computes, it needs "
         << answer.mean_busy << " cores; there are " << question.cores << ".\n";
  }
  for (const std::string& warning : answer.warnings) text << "\nWarning: " << warning << ".\n";
  return text.str();
}

std::string size_advice_json(const SizeQuestion& question) {
  const Answer answer = answer_to(question);
  const nlohmann::ordered_json json{{"workers", answer.sizing.workers},
                                    {"mean_busy", answer.mean_busy},
                                    {"percent_in_time", answer.percent_in_time()},
                                    {"cores", question.cores},
                                    {"warnings", answer.warnings}};
  return json.dump() + '\n';
}

}  // namespace tidepool::service
